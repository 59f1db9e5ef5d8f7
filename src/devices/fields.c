/* Each copy costs microseconds, so one takes a run from every element, or all of one element's
 * evenly spaced runs, whichever is more. */
#include "devices/fields.h"

struct route {
    const rdp_binding *binding;
    void *queue;
    uintptr_t to, from;
    rdp_space to_space, from_space;
};

/* `count` places, `stride` bytes apart. */
struct series {
    size_t count;
    ptrdiff_t stride;
};

static size_t distance(struct series series)
{
    return (size_t)(series.stride < 0 ? -series.stride : series.stride);
}

static int copy_series(const struct route *route, rdp_run run, struct series rows)
{
    if (rows.stride < 0)
        run.first += (ptrdiff_t)(rows.count - 1) * rows.stride;
    size_t stride = distance(rows);
    if (stride <= run.bytes) {
        run.bytes += (rows.count - 1) * stride;
        rows.count = 1;
    }
    const rdp_binding *binding = route->binding;
    return binding->backend->copy_rows(binding->index, route->queue,
                                       (void *)(route->to + (uintptr_t)run.first), route->to_space,
                                       stride, (const void *)(route->from + (uintptr_t)run.first),
                                       route->from_space, stride, run.bytes, rows.count);
}

static struct series like_runs(const rdp_run *runs, size_t most)
{
    struct series series = {1, most > 1 ? runs[1].first - runs[0].first : 0};
    while (series.count < most && runs[series.count].bytes == runs[0].bytes &&
           runs[series.count].first - runs[series.count - 1].first == series.stride)
        series.count++;
    return series;
}

int rdp_copy_fields(const rdp_binding *binding, void *queue, const rdp_typemap *map, void *to,
                    rdp_space to_space, const void *from, rdp_space from_space, size_t count)
{
    struct route route = {binding, queue, (uintptr_t)to, (uintptr_t)from, to_space, from_space};
    struct series elements = {count, (ptrdiff_t)map->layout.extent};
    int status = REDOP_SUCCESS;
    for (size_t done = 0; done < map->run_count && !status;) {
        struct series runs = like_runs(map->runs + done, map->run_count - done);
        struct series rows = runs.count > count ? runs : elements;
        struct series copies = runs.count > count ? elements : runs;
        rdp_run run = map->runs[done];
        for (size_t i = 0; i < copies.count && !status; i++, run.first += copies.stride)
            status = copy_series(&route, run, rows);
        done += runs.count;
    }
    return status;
}
