/* A short merge like the one before, on one level of a node, would spend most of its time in
 * opening a merger. So it goes without one for as long as values are short and peers are prompt.
 * Its posts are those that a merger would make, so ranks need not agree on this. */
#ifndef RDP_MERGE_SHORT_H
#define RDP_MERGE_SHORT_H

#include "coll/merge/parcel.h"

/* How far a call has got. All zero at first. */
typedef struct rdp_head_start {
    int half_steps; /* of the known walk: a step's receives, and then its sends */
    int status;     /* of a merge that failed */
} rdp_head_start;

enum { RDP_SHORT_RUN_OFFSET = sizeof(rdp_parcel) + sizeof(rdp_listing) };

static inline bool rdp_short_merge_send(rdp_ring *ring, const rdp_step *step, rdp_bytes value)
{
    uint32_t round = (uint32_t)step->send_round;
    size_t bytes = RDP_SHORT_RUN_OFFSET + value.size;
    unsigned slots = rdp_short_slots(bytes);
    if (bytes > RDP_SHORT_SLOT_BYTES || rdp_ring_obstacle(ring, 0, round, slots) >= 0)
        return false;
    rdp_parcel *parcel = rdp_parcel_of(ring, ring->place, round, slots);
    if (value.size > 0)
        rdp_copy_bytes((char *)parcel + RDP_SHORT_RUN_OFFSET, value.bytes, value.size);
    parcel->runs[0] = (rdp_listing){value.size << RDP_RANGE_BITS, RDP_SHORT_RUN_OFFSET};
    parcel->header = (rdp_merge_header){.run_count = 1};
    rdp_ring_publish(ring, 0, round, slots ? RDP_IN_A_SLOT : 0);
    rdp_ring_note_readers(ring, 0, round, slots, false, step->sends, step->send_count);
    return true;
}

/* False unless the post comes soon, whole, and with its run enclosed. */
static inline bool rdp_short_merge_look(const rdp_team *team, const rdp_step *step, int index,
                                        rdp_bytes *run)
{
    int peer = step->receives[index].peer, flags;
    uint32_t round = (uint32_t)step->receive_round;
    unsigned looks = team->crowded ? 0 : RDP_TIGHT_SPINS;
    for (; (flags = rdp_ring_look(team->ring, peer, 0, round)) < 0; rdp_pause())
        if (looks-- == 0)
            return false;
    const rdp_parcel *parcel = rdp_parcel_of(team->ring, peer, round, flags & RDP_IN_A_SLOT);
    __builtin_prefetch((const char *)parcel + 64);
    if (flags & RDP_DAMAGE || parcel->header.run_count != 1 || !rdp_is_enclosed(parcel->runs))
        return false;
    *run = (rdp_bytes){(const char *)parcel + parcel->runs->where, rdp_listed_size(parcel->runs)};
    return true;
}

/* The new value is in `out`. */
static inline bool rdp_short_merge_receive(const rdp_team *team, const redop_op *op,
                                           const struct rdp_walked_step *walked, rdp_bytes value,
                                           redop_output *out, int *status)
{
    const rdp_step *step = &walked->step;
    rdp_bytes operands[RDP_MAX_FAN + 1];
    int own = 0;
    for (int i = 0; i < step->receive_count; i++) {
        bool is_later = step->combines && step->receives[i].member > walked->member;
        own += !is_later;
        if (!rdp_short_merge_look(team, step, i, &operands[i + is_later]))
            return false;
    }
    operands[own] = value;
    value = operands[0];
    if (!step->combines) {
        out->size = 0;
        char *room = rdp_output_extend(out, value.size);
        *status = room ? REDOP_SUCCESS : REDOP_ERR_NO_MEMORY;
        if (room)
            rdp_copy_bytes(room, value.bytes, value.size);
    }
    for (int i = 1; step->combines && i <= step->receive_count && !*status; i++) {
        char *operand = out->bytes;
        *out = (redop_output){0};
        *status = rdp_op_merge(op, value, operands[i], out);
        value = rdp_output_bytes(out);
        if (operand)
            free(operand);
    }
    return true;
}

/* For a call that has begun. True if it took all the steps. The value is then, or else so far, in
 * `out`, unless that is still all zero. Rounds are too few for a post's place to come up again, so
 * this rank need not say that it has read them. */
static inline bool rdp_short_merge(const rdp_team *team, const rdp_call *call, uint64_t signature,
                                   redop_output *out, rdp_head_start *start)
{
    const rdp_known_walk *known = &rdp_engine_of(team)->walk;
    rdp_bytes value = {call->send, (size_t)call->count};
    if (known->signature != signature || known->team_serial != team->serial ||
        known->rounds > RDP_SLOTS || team->connection.channel || !team->ring ||
        call->op->keys.entry_size || (uintptr_t)value.bytes % _Alignof(max_align_t))
        return false;
    for (const struct rdp_walked_step *walked = known->steps;
         walked < known->steps + known->step_count; walked++) {
        if (walked->step.receive_count > 0) {
            if (out->bytes && walked->step.combines)
                return false;
            if (!rdp_short_merge_receive(team, call->op, walked, value, out, &start->status))
                return false;
            if (!start->status && !rdp_output_extend(out, 0))
                start->status = REDOP_ERR_NO_MEMORY;
            value = rdp_output_bytes(out);
        }
        start->half_steps++;
        if (start->status || (walked->step.send_count > 0 &&
                              !rdp_short_merge_send(team->ring, &walked->step, value)))
            return false;
        start->half_steps++;
    }
    return true;
}

#endif
