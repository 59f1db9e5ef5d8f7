/* The real engine under ThreadSanitizer, with threads for ranks and random delays. It reports any
 * data that is read or reused without a release and an acquire between. MPI is never started. */
#include "coll/engine/progress.h"
#include "coll/engine/short.h"
#include "coll/team/cards.h"
#include "coll/transport/ring_memory.h"
#include "one_process.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_RANKS = 35, AT_ONCE = 2 };

static const struct scene {
    int ranks, trials;
    size_t longest; /* input */
    bool refuses_long_slots;
    bool pulls; /* every trial is the longest allreduce, in ordinary memory */
} scenes[] = {
    {2, 400, 3000, false, false}, {2, 16, 200000, false, false}, {2, 100, 6000, true, false},
    {6, 240, 5000, false, false}, {6, 60, 3000, true, false},    {18, 60, 2500, false, false},
    {35, 48, 2500, false, false}, {35, 16, 1500, true, false},   {3, 8, 70000, false, true},
};

static const struct scene *scene;
static atomic_bool is_over;
static atomic_int in_place_runs, pullings, lendings;

struct rank {
    rdp_team team;
    pthread_t thread;
    uint64_t *shared[AT_ONCE][2], *own[AT_ONCE][2];
};

struct trial {
    int number;
    rdp_call call;
    bool is_mismatched;
    size_t starts[MAX_RANKS + 1];
    MPI_Count counts[MAX_RANKS];
    rdp_task task;
};

static size_t below(uint64_t *seed, size_t bound)
{
    return rdp_mix(rdp_mix(0, ++*seed), 0) % bound;
}

static void dawdle(void)
{
    static _Thread_local uint64_t seed;
    seed = seed ? seed : (uintptr_t)&seed;
    size_t draw = below(&seed, 256);
    if (draw == 0)
        usleep(200);
    else if (draw < 32)
        sched_yield();
}

/* Affine maps of 32-bit numbers, which do not commute unless both scale by 1. */
static uint64_t compose(uint64_t left, uint64_t right)
{
    return (left >> 32) * (right >> 32) << 32 | (uint32_t)(left * (right >> 32) + right);
}

static int loop(const void *left, const void *right, void *out, size_t count, size_t size,
                const void *state)
{
    (void)size, (void)state;
    dawdle();
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)out)[i] = compose(((const uint64_t *)left)[i], ((const uint64_t *)right)[i]);
    return 0;
}

static uint64_t input(int trial, bool commutes, int rank, size_t index)
{
    uint64_t hash = rdp_mix(rdp_mix((uint64_t)trial << 8, (uint64_t)rank), index);
    return (commutes ? (uint32_t)hash : hash) | UINT64_C(1) << 32;
}

static void fail(const struct trial *trial, const char *what)
{
    printf("FAILED: trial %d on %d ranks: %s\n", trial->number, scene->ranks, what);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

static void force(rdp_team *team, const char *algorithm)
{
    team->settings.tuning.node_algorithm = algorithm;
    team->serial++;
}

/* Every rank draws the same numbers. */
static void open_trial(struct trial *trial, struct rank *self, int number)
{
    static const redop_op ops[2] = {{.commutes = false}, {.commutes = true}};
    static const char *const algorithms[] = {NULL, "tree", "chain", "exchange", "slices"};
    uint64_t seed = (uint64_t)(scene - scenes) << 40 | (uint64_t)number << 16;
    int rank = self->team.rank;
    size_t ranks = (size_t)scene->ranks, limits[] = {14, 256, scene->longest, scene->longest};
    *trial =
        (struct trial){.number = number, .is_mismatched = below(&seed, 8) == 0 && !scene->pulls};
    rdp_collective collective = trial->is_mismatched || scene->pulls
                                    ? RDP_ALLREDUCE
                                    : (rdp_collective)below(&seed, RDP_COLLECTIVE_COUNT);
    size_t count = 1 + below(&seed, rdp_divide_up(limits[below(&seed, 4)],
                                                  rdp_scatters(collective) ? ranks : 1));
    count = scene->pulls ? scene->longest : count;
    size_t odd_one = below(&seed, ranks), other_count = count % 2 ? count + 1 : count / 100 + 1;
    if (trial->is_mismatched && odd_one == (size_t)rank)
        count = other_count == count ? count + 1 : other_count;
    for (size_t each = 0; each < ranks && collective == RDP_REDUCE_SCATTER; each++) {
        trial->counts[each] = (MPI_Count)(each == odd_one ? count : below(&seed, count + 1));
        trial->starts[each + 1] = trial->starts[each] + (size_t)trial->counts[each];
    }
    int root = collective == RDP_REDUCE ? (int)odd_one : 0;
    size_t sharing = scene->pulls ? 3 : below(&seed, 4);
    uint64_t **buffers =
        (sharing < 2 || (sharing == 2 && rank % 2) ? self->shared : self->own)[number % AT_ONCE];
    bool in_place = below(&seed, 4) == 0 && (collective != RDP_REDUCE || rank == root);
    bool is_uneven = collective == RDP_REDUCE_SCATTER;
    trial->call = (rdp_call){collective,
                             root,
                             in_place ? MPI_IN_PLACE : buffers[0],
                             buffers[1],
                             (MPI_Count)count,
                             MPI_DATATYPE_NULL,
                             &ops[below(&seed, 2)],
                             MPI_COMM_NULL,
                             is_uneven ? trial->counts : NULL};
    const size_t *starts = is_uneven ? trial->starts : NULL;
    rdp_element element = {.size = 8, .loop = loop};
    rdp_shape shape = rdp_shape_of(&trial->call, &element, starts, false);
    for (size_t i = 0; i < rdp_input_count(&shape, scene->ranks); i++)
        buffers[in_place][i] = input(number, shape.commutes, rank, i);
    if (number % AT_ONCE == 0 && !scene->pulls)
        force(&self->team, algorithms[number / AT_ONCE % 5]);
    bool has_posted = rdp_short_post_early(&self->team, &trial->call, &element);
    rdp_job_open(&trial->task.job, &self->team, &trial->call, &element, starts, false);
    rdp_task_init(&trial->task, &self->team, has_posted);
}

static void check_trial(struct trial *trial, int rank)
{
    rdp_job *job = &trial->task.job;
    const rdp_shape *shape = &job->shape;
    if (rdp_job_close(job) != (trial->is_mismatched ? REDOP_ERR_MISMATCH : REDOP_SUCCESS))
        fail(trial, "the wrong status");
    if (trial->is_mismatched)
        return;
    if (trial->task.way.node && strcmp(trial->task.way.node, "in place") == 0)
        atomic_fetch_add_explicit(&in_place_runs, 1, memory_order_relaxed);
    if (trial->task.way.node && strcmp(trial->task.way.node, "kernel copies") == 0)
        atomic_fetch_add_explicit(&pullings, 1, memory_order_relaxed);
    size_t first = rdp_scatters(shape->collective) ? rdp_block_start(shape, rank) : 0;
    int end = rdp_scans(shape->collective) ? rank + (shape->collective == RDP_SCAN) : scene->ranks;
    for (size_t i = 0; i < job->outputs; i++) {
        uint64_t expected = UINT64_C(1) << 32;
        for (int each = 0; each < end; each++)
            expected = compose(expected, input(trial->number, shape->commutes, each, first + i));
        if (((uint64_t *)trial->call.recv)[i] != expected)
            fail(trial, "a wrong result");
    }
}

/* The queues' lock would order all ranks and hide races, so most trials keep off the queues. */
static void *act_as_rank(void *argument)
{
    struct rank *self = argument;
    struct trial trials[AT_ONCE];
    int number = 0;
    for (; number < scene->trials / 4 * 3 / AT_ONCE * AT_ONCE; number++) {
        open_trial(trials, self, number);
        for (rdp_headway headway = RDP_MOVED; headway != RDP_DONE;
             headway = rdp_task_advance(&trials->task, false))
            if (headway == RDP_STUCK)
                sched_yield();
            else
                dawdle();
        if (rdp_engine_of(&self->team)->lent)
            atomic_fetch_add_explicit(&lendings, 1, memory_order_relaxed);
        check_trial(trials, self->team.rank);
    }
    for (; number < scene->trials; number += AT_ONCE) {
        for (int i = 0; i < AT_ONCE; i++) {
            open_trial(&trials[i], self, number + i);
            rdp_task_submit(&trials[i].task);
        }
        /* Some ranks leave all the work to other threads. */
        for (int i = AT_ONCE - 1; i >= 0; i--) {
            while ((number / AT_ONCE + self->team.rank) % 2 &&
                   !atomic_load_explicit(&trials[i].task.is_done, memory_order_acquire))
                usleep(200);
            rdp_task_wait(&trials[i].task);
            check_trial(&trials[i], self->team.rank);
        }
    }
    return NULL;
}

static void *help(void *unused)
{
    while (!atomic_load_explicit(&is_over, memory_order_relaxed))
        if (!rdp_progress_all())
            usleep(50);
    return unused;
}

static bool seat(struct rank *ranks)
{
    rdp_card cards[MAX_RANKS] = {0};
    size_t bytes = (scene->longest + 2 * MAX_RANKS) * sizeof(uint64_t);
    for (int rank = 0; rank < scene->ranks; rank++) {
        rdp_team *team = &ranks[rank].team;
        *team = (rdp_team){.state = RDP_TEAM_READY,
                           .rank = rank,
                           .size = scene->ranks,
                           .is_threaded = true,
                           .ring = rdp_ring_create(),
                           .queue = RDP_LIST_INIT(team->queue),
                           .active = RDP_LIST_INIT(team->active),
                           .holders = 1};
        rdp_shared_describe(&cards[rank].owner);
        cards[rank].head = rdp_place_of(team->ring->own, sizeof *team->ring->own);
        for (int i = 0; i < 2 * AT_ONCE; i++) {
            ranks[rank].shared[i / 2][i % 2] = rdp_shared_allocate(bytes);
            ranks[rank].own[i / 2][i % 2] = malloc(bytes);
        }
    }
    bool in_reach = true;
    for (int rank = 0; rank < scene->ranks && in_reach; rank++) {
        in_reach = !rdp_cards_read(&ranks[rank].team, cards, &in_reach) && in_reach;
        ranks[rank].team.ring->visitors = scene->ranks - 1;
    }
    return in_reach && ranks->team.topology.any_order.count == (scene->ranks > 32 ? 2 : 1);
}

/* The first rank of a scan only lends its input, and must not wait for ever to have it back. */
static bool outlasts_a_refusal(struct rank *ranks)
{
    static const redop_op op = {0};
    rdp_team *team = &ranks[0].team;
    rdp_ring_refuse(ranks[1].team.ring, team->calls + 1);
    force(team, NULL);
    rdp_task task;
    rdp_job_open(&task.job, team,
                 &(rdp_call){RDP_SCAN, 0, ranks->shared[0][0], ranks->own[0][0], 1024,
                             MPI_DATATYPE_NULL, &op, MPI_COMM_NULL, NULL},
                 &(rdp_element){.size = 8, .loop = loop}, NULL, false);
    rdp_task_init(&task, team, false);
    rdp_task_run(&task);
    return rdp_job_close(&task.job) == REDOP_SUCCESS && rdp_engine_of(team)->lent;
}

static bool play(void)
{
    static struct rank ranks[MAX_RANKS];
    if (!seat(ranks))
        return false;
    allocation_to_refuse = scene->refuses_long_slots ? 2 : 0;
    is_over = false;
    pthread_t helper;
    pthread_create(&helper, NULL, help, NULL);
    for (int rank = 0; rank < scene->ranks; rank++)
        pthread_create(&ranks[rank].thread, NULL, act_as_rank, &ranks[rank]);
    for (int rank = 0; rank < scene->ranks; rank++)
        pthread_join(ranks[rank].thread, NULL);
    is_over = true;
    pthread_join(helper, NULL);
    bool as_meant = scene > scenes || outlasts_a_refusal(ranks);
    for (struct rank *rank = ranks; rank < ranks + scene->ranks; rank++) {
        as_meant =
            as_meant && rank->team.long_slots == (scene->refuses_long_slots ? RDP_NO : RDP_YES);
        rdp_team_clear(&rank->team);
        for (int i = 0; i < 2 * AT_ONCE; i++) {
            rdp_shared_release(rank->shared[i / 2][i % 2]);
            free(rank->own[i / 2][i % 2]);
        }
    }
    return as_meant && blocks_in_use == 0;
}

int main(void)
{
    for (scene = scenes; scene < scenes + sizeof scenes / sizeof *scenes; scene++) {
        if (!play()) {
            printf("FAILED: %d ranks did not go the way that was meant, or left %d blocks\n",
                   scene->ranks, blocks_in_use);
            return EXIT_FAILURE;
        }
    }
    printf("%d ranks' calls ran in place, %d pulled, and %d lent their input\n", in_place_runs,
           pullings, lendings);
    return in_place_runs > 0 && pullings > 0 && lendings > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
