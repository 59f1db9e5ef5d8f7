#include "coll/team/machine.h"
#include "coll/team/hardware.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>

void rdp_seat_find(rdp_seat *seat, int ranks)
{
    memset(seat, 0, sizeof *seat);
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        memset(&cores, 0xff, sizeof cores);
    for (int core = 0, left = CPU_COUNT(&cores); left > 0; core++) {
        if (CPU_ISSET(core, &cores)) {
            seat->cores[core / 64 % RDP_CORE_WORDS] |= UINT64_C(1) << core % 64;
            left--;
        }
    }
    seat->is_located = ranks > RDP_SMALL_NODE && rdp_hardware_locate(&cores, &seat->location);
    seat->quotas = *rdp_own_quotas();
    struct rlimit limit;
    seat->has_address_limit = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}
