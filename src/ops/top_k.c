#include "ops/create.h"
#include "ops/top_k_kernel.h"

#include <math.h>

static int make_state(const char *caller, size_t k, redop_order order, top_k_state *state)
{
    if (k == 0)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: k is 0: a list has at least one entry", caller);
    if (k > REDOP_MAX_K)
        return RDP_REFUSE(REDOP_ERR_LIMIT, "%s: k is %zu, and the limit is %d", caller, k,
                          REDOP_MAX_K);
    if (order != REDOP_LARGEST && order != REDOP_SMALLEST)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: order is %d: pass REDOP_LARGEST or REDOP_SMALLEST",
                          caller, (int)order);
    *state = (top_k_state){.largest = order == REDOP_LARGEST, .ignore_nan = 1};
    return REDOP_SUCCESS;
}

int redop_create_top_k(size_t k, redop_order order, redop_op **op)
{
    top_k_state state;
    rdp_element element = rdp_indexed_element(REDOP_TYPE_DOUBLE, k);
    int status = make_state(__func__, k, order, &state);
    return status ? status : rdp_ops_create(__func__, &top_k, &state, &element, op);
}

static inline bool beats(redop_indexed_double a, redop_indexed_double b, const top_k_state *state)
{
    return top_k_beats((top_k_elem){a.value, a.index}, (top_k_elem){b.value, b.index}, state);
}

/* The heap has its worst entry at the root, which this one replaces. */
static void replace_worst(redop_indexed_double *heap, size_t length, redop_indexed_double entry,
                          const top_k_state *state)
{
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < length; hole = child) {
        if (child + 1 < length && beats(heap[child], heap[child + 1], state))
            child++;
        if (!beats(entry, heap[child], state))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = entry;
}

static int check_indices(const char *caller, const int64_t *indices, int64_t first_index,
                         size_t count)
{
    if (count == 0 || first_index == 0)
        return REDOP_SUCCESS;
    for (size_t i = indices ? 0 : count - 1; i < count; i++) {
        int64_t index;
        if (__builtin_add_overflow(first_index, indices ? indices[i] : (int64_t)i, &index) ||
            index == REDOP_NO_INDEX)
            return redop_fail(REDOP_ERR_ARG,
                              "%s: with a first_index of %lld, the index of values[%zu] is out of "
                              "range",
                              caller, (long long)first_index, i);
    }
    return REDOP_SUCCESS;
}

int redop_top_k_select(size_t k, redop_order order, const double *values, const int64_t *indices,
                       int64_t first_index, size_t count, redop_indexed_double *list)
{
    if (!list)
        return redop_fail(REDOP_ERR_ARG, "%s: list is NULL: pass room for k entries", __func__);
    top_k_state state;
    int status = make_state(__func__, k, order, &state);
    if (!status)
        status = rdp_ops_check_values(__func__, values, count);
    if (!status)
        status = check_indices(__func__, indices, first_index, count);
    if (status)
        return status;

    for (size_t i = 0; i < k; i++)
        list[i] = (redop_indexed_double){NAN, REDOP_NO_INDEX};
    size_t length = count < k ? count : k;
    for (size_t i = 0; i < count; i++) {
        /* Most values lose outright. */
        if (state.largest ? isless(values[i], list[0].value) : isless(list[0].value, values[i]))
            continue;
        redop_indexed_double entry = {values[i], first_index + (indices ? indices[i] : (int64_t)i)};
        if (entry.index != REDOP_NO_INDEX && beats(entry, list[0], &state))
            replace_worst(list, length, entry, &state);
    }
    while (length-- > 1) {
        redop_indexed_double worst = list[0];
        replace_worst(list, length, list[length], &state);
        list[length] = worst;
    }
    return REDOP_SUCCESS;
}
