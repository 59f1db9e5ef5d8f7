#include "devices/flatten.h"
#include "core/error.h"
#include "devices/recipe.h"

#include <stdlib.h>

static int append(rdp_run_list *list, MPI_Count first, size_t bytes)
{
    rdp_run *last = list->count ? &list->runs[list->count - 1] : NULL;
    if (last && last->first + (ptrdiff_t)last->bytes == first) {
        last->bytes += bytes;
        return REDOP_SUCCESS;
    }
    if (!list->runs || list->count == list->room) {
        size_t room = 2 * list->room + 2;
        rdp_run *runs = reallocarray(list->runs, room, sizeof *runs);
        if (!runs)
            return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to list the datatype's %zu pieces",
                            list->count);
        list->runs = runs;
        list->room = room;
    }
    list->runs[list->count++] = (rdp_run){(ptrdiff_t)first, bytes};
    return REDOP_SUCCESS;
}

/* Appends copies of a part, stride bytes apart. */
static int repeat(rdp_run_list *list, const rdp_run_list *part, MPI_Count start, MPI_Count copies,
                  MPI_Count stride)
{
    if (part->count == 0 || copies <= 0)
        return REDOP_SUCCESS;
    if (part->count == 1 && (MPI_Count)part->runs->bytes == stride)
        return append(list, start + part->runs->first, (size_t)(copies * stride));
    int status = REDOP_SUCCESS;
    for (MPI_Count i = 0; i < copies && !status; i++)
        for (size_t r = 0; r < part->count && !status; r++)
            status = append(list, start + i * stride + part->runs[r].first, part->runs[r].bytes);
    return status;
}

static int flatten_part(MPI_Datatype type, rdp_run_list *list, MPI_Count *extent)
{
    MPI_Count lower_bound;
    int status = RDP_MPI(MPI_Type_get_extent_x, type, &lower_bound, extent);
    return status ? status : rdp_flatten(type, list);
}

static int flatten_struct(const rdp_recipe *recipe, rdp_run_list *list)
{
    const MPI_Count *lengths = recipe->numbers + 1, *starts = lengths + recipe->part_count;
    rdp_run_list part = {0};
    int status = REDOP_SUCCESS;
    for (size_t i = 0; i < recipe->part_count && !status; i++) {
        if (lengths[i] == 0)
            continue;
        MPI_Count extent;
        part.count = 0;
        status = flatten_part(recipe->parts[i], &part, &extent);
        if (!status)
            status = repeat(list, &part, starts[i], lengths[i], extent);
    }
    free(part.runs);
    return status;
}

static int flatten_vector(const MPI_Count *numbers, MPI_Count unit, const rdp_run_list *part,
                          MPI_Count extent, rdp_run_list *list)
{
    rdp_run_list block = {0};
    int status = repeat(&block, part, 0, numbers[1], extent);
    if (!status)
        status = repeat(list, &block, 0, numbers[0], numbers[2] * unit);
    free(block.runs);
    return status;
}

static int flatten_indexed(const rdp_recipe *recipe, const rdp_run_list *part, MPI_Count extent,
                           rdp_run_list *list)
{
    int combiner = recipe->combiner;
    bool one_length =
        combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    bool in_bytes = combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    MPI_Count count = recipe->numbers[0];
    const MPI_Count *lengths = recipe->numbers + 1, *starts = lengths + (one_length ? 1 : count);
    int status = REDOP_SUCCESS;
    for (MPI_Count i = 0; i < count && !status; i++)
        status = repeat(list, part, starts[i] * (in_bytes ? 1 : extent),
                        lengths[one_length ? 0 : i], extent);
    return status;
}

/* Of an array's `size` indices along one axis, a datatype has `length` in each `period`. */
struct axis {
    MPI_Count size, start, length, period;
};

static struct axis subarray_axis(const MPI_Count *numbers, MPI_Count d)
{
    MPI_Count rank = numbers[0];
    const MPI_Count *of = numbers + 1 + d;
    return (struct axis){of[0], of[2 * rank], of[rank], of[0]};
}

/* The process grid is in row-major order, whatever the array's is. */
static struct axis darray_axis(const MPI_Count *numbers, MPI_Count d)
{
    MPI_Count process = numbers[1], rank = numbers[2];
    const MPI_Count *of = numbers + 3 + d, *grid = numbers + 3 + 3 * rank;
    MPI_Count size = of[0], distribution = of[rank], length = of[2 * rank];
    if (distribution == MPI_DISTRIBUTE_NONE)
        return (struct axis){size, 0, size, size};
    for (MPI_Count later = d + 1; later < rank; later++)
        process /= grid[later];
    if (length == MPI_DISTRIBUTE_DFLT_DARG)
        length = distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : (size + grid[d] - 1) / grid[d];
    return (struct axis){size, process % grid[d] * length, length, grid[d] * length};
}

/* Grows the part by one axis at a time, from the one that varies fastest. */
static int flatten_array(const rdp_recipe *recipe, rdp_run_list *part, MPI_Count stride,
                         rdp_run_list *list)
{
    const MPI_Count *numbers = recipe->numbers;
    bool distributed = recipe->combiner == MPI_COMBINER_DARRAY;
    MPI_Count rank = numbers[distributed ? 2 : 0];
    MPI_Count order = numbers[distributed ? 3 + 4 * rank : 1 + 3 * rank];
    int status = REDOP_SUCCESS;
    for (MPI_Count i = 0; i < rank && !status; i++) {
        MPI_Count d = order == MPI_ORDER_C ? rank - 1 - i : i;
        struct axis axis = distributed ? darray_axis(numbers, d) : subarray_axis(numbers, d);
        rdp_run_list grown = {0};
        for (MPI_Count at = axis.start; at < axis.size && !status; at += axis.period)
            status = repeat(&grown, part, at * stride,
                            axis.length < axis.size - at ? axis.length : axis.size - at, stride);
        free(part->runs);
        *part = grown;
        stride *= axis.size;
    }
    return status ? status : repeat(list, part, 0, 1, 0);
}

static int place_part(const rdp_recipe *recipe, rdp_run_list *part, MPI_Count extent,
                      rdp_run_list *list)
{
    switch (recipe->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return repeat(list, part, 0, 1, 0);
    case MPI_COMBINER_CONTIGUOUS:
        return repeat(list, part, 0, recipe->numbers[0], extent);
    case MPI_COMBINER_VECTOR:
        return flatten_vector(recipe->numbers, extent, part, extent, list);
    case MPI_COMBINER_HVECTOR:
        return flatten_vector(recipe->numbers, 1, part, extent, list);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
        return flatten_indexed(recipe, part, extent, list);
    case MPI_COMBINER_SUBARRAY:
    case MPI_COMBINER_DARRAY:
        return flatten_array(recipe, part, extent, list);
    default:
        return RDP_FAIL(REDOP_ERR_TYPE, "the datatype has combiner %d, which MPI 4.1 lacks",
                        recipe->combiner);
    }
}

/* The only hole in a predefined datatype is between a pair's value and its index. */
static int flatten_predefined(const rdp_recipe *recipe, const rdp_layout *layout,
                              rdp_run_list *list)
{
    if (layout->end - layout->first == layout->size)
        return append(list, layout->first, (size_t)layout->size);
    MPI_Count index = sizeof(int);
    int status = recipe->part_count == 2 ? RDP_MPI(MPI_Type_size_x, recipe->parts[1], &index) : 0;
    if (!status)
        status = append(list, layout->first, (size_t)(layout->size - index));
    return status ? status : append(list, layout->end - index, (size_t)index);
}

static int follow(const rdp_recipe *recipe, const rdp_layout *layout, rdp_run_list *list)
{
    if (recipe->predefined || recipe->part_count == 0)
        return flatten_predefined(recipe, layout, list);
    if (recipe->combiner == MPI_COMBINER_STRUCT)
        return flatten_struct(recipe, list);
    rdp_run_list part = {0};
    MPI_Count extent;
    int status = flatten_part(recipe->parts[0], &part, &extent);
    if (!status)
        status = place_part(recipe, &part, extent, list);
    free(part.runs);
    return status;
}

int rdp_flatten(MPI_Datatype type, rdp_run_list *list)
{
    rdp_layout layout;
    int status = rdp_layout_of(type, &layout);
    if (status || layout.size == 0)
        return status;
    rdp_recipe recipe;
    status = rdp_recipe_open(&recipe, type);
    if (!status)
        status = follow(&recipe, &layout, list);
    rdp_recipe_close(&recipe);
    return status;
}
