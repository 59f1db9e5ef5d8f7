/* REDOP_TUNING: what rules choose, and what bad files and odd rules do. For 3 ranks. */
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HEADING "redop-tuning 1\n"
#define RULE(choices) HEADING "any any any any " choices "\n"

static char path[96];

/* Each rank has its own, and no name comes twice. */
static void use_bytes(const char *bytes, size_t length)
{
    static int made;
    unlink(path);
    snprintf(path, sizeof path, "/tmp/redop-test-tuning-%d-XXXXXX", made++);
    int file = mkstemp(path);
    ck_assert(file >= 0 && write(file, bytes, length) == (ssize_t)length);
    close(file);
    setenv("REDOP_TUNING", path, 1);
}

static void use_text(const char *text)
{
    use_bytes(text, strlen(text));
}

static void use_no_file(void)
{
    unlink(path);
    unsetenv("REDOP_TUNING");
}

static void expect_refusal(int code, const char *words)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Datatype type;
    redop_op *op = trial_make_op(SUM_KERNEL, 0, &type);
    uint32_t value = 7;
    EXPECT_ERROR(redop_allreduce(MPI_IN_PLACE, &value, 1, type, op, comm), code, words);
    ck_assert(value == 7);
    use_no_file();
    trial_run(&(struct trial){.collective = ALLREDUCE, .count = 1}, comm);
    trial_free_op(op);
    MPI_Comm_free(&comm);
}

static void make_mappable(struct trial *trial)
{
    size_t bytes = trial_bytes(trial, world_size);
    EXPECT_OK(redop_alloc(bytes, MPI_COMM_SELF, &trial->send_memory));
    EXPECT_OK(redop_alloc(bytes, MPI_COMM_SELF, &trial->recv_memory));
}

static void free_memory(const struct trial *trial)
{
    EXPECT_OK(redop_dealloc(trial->send_memory));
    EXPECT_OK(redop_dealloc(trial->recv_memory));
}

static void expect_choice(const char *settings, enum collective collective, size_t bytes,
                          bool mappable, const char *words)
{
    struct trial trial = {.collective = collective, .count = bytes / sizeof(uint32_t)};
    if (mappable)
        make_mappable(&trial);
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, settings);
    expect_way(&trial, comm, words);
    MPI_Comm_free(&comm);
    free_memory(&trial);
}

TEST(the_sample_of_format_1_chooses_every_path)
{
    static const char verbose[] = "REDOP_VERBOSE=1";
    const char *sample = getenv("TUNING_SAMPLE");
    setenv("REDOP_TUNING", sample ? sample : "TUNING_SAMPLE is unset", 1);
    expect_choice(verbose, ALLREDUCE, 1024, false, "node: tree");
    expect_choice(verbose, ALLREDUCE, 1028, true, "node: slices");
    expect_choice(verbose, ALLREDUCE, 4096, true, "node: in place");
    expect_choice(verbose, ALLREDUCE, 16 << 10, true, "node: in place");
    expect_choice(verbose, ALLREDUCE, 1 << 20, true, "node: exchange");
    expect_choice(verbose, REDUCE, 8, false, "node: chain");
    expect_choice(verbose, SCAN, 256 << 10, false, "node: chain");
    expect_choice("REDOP_VERBOSE=1 REDOP_NODE_SIZE=1", ALLREDUCE, 8, false, "network: halving");
    expect_choice("REDOP_VERBOSE=1 REDOP_NODE_SIZE=1 REDOP_NETWORK_ALGORITHM=tree", ALLREDUCE, 8,
                  false, "network: tree");
    expect_choice("REDOP_VERBOSE=1 REDOP_NODE_ALGORITHM=tree", ALLREDUCE, 64 << 10, false,
                  "node: tree");
    use_no_file();
}

TEST(the_first_rule_to_make_a_choice_wins_and_a_file_is_read_once)
{
    use_text(RULE("chunk=4k") RULE("node=slices") RULE("node=tree"));
    expect_choice("REDOP_VERBOSE=1", ALLREDUCE, 8, false, "node: slices");
    ck_assert(unlink(path) == 0);
    expect_choice("REDOP_VERBOSE=1", ALLREDUCE, 8, false, "node: slices");
    use_no_file();
}

TEST(files_that_mean_the_same_are_the_same)
{
    static const char *const spellings[] = {
        "\xef\xbb\xbfredop-tuning 1\r\n\r\nallreduce 3 1 0-1k node=slices chunk=8k\r\n",
        "# caf\xc3\xa9\n REDOP-Tuning\t1 \n\tAllReduce\t3-3\t1\t0-1KiB\tCHUNK=8192 Node=Slices",
        "redop-tuning 1#\rallreduce 3 1 0-1024B node=slices chunk=8kB # tree\r\r",
    };
    use_text(spellings[world_rank % 3]);
    expect_choice("REDOP_VERBOSE=1", ALLREDUCE, 8, false, "node: slices");
    use_no_file();
}

TEST(files_that_differ_are_refused_with_the_line)
{
    use_text(world_rank ? RULE("node=tree") RULE("chunk=4k") RULE("segment=40k")
                        : RULE("node=tree") "\n" RULE("chunk=8k") RULE("segment=40k"));
    expect_refusal(REDOP_ERR_MISMATCH, world_rank ? "line 4" : "line 5");
    if (world_rank == 1)
        use_text(RULE("node=tree") RULE("chunk=4k"));
    expect_refusal(REDOP_ERR_MISMATCH, "REDOP_TUNING differs");
}

TEST(a_bad_file_is_refused_with_the_cause_and_the_line)
{
    static const char *const faults[][2] = {
        {"", "line 1: a tuning file starts with"},
        {"\nany any any any node=tree", "line 2: a tuning file starts with"},
        {"redop-tuning 2", "line 1: the format is \"2\""},
        {HEADING "\r\nbcast 2 1 8 node=tree", "line 3: the collective is \"bcast\""},
        {HEADING "any 2k 1 8 node=tree", "line 2: the column of ranks has \"2k\""},
        {HEADING "any 2 1 node=tree", "the column of bytes has \"node=tree\""},
        {HEADING "any 2 1 1.5M node=tree", "the column of bytes has \"1.5m\""},
        {HEADING "any 2 1 99999999999999G node=tree", "the column of bytes"},
        {HEADING "any 2 1 8k-4k node=tree", "is reversed"},
        {HEADING "any 2\xe2\x80\x93", "line 2: character 6 is not plain ASCII"},
        {RULE(""), "makes no choice"},
        {RULE("node = tree"), "with no spaces"},
        {RULE("radix=4"), "a choice is named \"radix\""},
        {RULE("node=halving"), "node is \"halving\": use tree"},
        {RULE("node=tree:1"), "tree:2"},
        {RULE("node=tree node=chain"), "node is given twice"},
        {RULE("chunk=0"), "from 4k to 128k"},
        {RULE("segment=2M"), "from 16k to 1280k"},
        {RULE("mappable=yes"), "use in-place"},
        {RULE("kernel-copies=1"), "use yes, no"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        use_text(faults[i][0]);
        expect_refusal(REDOP_ERR_SETTING, faults[i][1]);
    }
    use_bytes("\xff\xfer\0e\0", 6);
    expect_refusal(REDOP_ERR_SETTING, "UTF-16");
    static const char too_long[(64 << 10) + 1];
    use_bytes(too_long, sizeof too_long);
    expect_refusal(REDOP_ERR_SETTING, "limit of 64 KiB");
    setenv("REDOP_TUNING", "/", 1);
    expect_refusal(REDOP_ERR_SETTING, "cannot read /");
    if (world_rank == 1)
        setenv("REDOP_TUNING", "no-such-file", 1);
    expect_refusal(REDOP_ERR_SETTING, world_rank == 1 ? "cannot read no-such-file" : "rank 1");
}

static size_t below(size_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (size_t)(state >> 33) % limit;
}

#define ANY_OF(...)                                                                                \
    ((const char *[]){__VA_ARGS__})[below(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

TEST(no_rule_spoils_a_result)
{
    const char *more = getenv("TEST_ROUNDS");
    for (long round = more ? strtol(more, NULL, 10) : 40; round > 0; round--) {
        char text[256];
        snprintf(text, sizeof text,
                 RULE("node=%s network=%s chunk=%zu segment=%zu mappable=%s kernel-copies=%s"),
                 ANY_OF("tree:2", "tree:16", "chain", "exchange", "slices"),
                 ANY_OF("tree", "halving", "chain"), ((size_t)4096 << below(5)) + below(4096),
                 ((size_t)16384 << below(7)) + below(4096), ANY_OF("in-place", "lent", "copied"),
                 ANY_OF("yes", "no"));
        use_text(text);
        MPI_Comm comm =
            comm_with(MPI_COMM_WORLD, ANY_OF("", "", "REDOP_NODE_SIZE=1", "REDOP_NODE_SIZE=2"));
        for (int i = 0; i < 4; i++) {
            struct trial trial = {.collective = (enum collective)below(COLLECTIVE_COUNT),
                                  .op = AFFINE_POINTER_KERNEL,
                                  .maps = 1 + below((size_t)1 << (4 * below(4))),
                                  .root = (int)below((size_t)world_size),
                                  .seed = (uint64_t)round};
            trial.count = 1 + below((size_t)512 << (2 * below(4))) / trial.maps;
            if (below(2))
                make_mappable(&trial);
            trial_run(&trial, comm);
            free_memory(&trial);
        }
        MPI_Comm_free(&comm);
    }
    use_no_file();
}
