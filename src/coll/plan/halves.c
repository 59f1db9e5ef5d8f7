#include "coll/plan/halves.h"
#include "coll/plan/step.h"

static int middle_of(int first, int end)
{
    return end - (end - first) / 2;
}

static int member_at(int first, int end, int position)
{
    if (position < 0 || position >= end - first)
        return -1;
    for (; end - first > 1; position /= 2) {
        if (position % 2)
            first = middle_of(first, end);
        else
            end = middle_of(first, end);
    }
    return first;
}

/* Adds the merges of a run and of those below it, and returns the member's position in it. */
static int add_merges(int member, int first, int end, int round, rdp_merge **next)
{
    if (end - first == 1)
        return 0;
    int middle = middle_of(first, end);
    bool is_lower = member < middle;
    int position = is_lower ? 2 * add_merges(member, first, middle, round - 1, next)
                            : 2 * add_merges(member, middle, end, round - 1, next) + 1;
    *(*next)++ = (rdp_merge){first,
                             middle,
                             end,
                             position,
                             member_at(first, end, position - 1),
                             member_at(first, end, position + 1),
                             is_lower,
                             round};
    return position;
}

int rdp_merges_of(int member, int size, rdp_merge merges[RDP_MAX_MERGES])
{
    rdp_merge *next = merges;
    add_merges(member, 0, size, rdp_depth(size, 2) - 1, &next);
    return (int)(next - merges);
}
