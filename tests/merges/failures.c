/* Merges that fail, on four ranks. The linker sends the library's allocations through here. */
#include "common.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t bytes), *__real_realloc(void *block, size_t bytes);
char *__real_strdup(const char *text),
    *__real_rdp_peer_map(void *peer, uint64_t place, size_t bytes);
void *__real_rdp_shared_allocate(size_t bytes);
void __real_free(void *block), __real_rdp_shared_release(void *block);
bool __real_rdp_connect(void *connection, MPI_Comm comm, int size, uint64_t id);

static long live_blocks, successes_left = -1, refusals;
static bool has_no_channel;

/* Once memory has run out, it stays out. */
static bool is_refused(void)
{
    refusals += successes_left == 0;
    return successes_left == 0 || (successes_left -= successes_left > 0, false);
}

static void *counted(void *block)
{
    live_blocks += block != NULL;
    return block;
}

void *__wrap_malloc(size_t bytes)
{
    return is_refused() ? NULL : counted(__real_malloc(bytes));
}

void *__wrap_realloc(void *block, size_t bytes)
{
    return is_refused() ? NULL : __real_realloc(block, bytes);
}

char *__wrap_strdup(const char *text)
{
    return counted(__real_strdup(text));
}

void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    __real_free(block);
}

void *__wrap_rdp_shared_allocate(size_t bytes)
{
    return is_refused() ? NULL : counted(__real_rdp_shared_allocate(bytes));
}

void __wrap_rdp_shared_release(void *block)
{
    live_blocks -= block != NULL;
    __real_rdp_shared_release(block);
}

char *__wrap_rdp_peer_map(void *peer, uint64_t place, size_t bytes)
{
    return is_refused() ? NULL : __real_rdp_peer_map(peer, place, bytes);
}

bool __wrap_rdp_connect(void *connection, MPI_Comm comm, int size, uint64_t id)
{
    return !has_no_channel && __real_rdp_connect(connection, comm, size, id);
}
/* NOLINTEND(bugprone-reserved-identifier) */

enum { PATHS = 5, LONG = 30000 };

/* The last has no communicator for messages. */
static MPI_Comm comm_for(int path)
{
    has_no_channel = path == PATHS - 1;
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, merge_paths[has_no_channel ? 2 : path]);
    has_no_channel = false;
    return comm;
}

static long sum_over(long own, MPI_Comm comm)
{
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_LONG, MPI_SUM, comm);
    return own;
}

/* Lets each allocation of one rank be the first to fail. Every rank's input is the same ids, so a
 * result is `copies` of them. */
static void starve(redop_op *op, size_t count, size_t copies, int root, int victim, MPI_Comm comm)
{
    int64_t *ids = multiples_of(5, count);
    size_t bytes = count * sizeof *ids;
    for (long successes = 0, refused = 1; refused; successes++) {
        long before = live_blocks;
        char *result = NULL;
        size_t size = 0;
        refusals = 0;
        successes_left = world_rank == victim ? successes : -1;
        int status = merge_call(ids, bytes, op, root, comm, (void **)&result, &size);
        successes_left = -1;
        refused = sum_over(refusals, comm);
        EXPECT(!status || (refused && status == REDOP_ERR_NO_MEMORY && !result), "%d: %s", status,
               redop_last_error());
        for (size_t i = 0; !status && (root < 0 || root == world_rank) && i < copies; i++)
            EXPECT(size == copies * bytes && !memcmp(result + i * bytes, ids, bytes),
                   "it is wrong");
        free(result);
        EXPECT(live_blocks == before, "%ld blocks leaked", live_blocks - before);
    }
    free(ids);
}

TEST(memory_may_run_out_anywhere)
{
    redop_op *joined, *sets;
    EXPECT_OK(redop_create_merge(concatenate, NULL, NULL, 0, &joined));
    EXPECT_OK(redop_create_union(REDOP_TYPE_INT64, &sets));
    for (int path = 0; path < PATHS; path++) {
        MPI_Comm comm = comm_for(path);
        /* The communicator keeps the slots that these make. */
        static const char zeros[4 * 4096];
        for (int root = -1; root < 4; root++)
            expect_merged(zeros, sizeof zeros / 4, joined, root, comm, zeros, sizeof zeros);
        int64_t *ids = multiples_of(1, LONG);
        expect_merged(ids, LONG * sizeof *ids, sets, -1, comm, ids, LONG * sizeof *ids);
        free(ids);
        for (int victim = 0; victim < 3; victim++) {
            int root = victim == path % 3 ? 2 : -1;
            starve(joined, victim ? LONG : 10 * LONG, 4, root, victim, comm);
            starve(joined, 3, 4, root, victim, comm);
            starve(sets, victim == 1 ? 9 : LONG / 3, 1, root, victim, comm);
        }
        MPI_Comm_free(&comm);
    }
    redop_free(&joined);
    redop_free(&sets);
}

static int fail_on_rank_0(const void *left, size_t left_size, const void *right, size_t right_size,
                          redop_output *out, void *data)
{
    return world_rank == 0 ? redop_fail(REDOP_ERR_OP, "out of luck")
                           : concatenate(left, left_size, right, right_size, out, data);
}

static int ignore_a_refusal(const void *left, size_t left_size, const void *right,
                            size_t right_size, redop_output *out, void *data)
{
    (void)left, (void)left_size, (void)right, (void)right_size;
    redop_output_resize(out, SIZE_MAX, &data);
    return 0;
}

TEST(a_failure_reaches_every_rank_with_its_cause)
{
    redop_op *unlucky, *greedy, *sets;
    EXPECT_OK(redop_create_merge(fail_on_rank_0, NULL, NULL, 0, &unlucky));
    EXPECT_OK(redop_create_merge(ignore_a_refusal, NULL, NULL, 0, &greedy));
    EXPECT_OK(redop_create_union(REDOP_TYPE_INT64, &sets));
    int64_t *ids = multiples_of(1, LONG);
    void *result = NULL;
    size_t size = 0;
    for (int round = 0; round < 2 * PATHS; round++) {
        MPI_Comm comm = comm_for(round / 2);
        size_t count = round % 2 ? LONG : 5, bytes = count * sizeof *ids;
        bool is_odd = world_rank == 3;
        EXPECT_ERROR(redop_allreducev(ids, bytes, &result, &size, unlucky, comm), REDOP_ERR_OP,
                     world_rank == 0 ? "out of luck" : "on rank 0, the op failed");
        EXPECT_ERROR(redop_allreducev(ids, bytes, &result, &size, greedy, comm),
                     REDOP_ERR_NO_MEMORY, "memory");
        EXPECT_ERROR(redop_allreducev(ids, bytes - is_odd, &result, &size, sets, comm),
                     REDOP_ERR_ARG, is_odd ? "entries have 8" : "on rank 3");
        for (size_t spot = 1; spot < count; spot += (count - 2) / 3) {
            ids[spot] = is_odd ? (int64_t)spot - 1 : ids[spot];
            EXPECT_ERROR(redop_allreducev(ids, bytes, &result, &size, sets, comm), REDOP_ERR_ARG,
                         is_odd ? "a key is repeated" : "repeats a key");
            ids[spot] = is_odd ? INT64_MIN : (int64_t)spot;
            int status = redop_reducev(ids, bytes, &result, &size, sets, 1, comm);
            if (is_odd || world_rank == 1)
                EXPECT_ERROR(status, REDOP_ERR_ARG, "not sorted");
            ids[spot] = (int64_t)spot;
        }
        ck_assert(!result && size == 0);
        expect_merged(ids, bytes, sets, round % 3 - 1, comm, ids, bytes);
        MPI_Comm_free(&comm);
    }
    free(ids);
    redop_free(&unlucky);
    redop_free(&greedy);
    redop_free(&sets);
}

static int keep_message(int code, const char *message, void *data)
{
    (void)code;
    *(bool *)data = strstr(message, "only for redop_reducev") != NULL;
    return REDOP_CONTINUE;
}

TEST(the_wrong_kind_of_op_and_bad_arguments_are_refused)
{
    redop_op *joined, *sum;
    EXPECT_OK(redop_create_merge(concatenate, NULL, NULL, 0, &joined));
    EXPECT_OK(redop_wrap(MPI_SUM, &sum));
    MPI_Comm world = MPI_COMM_WORLD, half, inter;
    int in = 1, out = 2;
    void *result;
    size_t size;
    redop_request *request;
    const char *words = "only for redop_reducev";
    EXPECT_ERROR(redop_allreduce(&in, &out, 1, MPI_INT, joined, world), REDOP_ERR_ARG, words);
    EXPECT_ERROR(redop_iallreduce(&in, &out, 1, MPI_INT, joined, world, &request), REDOP_ERR_ARG,
                 words);
    EXPECT_ERROR(redop_reduce_local(&in, &out, 1, MPI_INT, joined), REDOP_ERR_ARG, words);
    bool was_told = false;
    redop_set_error_handler(keep_message, &was_told);
    MPI_Reduce_local(&in, &out, 1, MPI_INT, redop_mpi_op(joined));
    redop_set_error_handler(NULL, NULL);
    ck_assert(was_told && out == 2);
    EXPECT_ERROR(redop_allreducev(&in, 4, &result, &size, sum, world), REDOP_ERR_ARG, "fixed size");
    EXPECT_ERROR(redop_allreducev(&in, 4, &result, &size, NULL, world), REDOP_ERR_ARG,
                 "op is NULL");
    EXPECT_ERROR(redop_allreducev(NULL, 4, &result, &size, joined, world), REDOP_ERR_ARG, "send");
    EXPECT_ERROR(redop_allreducev(MPI_IN_PLACE, 0, &result, &size, joined, world), REDOP_ERR_ARG,
                 "send");
    EXPECT_ERROR(redop_allreducev(&in, 4, NULL, &size, joined, world), REDOP_ERR_ARG, "result");
    EXPECT_ERROR(redop_allreducev(&in, SIZE_MAX, &result, &size, joined, world), REDOP_ERR_LIMIT,
                 "memory");
    EXPECT_ERROR(redop_reducev(&in, 4, &result, &size, joined, 4, world), REDOP_ERR_ARG,
                 "root is 4");
    EXPECT_ERROR(redop_set_keys(sum, REDOP_KEY_INT64, 8), REDOP_ERR_ARG, "redop_create_merge");
    EXPECT_ERROR(redop_set_keys(joined, REDOP_KEY_INT64, 12), REDOP_ERR_ARG, "multiple of 8");
    EXPECT_ERROR(redop_create_union(REDOP_TYPE_INT32, &sum), REDOP_ERR_ARG, "id_type");
    MPI_Comm_split(world, world_rank / 2, 0, &half);
    MPI_Intercomm_create(half, 0, world, world_rank < 2 ? 2 : 0, 0, &inter);
    EXPECT_ERROR(redop_allreducev(&in, 4, &result, &size, joined, inter), REDOP_ERR_ARG,
                 "intercomm");
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    expect_merged("a", 1, joined, -1, world, "aaaa", 4);
    redop_free(&joined);
    redop_free(&sum);
}

/* Rank 1 makes another call. */
TEST(ranks_that_disagree_are_told)
{
    redop_op *joined, *sets, *sum;
    EXPECT_OK(redop_create_merge(concatenate, NULL, NULL, 0, &joined));
    EXPECT_OK(redop_create_union(REDOP_TYPE_INT64, &sets));
    EXPECT_OK(redop_wrap(MPI_SUM, &sum));
    int64_t *ids = multiples_of(1, LONG), *sums = multiples_of(1, LONG);
    for (int round = 0; round < 12; round++) {
        MPI_Comm comm =
            comm_with(MPI_COMM_WORLD, round < 6 ? "" : "REDOP_CHECK=1 REDOP_NODE_SIZE=1");
        size_t count = round % 2 ? LONG : 2, bytes = count * sizeof *ids, size;
        void *result;
        int odd = world_rank == 1 ? round / 2 % 3 : -1;
        int status = odd == 0 ? redop_allreduce(ids, sums, (MPI_Count)count, MPI_INT64_T, sum, comm)
                              : merge_call(ids, bytes, odd == 1 ? joined : sets, odd == 2 ? 1 : -1,
                                           comm, &result, &size);
        EXPECT(status == REDOP_ERR_MISMATCH, "round %d gave %d", round, status);
        expect_merged(ids, bytes, sets, -1, comm, ids, bytes);
        MPI_Comm_free(&comm);
    }
    free(ids);
    free(sums);
    redop_free(&joined);
    redop_free(&sets);
    redop_free(&sum);
}
