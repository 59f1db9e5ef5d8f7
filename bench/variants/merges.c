/* The baselines get redop's own merging loop, and keep their buffers from call to call. They do not
 * check their input. So a ratio shows only what the collective gains. */
#include "merges.h"
#include "sorted_loops.h"
#include "support/failure.h"
#include "support/tuning.h"

#include <limits.h>
#include <redop/merges.h>
#include <stdlib.h>

static bool is_union(const contender *self)
{
    return self->chosen->operation->size == sizeof(rdp_word);
}

/* Of a rank's input. */
static int words_in(const contender *self, int count)
{
    return is_union(self) ? count : 2 * count;
}

static __attribute__((noinline)) int merge_words(const contender *self, const rdp_word *a,
                                                 int a_words, const rdp_word *b, int b_words,
                                                 rdp_word *out)
{
    size_t m = (size_t)a_words, n = (size_t)b_words;
    return (int)(is_union(self) ? rdp_sorted_merge(RDP_UNION, true, a, m, b, n, out)
                                : rdp_sorted_merge(RDP_SUM_OF_DOUBLES, true, a, m, b, n, out));
}

/* Collective. Each room holds all ranks' inputs. */
static bool make_rooms(contender *self, int count)
{
    size_t bytes = (size_t)count * self->chosen->operation->size * (size_t)world_size;
    if (bytes <= self->room_bytes && self->rooms[0])
        return true;
    if (bytes / sizeof(rdp_word) > INT_MAX)
        return fail("%s takes at most %d words from all ranks", self->name, INT_MAX);
    for (int i = 0; i < MERGE_ROOMS; i++) {
        free(self->rooms[i]);
        self->rooms[i] = malloc(bytes + 1);
        if (!self->rooms[i])
            fail("no memory for %s's buffers", self->name);
    }
    self->room_bytes = all_well() ? bytes : 0;
    return self->room_bytes == bytes;
}

static void note_result(contender *self, const void *words, int count)
{
    self->merged = words;
    self->merged_bytes = (size_t)count * sizeof(rdp_word);
}

static void gather_and_merge(contender *self, const void *send, void *recv, int count)
{
    (void)recv;
    if (!make_rooms(self, count))
        return;
    int own = words_in(self, count), *lengths = self->blocks, *starts = (int *)self->long_blocks;
    MPI_Allgather(&own, 1, MPI_INT, lengths, 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size; rank++)
        starts[rank] = rank ? starts[rank - 1] + lengths[rank - 1] : 0;
    rdp_word *from = self->rooms[0], *to = self->rooms[1];
    MPI_Allgatherv(send, own, MPI_UINT64_T, from, lengths, starts, MPI_UINT64_T, MPI_COMM_WORLD);
    for (int span = 1; span < world_size; span *= 2) {
        for (int left = 0; left < world_size; left += 2 * span) {
            int right = left + span < world_size ? left + span : left;
            lengths[left] =
                merge_words(self, from + starts[left], lengths[left], from + starts[right],
                            right > left ? lengths[right] : 0, to + starts[left]);
        }
        rdp_word *merged = to;
        to = from;
        from = merged;
    }
    note_result(self, from, lengths[0]);
}

static void merge_up_a_tree(contender *self, const void *send, void *recv, int count)
{
    (void)recv;
    if (!make_rooms(self, count))
        return;
    const rdp_word *value = send;
    int words = words_in(self, count), span = 1, room = (int)(self->room_bytes / sizeof *value);
    for (; span < world_size && world_rank % (2 * span) == 0; span *= 2) {
        if (world_rank + span >= world_size)
            continue;
        MPI_Status status;
        int received;
        MPI_Recv(self->rooms[2], room, MPI_UINT64_T, world_rank + span, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_UINT64_T, &received);
        rdp_word *to = self->rooms[value == self->rooms[0]];
        words = merge_words(self, value, words, self->rooms[2], received, to);
        value = to;
    }
    if (world_rank > 0) {
        MPI_Send(value, words, MPI_UINT64_T, world_rank - span, 0, MPI_COMM_WORLD);
        value = self->rooms[0];
    }
    MPI_Bcast(&words, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Bcast((void *)value, words, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    note_result(self, value, words);
}

/* A call's time includes freeing the last result. */
static void merge_by_redop(contender *self, const void *send, void *recv, int count)
{
    (void)recv;
    free(self->rooms[0]);
    self->rooms[0] = NULL;
    self->merged_bytes = 0;
    succeeded(redop_allreducev(send, (size_t)count * self->chosen->operation->size, &self->rooms[0],
                               &self->merged_bytes, self->op, MPI_COMM_WORLD));
    self->merged = self->rooms[0];
}

static void merge_and_copy(contender *self, const void *send, void *recv, int count)
{
    merge_by_redop(self, send, recv, count);
    if (self->merged)
        memcpy(recv, self->merged, self->merged_bytes);
}

const call_steps allgatherv_steps = {.start = gather_and_merge};
const call_steps tree_steps = {.start = merge_up_a_tree};
const call_steps sorted_steps = {.start = merge_by_redop};
const call_steps merged_sum_steps = {.start = merge_and_copy};

bool open_sorted(contender *self)
{
    return succeeded(is_union(self) ? redop_create_union(REDOP_TYPE_INT64, &self->op)
                                    : redop_create_sparse_sum(REDOP_TYPE_DOUBLE, &self->op));
}

FOR_EACH_ISA static int add_doubles(const void *left, size_t left_size, const void *right,
                                    size_t right_size, redop_output *out, void *data)
{
    (void)data;
    double *sums;
    if (left_size != right_size || redop_output_resize(out, left_size, &sums))
        return 1;
    for (size_t i = 0; i < left_size / sizeof *sums; i++)
        sums[i] = ((const double *)left)[i] + ((const double *)right)[i];
    return 0;
}

bool open_merged_sum(contender *self)
{
    return succeeded(redop_create_merge(add_doubles, NULL, NULL, REDOP_COMMUTES, &self->op));
}

bool open_pure_merged_sum(contender *self)
{
    return succeeded(
        redop_create_merge(add_doubles, NULL, NULL, REDOP_COMMUTES | REDOP_PURE, &self->op));
}
