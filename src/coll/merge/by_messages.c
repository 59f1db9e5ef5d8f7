/* Values of any size between nodes. A short one is in its envelope's message. A long one follows in
 * pieces, so that its length has no limit, and a rank with no memory for it can still take it in.
 */
#include "coll/merge/merger.h"

struct envelope {
    rdp_envelope common; /* as in other collectives, so that either finds out the mismatch */
    rdp_merge_header header;
    _Alignas(max_align_t) uint64_t size;
};

enum {
    MESSAGE_BYTES = sizeof(rdp_envelope) + RDP_ENCLOSED_BYTES,
    MOST_ENCLOSED = MESSAGE_BYTES - sizeof(struct envelope),
    PIECE_BYTES = RDP_NETWORK_SEGMENT_BYTES,
    PIECES_IN_FLIGHT = 4,
    MAX_ROUNDS = 128,
};

struct box {
    struct envelope envelope;
    char enclosed[MOST_ENCLOSED];
};

/* Each peer's pieces move by themselves, or a slow peer would hold up the others. */
struct stream {
    int peer;
    rdp_bytes left;
    rdp_batch batch;
};

/* The part of the team's workspace that is for messages. */
struct office {
    struct stream streams[RDP_MAX_FAN];
    struct box inbox[RDP_MAX_FAN], outbox[RDP_MAX_FAN];
    char sink[PIECE_BYTES];
};

_Static_assert(sizeof(struct office) <= RDP_NETWORK_WORKSPACE_BYTES, "it fits the workspace");

static struct office *office_of(const rdp_merger *merger)
{
    return (struct office *)(rdp_engine_scratch(merger->engine->team) + RDP_NODE_WORKSPACE_BYTES);
}

static const rdp_route *route_of(const rdp_merger *merger)
{
    return &merger->engine->team->connection.route;
}

static uint64_t stamp_of(const rdp_merger *merger, int round)
{
    return rdp_stamp(merger->engine->first_stamp, merger->walks * MAX_ROUNDS + (uint32_t)round);
}

static bool test(rdp_merger *merger, rdp_batch *batch)
{
    int status = REDOP_SUCCESS;
    bool done = rdp_batch_test(batch, &status);
    rdp_merge_note(merger, status);
    return done;
}

static void send_pieces(rdp_merger *merger, struct stream *stream)
{
    for (int i = 0; i < PIECES_IN_FLIGHT && stream->left.size > 0; i++) {
        size_t now = rdp_min(stream->left.size, PIECE_BYTES);
        rdp_merge_note(merger, rdp_batch_send(&stream->batch, route_of(merger), 0, stream->peer,
                                              stream->left.bytes, now));
        stream->left = (rdp_bytes){stream->left.bytes + now, stream->left.size - now};
    }
}

/* True once all is sent. */
static bool keep_sending(rdp_merger *merger, rdp_patience *patience)
{
    bool done = true;
    for (int i = 0; i < merger->stream_count; i++) {
        struct stream *stream = &office_of(merger)->streams[i];
        if (test(merger, &stream->batch) && stream->left.size > 0) {
            send_pieces(merger, stream);
            *patience = (rdp_patience){0, 0};
        }
        done = done && stream->batch.count == 0 && stream->left.size == 0;
    }
    return done;
}

void rdp_merge_flush_messages(rdp_merger *merger)
{
    for (rdp_patience patience = {0, 0}; !keep_sending(merger, &patience);)
        rdp_merge_idle(merger, &patience);
    merger->stream_count = 0;
}

static void await(rdp_merger *merger, rdp_batch *batch)
{
    for (rdp_patience patience = {0, 0}; !test(merger, batch);) {
        keep_sending(merger, &patience);
        rdp_merge_idle(merger, &patience);
    }
}

static void fetch(rdp_merger *merger, int peer, size_t size, char *to)
{
    rdp_batch batch = {0};
    for (size_t done = 0; done < size; await(merger, &batch))
        for (int i = 0; i < (to ? PIECES_IN_FLIGHT : 1) && done < size; i++, done += PIECE_BYTES)
            rdp_merge_note(merger, rdp_batch_receive(&batch, route_of(merger), 0, peer,
                                                     to ? to + done : office_of(merger)->sink,
                                                     rdp_min(size - done, PIECE_BYTES)));
}

static rdp_bytes open_message(rdp_merger *merger, const rdp_step *step, int index)
{
    int peer = step->receives[index].peer;
    struct box *box = &office_of(merger)->inbox[index];
    const struct envelope *envelope = &box->envelope;
    rdp_batch batch = {0};
    box->envelope.common = (rdp_envelope){0, 0};
    rdp_merge_note(merger,
                   rdp_batch_receive(&batch, route_of(merger), 0, peer, box, MESSAGE_BYTES));
    await(merger, &batch);
    if ((envelope->common.stamp & ~(uint64_t)RDP_STAMP_FLAGS) ==
        stamp_of(merger, step->receive_round)) {
        rdp_merge_hear(merger, &envelope->header, (unsigned)envelope->common.stamp);
        return (rdp_bytes){envelope->size <= MOST_ENCLOSED ? box->enclosed : NULL, envelope->size};
    }
    merger->arrived_long_bytes = 0;
    rdp_merge_note(merger, RDP_FAIL(REDOP_ERR_MISMATCH,
                                    "%s: rank %d disagrees on the collective, op or root: "
                                    "REDOP_CHECK=1 says which",
                                    rdp_merge_caller(merger), peer));
    fetch(merger, peer, envelope->common.following, NULL);
    return (rdp_bytes){"", 0};
}

static void close_messages(rdp_merger *merger, const rdp_step *step)
{
    (void)step;
    rdp_merge_flush_messages(merger);
}

static void send(rdp_merger *merger, const rdp_step *step, const rdp_bytes *runs)
{
    rdp_merge_flush_messages(merger);
    struct office *office = office_of(merger);
    struct box *box = NULL;
    for (int i = 0; i < step->send_count; i++) {
        if (!box || !rdp_same_range(&step->sends[i], &step->sends[i - 1])) {
            size_t size = rdp_merge_damage(merger) ? 0 : runs[i].size;
            box = box ? box + 1 : office->outbox;
            box->envelope =
                (struct envelope){{stamp_of(merger, step->send_round) | rdp_merge_damage(merger),
                                   size > MOST_ENCLOSED ? size : 0},
                                  merger->header,
                                  size};
            if (size > 0 && size <= MOST_ENCLOSED)
                memcpy(box->enclosed, runs[i].bytes, size);
        }
        size_t following = box->envelope.common.following;
        struct stream *stream = &office->streams[merger->stream_count++];
        *stream = (struct stream){step->sends[i].peer, {runs[i].bytes, following}, {0}};
        rdp_merge_note(merger,
                       rdp_batch_send(&stream->batch, route_of(merger), 0, stream->peer, box,
                                      sizeof box->envelope + box->envelope.size - following));
        send_pieces(merger, stream);
    }
}

const rdp_carrier rdp_by_messages = {open_message, fetch, close_messages, send};
