/* The state of one redop_reducev or redop_allreducev, and what its transports have in common. */
#ifndef RDP_MERGER_H
#define RDP_MERGER_H

#include "coll/engine/progress.h"
#include "core/keys.h"

/* Goes with every transfer, damaged or not. */
typedef struct rdp_merge_header {
    /* The bytes of the long keyed inputs that are in the value. If there are any, it is a survey.
     */
    uint64_t long_bytes;
    int32_t culprit; /* a rank that has failed, and its code */
    int16_t cause;
    uint16_t run_count; /* the ring's */
} rdp_merge_header;

/* A post that tells where its data is. That stays there until the readers are done. */
typedef struct rdp_loan {
    char *block; /* shared memory, which the next loan may use again */
    size_t capacity;
    rdp_use use;
} rdp_loan;

enum { RDP_LOANS = 2, RDP_MERGE_BUFFERS = 6 };

typedef struct rdp_merger {
    rdp_job job; /* for its damage, and the engine's looks at flags */
    rdp_engine *engine;
    const redop_op *op;
    rdp_bytes input;

    rdp_merge_header header;
    uint64_t arrived_long_bytes; /* from the header that was last opened */
    rdp_bytes value;             /* in the input, `own` or `result` */
    size_t first, end;           /* the ranges of keys that it covers */
    /* The key at which each range starts. NULL if values are not cut. */
    const uint64_t *splitters;
    redop_output *own, *next, *partial, *merged, *fetched, *result; /* they trade buffers */
    redop_output buffers[RDP_MERGE_BUFFERS];

    uint32_t round; /* the ring's first in this walk */
    uint32_t walks; /* that have ended */
    /* One past the round that was last read, and past that of an open offer to trade slots. */
    uint32_t read_rounds, offered_rounds;
    unsigned loan_count;
    rdp_loan loans[RDP_LOANS];
    int stream_count; /* of messages that are being sent */
} rdp_merger;

/* A step opens all its arrivals, fetches those that need it, and closes; and then it sends. */
typedef struct rdp_carrier {
    /* These two wait. An arrival's bytes are NULL if they have to be fetched, and a NULL `to`
     * discards them. */
    rdp_bytes (*open)(rdp_merger *merger, const rdp_step *step, int index);
    void (*fetch)(rdp_merger *merger, int peer, size_t size, char *to);
    /* After this the arrivals are gone, and the value that was last sent may change. */
    void (*close)(rdp_merger *merger, const rdp_step *step);
    /* A run for each of the step's sends. */
    void (*send)(rdp_merger *merger, const rdp_step *step, const rdp_bytes *runs);
} rdp_carrier;

extern const rdp_carrier rdp_by_ring, rdp_by_messages;

/* These wait until nothing that was sent is still needed. The first ends the call on the ring. */
void rdp_merge_leave_ring(rdp_merger *merger);
void rdp_merge_flush_messages(rdp_merger *merger);

static inline unsigned rdp_merge_damage(const rdp_merger *merger)
{
    return merger->job.combiner.damage;
}

static inline const char *rdp_merge_caller(const rdp_merger *merger)
{
    return rdp_collective_name(merger->job.shape.collective);
}

void rdp_merge_note_failure(rdp_merger *merger, int status);

static inline void rdp_merge_note(rdp_merger *merger, int status)
{
    if (status)
        rdp_merge_note_failure(merger, status);
}

static inline void rdp_merge_hear(rdp_merger *merger, const rdp_merge_header *header,
                                  unsigned flags)
{
    merger->arrived_long_bytes = header->long_bytes;
    if (!(flags & RDP_DAMAGE))
        return;
    merger->job.combiner.damage |= flags & RDP_DAMAGE;
    if (!merger->header.cause) {
        merger->header.cause = header->cause;
        merger->header.culprit = header->culprit;
    }
}

/* Room at an output's end. NULL if the merger is damaged, or becomes so. */
char *rdp_merge_extend(rdp_merger *merger, redop_output *out, size_t bytes);

void rdp_merge_append(rdp_merger *merger, redop_output *out, rdp_bytes run);

/* Call after each look that finds nothing. */
static inline void rdp_merge_idle(const rdp_merger *merger, rdp_patience *patience)
{
    merger->engine->may_spin = false;
    rdp_idle(patience, merger->engine->team->crowded);
}

/* The error for what went wrong on another rank. */
int rdp_merge_failure_elsewhere(const char *caller, int cause, int culprit);

#endif
