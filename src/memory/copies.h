/* Copies from and to another process's ordinary memory, made by the kernel. */
#ifndef RDP_COPIES_H
#define RDP_COPIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* False where an attempt would kill this process, as a seccomp filter may. */
bool rdp_copies_are_safe_to_try(void);

bool rdp_copy_from(pid_t process, void *to, uint64_t address, size_t bytes);
bool rdp_copy_to(pid_t process, uint64_t address, const void *from, size_t bytes);

#endif
