/* Values of any size on a node, in one post for each step. A post lists its runs. Short ones are in
 * it, and longer ones are read where they lie in shared memory. */
#include "coll/merge/parcel.h"
#include "coll/merge/slots.h"

enum { ALIGNMENT = _Alignof(max_align_t), LINE = 64, FETCHED_AHEAD_BYTES = 128 << 10 };

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) & -unit;
}

static rdp_bytes open_post(rdp_merger *merger, const rdp_step *step, int index)
{
    rdp_engine *engine = merger->engine;
    const rdp_transfer *from = &step->receives[index];
    uint32_t round = merger->round + (uint32_t)step->receive_round;
    int flags;
    engine->may_spin = !engine->team->crowded;
    for (rdp_patience patience = {0, 0};
         (flags = rdp_await_post(engine, from->peer, 0, round)) < 0;)
        rdp_merge_idle(merger, &patience);
    const rdp_bytes nothing = {"", 0};
    merger->read_rounds = round + 1;
    merger->arrived_long_bytes = 0;
    if (engine->is_lost)
        return nothing;
    const rdp_parcel *parcel =
        rdp_parcel_of(engine->ring, from->peer, round, flags & RDP_IN_A_SLOT);
    __builtin_prefetch((const char *)parcel + LINE);
    rdp_merge_hear(merger, &parcel->header, (unsigned)flags);
    if (flags & RDP_TRADES && merger->offered_rounds == round + 1) {
        rdp_merge_slot_trade(engine->ring, round, parcel->runs[0].where);
        merger->offered_rounds = 0;
    }
    const rdp_listing *run = parcel->runs, *end = run + parcel->header.run_count;
    while (run < end && (uint16_t)run->extent != from->first)
        run++;
    if (run == end || rdp_merge_damage(merger))
        return nothing;
    const char *bytes =
        rdp_is_enclosed(run)
            ? (const char *)parcel + run->where
            : rdp_merge_slot_find(engine->ring, from->peer, run->where, rdp_listed_size(run));
    if (!bytes) {
        rdp_merge_note(merger, RDP_FAIL(REDOP_ERR_NO_MEMORY,
                                        "no address space to map another rank's value of %zu bytes",
                                        rdp_listed_size(run)));
        return nothing;
    }
    /* A merge's loads wait for each other, so each would pay for its own miss. */
    for (size_t i = 0; step->combines && i < rdp_listed_size(run) && i < FETCHED_AHEAD_BYTES;
         i += LINE)
        __builtin_prefetch(bytes + i);
    return (rdp_bytes){bytes, rdp_listed_size(run)};
}

static void close_posts(rdp_merger *merger, const rdp_step *step)
{
    if (!merger->engine->is_lost)
        rdp_ring_finish(merger->engine->ring, 0, merger->round + (uint32_t)step->receive_round);
}

/* A reader that disagrees on the call will never look. */
static void await_readers(rdp_merger *merger, rdp_use *use)
{
    rdp_engine *engine = merger->engine;
    rdp_patience patience = {0, 0};
    for (; use->reader_count > 0; use->reader_count--) {
        int reader = use->readers[use->reader_count - 1];
        rdp_use alone = {use->call, use->round, false, 1, {(uint16_t)reader}};
        while (rdp_ring_reader_of(engine->ring, 0, &alone) >= 0 &&
               !(++engine->misses % RDP_MISSES_BEFORE_ASKING == 0 &&
                 rdp_ring_is_lost(engine->ring, reader)))
            rdp_merge_idle(merger, &patience);
    }
}

/* With a block of at least `bytes`; NULL if there is no memory for that. */
static rdp_loan *take_loan(rdp_merger *merger, size_t bytes)
{
    rdp_loan *loan = &merger->loans[merger->loan_count % RDP_LOANS];
    if (merger->loan_count++ < RDP_LOANS)
        *loan = (rdp_loan){0};
    await_readers(merger, &loan->use);
    if (bytes <= loan->capacity)
        return loan;
    if (loan->block)
        rdp_shared_release(loan->block);
    /* The next segment's will be about as long. */
    loan->capacity = merger->splitters ? bytes + bytes / 4 : bytes;
    loan->block = rdp_shared_allocate(loan->capacity);
    if (loan->block)
        return loan;
    loan->capacity = 0;
    rdp_merge_note(
        merger, RDP_FAIL(REDOP_ERR_NO_MEMORY, "no shared memory for a value of %zu bytes", bytes));
    return NULL;
}

/* Where peers can read a run as it is, or 0. Only the input stays long enough. */
static rdp_place place_as_it_is(const rdp_merger *merger, rdp_bytes run)
{
    return (uintptr_t)run.bytes - (uintptr_t)merger->input.bytes < merger->input.size &&
                   merger->engine->team->maps_buffers
               ? rdp_place_of(run.bytes, run.size)
               : 0;
}

/* What a post will hold: each run once, and none that is empty. */
struct packing {
    int count;
    size_t parcel_bytes, block_bytes;
    bool lends;
    const char *sources[RDP_MAX_FAN];
    rdp_listing runs[RDP_MAX_FAN]; /* `where` is 0 for those that go in the block */
};

static void plan_packing(const rdp_merger *merger, const rdp_step *step, const rdp_bytes *runs,
                         struct packing *packing)
{
    packing->count = 0;
    for (int i = 0; i < step->send_count && !rdp_merge_damage(merger); i++) {
        const rdp_transfer *to = &step->sends[i];
        if (runs[i].size == 0 || (i > 0 && rdp_same_range(to, to - 1)))
            continue;
        packing->sources[packing->count] = runs[i].bytes;
        packing->runs[packing->count++] =
            (rdp_listing){runs[i].size << RDP_RANGE_BITS | to->first, 0};
    }
    packing->parcel_bytes = sizeof(rdp_parcel) + (size_t)packing->count * sizeof(rdp_listing);
    packing->block_bytes = 0;
    packing->lends = false;
    for (int i = 0; i < packing->count; i++) {
        rdp_listing *run = &packing->runs[i];
        if (packing->parcel_bytes + rdp_listed_size(run) <= RDP_SHORT_SLOT_BYTES) {
            run->where = packing->parcel_bytes;
            packing->parcel_bytes += round_up(rdp_listed_size(run), ALIGNMENT);
            continue;
        }
        run->where = place_as_it_is(merger, (rdp_bytes){packing->sources[i], rdp_listed_size(run)});
        packing->lends = packing->lends || run->where;
        packing->block_bytes += run->where ? 0 : round_up(rdp_listed_size(run), LINE);
    }
}

static void fill_block(rdp_merger *merger, struct packing *packing, uint32_t round, char *block)
{
    for (int i = 0; i < packing->count; i++) {
        rdp_listing *run = &packing->runs[i];
        if (run->where)
            continue;
        rdp_slot_copy(&merger->engine->copy_trials, block, packing->sources[i],
                      rdp_listed_size(run));
        run->where = rdp_merge_slot_where(merger->engine->ring, round, block, rdp_listed_size(run));
        block += round_up(rdp_listed_size(run), LINE);
    }
}

/* Each rank must see both offers, so one is made only before its round is read, and one at a time.
 */
static bool offer_trade(rdp_merger *merger, uint32_t round)
{
    if (merger->engine->ring->size != 2 || merger->read_rounds > round ||
        merger->offered_rounds > merger->read_rounds)
        return false;
    merger->offered_rounds = round + 1;
    return true;
}

static void post(rdp_merger *merger, const rdp_step *step, const rdp_bytes *runs)
{
    rdp_engine *engine = merger->engine;
    rdp_ring *ring = engine->ring;
    uint32_t round = merger->round + (uint32_t)step->send_round;
    struct packing packing;
    plan_packing(merger, step, runs, &packing);
    char *block = packing.block_bytes ? rdp_merge_slot(ring, round, packing.block_bytes) : NULL;
    bool in_a_slot = packing.parcel_bytes > RDP_INLINE_BYTES;
    unsigned slots = in_a_slot || block ? RDP_SLOTS : 0;
    for (rdp_patience patience = {0, 0}; !rdp_look_for_room(engine, 0, round, slots);)
        rdp_merge_idle(merger, &patience);
    if (engine->is_lost)
        return;
    size_t borrowed = block ? 0 : packing.block_bytes;
    rdp_loan *loan = packing.lends || borrowed ? take_loan(merger, borrowed) : NULL;
    if (borrowed && !loan)
        packing.count = 0;
    else if (packing.block_bytes)
        fill_block(merger, &packing, round, borrowed ? loan->block : block);

    rdp_parcel *parcel = rdp_parcel_of(ring, ring->place, round, in_a_slot);
    for (int i = 0; i < packing.count; i++) {
        const rdp_listing *run = &packing.runs[i];
        if (rdp_is_enclosed(run))
            rdp_copy_bytes((char *)parcel + run->where, packing.sources[i], rdp_listed_size(run));
    }
    /* A reader polls the line that these are in, so they come last. */
    for (int i = 0; i < packing.count; i++)
        parcel->runs[i] = packing.runs[i];
    parcel->header = merger->header;
    parcel->header.run_count = (uint16_t)packing.count;
    bool trades = block && packing.count == 1 && offer_trade(merger, round);
    rdp_ring_publish(ring, 0, round,
                     rdp_merge_damage(merger) | (trades ? RDP_TRADES : 0) |
                         (in_a_slot ? RDP_IN_A_SLOT : 0));
    rdp_ring_note_readers(ring, 0, round, slots, false, step->sends, step->send_count);
    if (loan)
        rdp_use_note(&loan->use, ring->call, round, false, step->sends, step->send_count);
}

void rdp_merge_leave_ring(rdp_merger *merger)
{
    rdp_end_ring_call(merger->engine);
    for (unsigned i = 0; i < merger->loan_count && i < RDP_LOANS; i++) {
        await_readers(merger, &merger->loans[i].use);
        if (merger->loans[i].block)
            rdp_shared_release(merger->loans[i].block);
    }
}

const rdp_carrier rdp_by_ring = {open_post, NULL, close_posts, post};
