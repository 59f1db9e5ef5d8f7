/* The limits that control groups put on this process's CPU time. Thread-safe. */
#ifndef RDP_QUOTA_H
#define RDP_QUOTA_H

#include <stdatomic.h>
#include <stdint.h>

enum { RDP_QUOTAS = 4 };

/* The tightest limits of the process's group and of those above it. The rest is all zero. */
typedef struct rdp_quotas {
    struct rdp_quota {
        uint32_t group; /* the same in each of a host's processes */
        uint32_t millicores;
    } each[RDP_QUOTAS];
} rdp_quotas;

/* Reads the files `cgroup` and `mountinfo` in a process's folder, and those that they lead to. */
void rdp_quotas_read(const char *process, rdp_quotas *quotas);

/* This process's, as they were at the first call. */
const rdp_quotas *rdp_own_quotas(void);

/* Some set-up has found that this process and its peers can use up a quota by waiting. */
extern atomic_bool rdp_time_is_rationed;

#endif
