/* Keeps each datatype's map: for ever if it is predefined, and else in an attribute. */
#include "devices/typemap.h"
#include "core/error.h"
#include "core/runtime.h"
#include "devices/flatten.h"
#include "devices/recipe.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKET_BITS = 8, RECENT_BITS = 2 };

struct entry {
    rdp_typemap map;
    MPI_Datatype type;
    struct entry *next; /* in its bucket */
    bool is_named;      /* its handle is a constant, which outlasts MPI */
    atomic_size_t holders;
    rdp_run runs[];
};

static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(struct entry *) buckets[1 << BUCKET_BITS];
static atomic_int keyval = MPI_KEYVAL_INVALID;

/* Reading an attribute takes a lock in the MPI, so a thread remembers a few. A handle can mean a
 * new datatype only after an old one's attribute was deleted, which starts a new epoch. */
static _Atomic uint64_t epoch = 1;
static _Thread_local struct recent {
    MPI_Datatype type;
    uint64_t epoch;
    struct entry *entry;
} recents[1 << RECENT_BITS];

_Atomic(MPI_Datatype) rdp_solid[1 << RDP_SOLID_BITS];

static uint64_t mix(uint64_t hash, uint64_t more)
{
    hash = (hash ^ more) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t hash_of(const rdp_typemap *map)
{
    if (map->run_count == 1 && rdp_layout_is_dense(&map->layout))
        return 0;
    uint64_t hash = mix(1, (uint64_t)map->layout.extent);
    for (size_t i = 0; i < map->run_count; i++)
        hash = mix(mix(hash, (uint64_t)map->runs[i].first), map->runs[i].bytes);
    return hash ? hash : 1;
}

/* Buffers are sized by the MPI's figures, so no run may go beyond them. */
static int check_runs(const rdp_run_list *list, const rdp_layout *layout)
{
    MPI_Count size = 0;
    bool inside = true;
    for (size_t i = 0; i < list->count; i++) {
        rdp_run run = list->runs[i];
        size += (MPI_Count)run.bytes;
        inside &= run.first >= layout->first && run.first + (MPI_Count)run.bytes <= layout->end;
    }
    if (inside && size == layout->size)
        return REDOP_SUCCESS;
    return RDP_FAIL(REDOP_ERR_TYPE, "the MPI's size or true extent for the datatype does not "
                                    "follow from its constructors: build it another way");
}

static int make_entry(MPI_Datatype type, struct entry **made)
{
    rdp_layout layout;
    rdp_run_list list = {0};
    MPI_Count lower_bound, extent;
    int status = rdp_layout_of(type, &layout);
    if (!status)
        status = RDP_MPI(MPI_Type_get_extent_x, type, &lower_bound, &extent);
    if (!status)
        status = rdp_flatten(type, &list);
    if (!status)
        status = check_runs(&list, &layout);
    struct entry *entry = status ? NULL : malloc(sizeof *entry + list.count * sizeof(rdp_run));
    if (entry) {
        int combiner = rdp_combiner_of(type);
        *entry = (struct entry){.map = {.layout = layout,
                                        .lower_bound = lower_bound,
                                        .predefined = rdp_combiner_is_predefined(combiner),
                                        .run_count = list.count,
                                        .runs = entry->runs},
                                .type = type,
                                .is_named = combiner == MPI_COMBINER_NAMED,
                                .holders = 1};
        if (list.count > 0)
            memcpy(entry->runs, list.runs, list.count * sizeof(rdp_run));
        entry->map.hash = hash_of(&entry->map);
        *made = entry;
    } else if (!status) {
        status = RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to describe the datatype");
    }
    free(list.runs);
    return status;
}

static int on_delete(MPI_Datatype type, int key, void *value, void *unused)
{
    (void)type;
    (void)key;
    (void)unused;
    const struct entry *entry = value;
    atomic_store(&rdp_solid[rdp_typemap_slot(entry->type, RDP_SOLID_BITS)], MPI_DATATYPE_NULL);
    atomic_fetch_add(&epoch, 1);
    rdp_typemap_release(value);
    return MPI_SUCCESS;
}

static struct entry *find_predefined(MPI_Datatype type)
{
    struct entry *entry =
        atomic_load_explicit(&buckets[rdp_typemap_slot(type, BUCKET_BITS)], memory_order_acquire);
    while (entry && entry->type != type)
        entry = entry->next;
    return entry;
}

static int read_attribute(MPI_Datatype type, struct entry **entry)
{
    int key = atomic_load(&keyval), found = 0, status = REDOP_SUCCESS;
    if (key != MPI_KEYVAL_INVALID)
        status = RDP_MPI(MPI_Type_get_attr, type, key, entry, &found);
    if (status || !found)
        *entry = NULL;
    return status;
}

static int write_attribute(struct entry *entry)
{
    int key = atomic_load(&keyval);
    if (key == MPI_KEYVAL_INVALID) {
        int status = RDP_MPI(MPI_Type_create_keyval, MPI_TYPE_NULL_COPY_FN, on_delete, &key, NULL);
        if (status)
            return status;
        atomic_store(&keyval, key);
    }
    return RDP_MPI(MPI_Type_set_attr, entry->type, key, entry);
}

/* If MPI starts again, it gives the same handles to other datatypes. A request may still look at an
 * entry, so none is freed. */
static void forget_handles(void)
{
    static struct entry *forgotten;
    atomic_store(&keyval, MPI_KEYVAL_INVALID);
    atomic_fetch_add(&epoch, 1);
    for (size_t i = 0; i < sizeof rdp_solid / sizeof *rdp_solid; i++)
        atomic_store(&rdp_solid[i], MPI_DATATYPE_NULL);
    for (size_t i = 0; i < sizeof buckets / sizeof *buckets; i++) {
        struct entry *named = NULL;
        for (struct entry *entry = buckets[i], *next; entry; entry = next) {
            struct entry **list = entry->is_named ? &named : &forgotten;
            next = entry->next;
            entry->next = *list;
            *list = entry;
        }
        buckets[i] = named;
    }
}

/* Another thread may have been first, and be using its entry, which therefore stays. */
static int add(struct entry *made, struct entry **kept)
{
    rdp_at_finalize(RDP_STAGE_DEVICES, forget_handles);
    pthread_mutex_lock(&adding);
    *kept = find_predefined(made->type);
    int status = made->map.predefined ? REDOP_SUCCESS : read_attribute(made->type, kept);
    bool first = !status && !*kept;
    if (first && made->map.predefined) {
        _Atomic(struct entry *) *bucket = &buckets[rdp_typemap_slot(made->type, BUCKET_BITS)];
        made->next = atomic_load(bucket);
        atomic_store(bucket, made);
    } else if (first) {
        status = write_attribute(made);
    }
    pthread_mutex_unlock(&adding);
    if (first && !status)
        *kept = made;
    else
        free(made);
    return status;
}

static __attribute__((noinline)) int find_slowly(MPI_Datatype type, struct recent *recent)
{
    struct entry *entry = NULL, *made;
    int status = type == MPI_DATATYPE_NULL ? REDOP_SUCCESS : read_attribute(type, &entry);
    if (!status && !entry) {
        status = make_entry(type, &made);
        if (!status)
            status = add(made, &entry);
    }
    if (!status)
        *recent = (struct recent){type, atomic_load(&epoch), entry};
    return status;
}

static __attribute__((noinline)) int find_derived(MPI_Datatype type, const rdp_typemap **map)
{
    struct recent *recent = &recents[rdp_typemap_slot(type, RECENT_BITS)];
    bool known = recent->type == type && recent->epoch == atomic_load(&epoch);
    int status = known ? REDOP_SUCCESS : find_slowly(type, recent);
    if (!status)
        *map = &recent->entry->map;
    return status;
}

int rdp_typemap_find(MPI_Datatype type, const rdp_typemap **map)
{
    const struct entry *entry = find_predefined(type);
    if (!entry)
        return find_derived(type, map);
    *map = &entry->map;
    return REDOP_SUCCESS;
}

static bool is_named_and_dense(MPI_Datatype type)
{
    rdp_layout layout;
    return !find_predefined(type) && rdp_combiner_of(type) == MPI_COMBINER_NAMED &&
           !rdp_layout_of(type, &layout) && rdp_layout_is_dense(&layout);
}

int rdp_typemap_of_holes(MPI_Datatype type, const rdp_typemap **map)
{
    *map = NULL;
    if (rdp_typemap_known_solid(type))
        return REDOP_SUCCESS;
    int status = is_named_and_dense(type) ? REDOP_SUCCESS : rdp_typemap_find(type, map);
    if (status || (*map && (*map)->layout.size < (*map)->layout.extent))
        return status;
    *map = NULL;
    atomic_store_explicit(&rdp_solid[rdp_typemap_slot(type, RDP_SOLID_BITS)], type,
                          memory_order_relaxed);
    return REDOP_SUCCESS;
}

int rdp_typemap_hold(MPI_Datatype type, const rdp_typemap **map)
{
    int status = rdp_typemap_find(type, map);
    if (!status && !(*map)->predefined)
        atomic_fetch_add_explicit(&((struct entry *)*map)->holders, 1, memory_order_relaxed);
    return status;
}

void rdp_typemap_release(const rdp_typemap *map)
{
    struct entry *entry = (struct entry *)map;
    if (map && !map->predefined && atomic_fetch_sub(&entry->holders, 1) == 1)
        free(entry);
}
