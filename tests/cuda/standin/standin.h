/* A strict stand-in for the CUDA driver, for machines with no GPU. Where the real one promises
 * little, this one gives no more:
 *
 * - Device memory faults on any host access, and has a guard at each end.
 * - Queued work runs only when something waits for it.
 * - A queued copy may read pageable memory at once or later, so the two must give the same bytes.
 * - A call that needs a current context fails without one.
 * - What CUDA leaves undefined ends the process, with a message.
 *
 * Its environment:
 * - STANDIN_DEVICES: how many there are; 2 by default.
 * - STANDIN_VERSION: what cuDriverGetVersion says.
 * - STANDIN_PEERS=0: no IPC between devices.
 * - STANDIN_FAIL=function:code: that function always fails.
 * - STANDIN_LEAKS=fail: the exit status is 1 if anything is still live. With `objects`, holds on
 *   contexts do not count.
 *
 * These functions are the stand-in's own. They are weak, so on a real driver they are NULL. */
#ifndef STANDIN_H
#define STANDIN_H

#define STANDIN_CONTROL __attribute__((weak, visibility("default")))

/* After `after` more calls that go through, one call of a function, named without its _v2, returns
 * code. A NULL function is any but those for clean-up and cuCtx*. Code 0 disarms it. */
STANDIN_CONTROL void standin_fail(const char *function, int after, int code);

/* How often a function was called, named in the same way. Here and in standin_fail, a
 * cuMemcpyAsync from a device to the host is also a cuMemcpyDtoHAsync. */
STANDIN_CONTROL long standin_calls(const char *function);

/* Queued work cannot end while is_open gives 0, and if this thread blocks on it then, the process
 * ends. NULL takes the gate away. */
STANDIN_CONTROL void standin_gate(int (*is_open)(void));

/* Allocations, imports, streams, events, modules and holds on contexts. */
STANDIN_CONTROL long standin_live(void);

#endif
