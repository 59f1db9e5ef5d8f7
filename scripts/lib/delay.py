"""An Ethernet switch that holds each frame for a while, for kernels without netem.

delay.py MICROSECONDS TAP...

The n-th device, from 1, leads to the host whose address ends in the byte n.
"""

import collections
import fcntl
import os
import select
import struct
import sys
import time

TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x2, 0x1000


def attach(name: str) -> int:
    port = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(port, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return port


delay = int(sys.argv[1]) / 1e6
ports = [attach(name) for name in sys.argv[2:]]
held: collections.deque[tuple[float, int, bytes]] = collections.deque()
while True:
    patience = max(held[0][0] - time.monotonic(), 0) if held else None
    for port in select.select(ports, [], [], patience)[0]:
        held.append((time.monotonic() + delay, port, os.read(port, 1 << 16)))
    while held and held[0][0] <= time.monotonic():
        _, source, frame = held.popleft()
        is_for_all = frame[0] & 1
        for number, port in enumerate(ports, 1):
            if port != source and (is_for_all or frame[5] == number):
                os.write(port, frame)
