"""Checks the C examples: examples.py LAUNCH SUM_OR_PRODUCT LONGEST_LINES PIPELINED_CG."""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

launch, sum_or_product, longest_lines, pipelined_cg = sys.argv[1:]


def run(ranks, *command):
    return subprocess.run(
        [launch, str(ranks), *map(str, command)], capture_output=True, check=False
    )


def reference(content, k):
    lines = content.removeprefix(b"\xef\xbb\xbf").splitlines()
    answer = []
    for number, line in sorted(enumerate(lines, 1), key=lambda pair: -len(pair[1]))[:k]:
        start = line[:60].decode(errors="ignore").encode()
        shown = re.sub(rb"[\x00-\x1f\x7f]", b" ", start) + b"..." * (len(line) > 60)
        answer.append(b"line %d, %d bytes: %s\n" % (number, len(line), shown))
    return b"".join(answer)


assert run(4, sum_or_product).stdout == b"1 to 4: sum 10, product 24\n"

# CG needs at most sqrt(condition) / 2 * ln(2 / reduction) steps, which is 600 here.
for ranks in 1, 3:
    job = run(ranks, pipelined_cg)
    found = re.fullmatch(rb"(\d+) iterations, RMS error (\S+): right\n", job.stdout)
    assert job.returncode == 0 and found and int(found[1]) < 600 and float(found[2]) < 1e-9, job

rng = random.Random(1)
MIXED = b"".join(
    bytes(rng.choices(b"ab \t\0", k=rng.randrange(70))) + rng.choice([b"\n", b"\r\n", b"\r"])
    for _ in range(3000)
)
HUGE = b"short\n" + ("x" + "é" * 2_000_000).encode() + b"\r\n\n" + b"y" * 100_000
CASES = [
    (MIXED + b"z" * 80, 100, [1, 2, 3, 7]),
    (HUGE, 3, [4]),
    (b"\xef\xbb\xbfa\r\n\n", 10**15, [4]),
    (b"a\r\n\r\r\nb", 9, [7]),
    (b"", 5, [2]),
]

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "some text")
    for content, k, rank_counts in CASES:
        path.write_bytes(content)
        for ranks in rank_counts:
            job = run(ranks, longest_lines, path, k)
            assert (job.returncode, job.stdout) == (0, reference(content, k)), job

    path.write_bytes("text\n".encode("utf-16"))
    for arguments, cause in [
        ([path], b"UTF-16"),
        ([path, "3x"], b"3x: K must be a whole number"),
        ([folder], b"not a regular file"),
        ([Path(folder, "missing")], b"missing: No such file"),
    ]:
        job = run(2, longest_lines, *arguments)
        assert job.returncode != 0 and job.stderr.count(cause) == 1 and not job.stdout, job
