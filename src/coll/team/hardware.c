#include "coll/team/hardware.h"

#ifdef RDP_HWLOC_LIBDIR
#include <dlfcn.h>
#include <hwloc.h>
#include <pthread.h>
#include <string.h>

#define SONAME "libhwloc.so.15" /* of every hwloc 2 */

/* clang-format off */
#define EACH_FUNCTION(X) \
    X(topology_init) X(topology_set_flags) X(topology_set_components) \
    X(topology_set_all_types_filter) X(topology_set_type_filter) X(topology_load) \
    X(topology_destroy) X(get_type_depth) X(get_obj_by_depth) X(bitmap_next) X(bitmap_weight)
#define DECLARE(name) __typeof__(hwloc_##name) *(name);
#define FIND(name) && find(library, "hwloc_" #name, &hwloc.name)
/* clang-format on */

static struct {
    EACH_FUNCTION(DECLARE)
} hwloc;

/* An object's key is its first core plus 1, which is the same in every process. */
static uint16_t keys[RDP_DOMAINS][CPU_SETSIZE];
static cpu_set_t all_cores;

static bool find(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

/* hwloc's symbols have no versions. Linked to redop, it could take the place of the MPI's own; and
 * if the process has another major version, this one's inner calls would go there. */
static bool open_hwloc(void)
{
    unsigned (*version)(void);
    if (find(RTLD_DEFAULT, "hwloc_get_api_version", &version) &&
        version() >> 16 != HWLOC_API_VERSION >> 16)
        return false;
    void *library = dlopen(SONAME, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        library = dlopen(RDP_HWLOC_LIBDIR "/" SONAME, RTLD_LAZY | RTLD_LOCAL);
    return library EACH_FUNCTION(FIND);
}

/* Where objects overlap, as NUMA nodes may, a core gets the smallest. */
static void note_objects(hwloc_topology_t topology, hwloc_obj_type_t type, int domain)
{
    int depth = hwloc.get_type_depth(topology, type), least[CPU_SETSIZE] = {0};
    hwloc_obj_t object = hwloc.get_obj_by_depth(topology, depth, 0);
    for (; object; object = object->next_cousin) {
        int first = hwloc.bitmap_next(object->cpuset, -1);
        int weight = hwloc.bitmap_weight(object->cpuset);
        for (int core = first; core >= 0 && core < CPU_SETSIZE;
             core = hwloc.bitmap_next(object->cpuset, core)) {
            CPU_SET(core, &all_cores);
            if (!least[core] || weight < least[core]) {
                least[core] = weight;
                keys[domain][core] = (uint16_t)(first + 1);
            }
        }
    }
}

static void survey(void)
{
    hwloc_topology_t topology;
    if (!open_hwloc() || hwloc.topology_init(&topology) != 0)
        return;
    /* Ranks may be in different cpusets. The x86 component would move this thread to every core. */
    hwloc.topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc.topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc.topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc.topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
    hwloc.topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc.topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc.topology_load(topology) == 0) {
        note_objects(topology, HWLOC_OBJ_PACKAGE, RDP_SOCKET);
        note_objects(topology, HWLOC_OBJ_NUMANODE, RDP_NUMA_NODE);
        note_objects(topology, HWLOC_OBJ_L3CACHE, RDP_CACHE);
    }
    hwloc.topology_destroy(topology);
}

static uint16_t common_key(const cpu_set_t *cores, int domain)
{
    uint16_t key = 0;
    for (int core = 0, seen = 0, count = CPU_COUNT(cores); seen < count; core++) {
        if (!CPU_ISSET(core, cores))
            continue;
        if (seen++ > 0 && keys[domain][core] != key)
            return 0;
        key = keys[domain][core];
    }
    return key;
}

bool rdp_hardware_locate(const cpu_set_t *cores, rdp_location *location)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, survey);
    cpu_set_t held;
    CPU_AND(&held, cores, &all_cores);
    if (CPU_EQUAL(&held, &all_cores))
        return false;
    for (int domain = RDP_NODE + 1; domain < RDP_DOMAINS; domain++)
        location->keys[domain] = common_key(&held, domain);
    return true;
}
#else
bool rdp_hardware_locate(const cpu_set_t *cores, rdp_location *location)
{
    (void)cores;
    (void)location;
    return false;
}
#endif
