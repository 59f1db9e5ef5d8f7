/* Finds the k longest lines of a text file. Each rank reads a slice, and an op that carries k
 * merges the ranks' lists.
 *
 *     mpiexec -n 4 longest_lines FILE [K]
 *
 * A line ends with LF, CRLF, CR or the end of the file. Its length is in bytes, without the ending.
 * The earlier of two equal lines comes first, so the answer is the same at any rank count. */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#include <redop.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_K = 5, SHOWN_BYTES = 60 };

struct line {
    int64_t length; /* -1 in a list's unused places */
    int64_t number;
    int64_t offset;
};

struct text {
    const char *bytes;
    int64_t size;
};

static int rank, ranks;

/* Collective. If any rank has a problem, the lowest such rank prints it and all of them exit. */
static void stop_if(const char *problem, const char *subject)
{
    int reporter = problem ? rank : ranks;
    MPI_Allreduce(MPI_IN_PLACE, &reporter, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (reporter == rank)
        fprintf(stderr, "longest_lines: %s: %s\n", subject, problem);
    if (problem || reporter < ranks) {
        MPI_Finalize();
        exit(EXIT_FAILURE);
    }
}

/* Collective, like stop_if. */
static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    stop_if(memory ? NULL : "out of memory", "malloc");
    return memory;
}

static int longest_first(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    if (a->length != b->length)
        return a->length > b->length ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* The op. An element is a sorted list of k lines, and data says what k is. */
static int merge(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type;
    size_t k = *(const size_t *)data;
    for (size_t element = 0; element < count; element++) {
        const struct line *a = (const struct line *)in + element * k;
        struct line *b = (struct line *)inout + element * k;
        /* Count what each list keeps, then merge from the back, which needs no spare room. */
        size_t i = 0, j = 0;
        while (i + j < k) {
            if (longest_first(&a[i], &b[j]) < 0)
                i++;
            else
                j++;
        }
        for (size_t place = k; i > 0; place--)
            b[place - 1] = j > 0 && longest_first(&a[i - 1], &b[j - 1]) < 0 ? b[--j] : a[--i];
    }
    return 0;
}

/* Returns what is wrong, or NULL. A rank reads only the pages that it touches. */
static const char *map_text(int file, struct text *text)
{
    struct stat status;
    char byte;
    if (file < 0 || fstat(file, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode) || (status.st_size == 0 && read(file, &byte, 1) != 0))
        return "not a regular file of known size, so the ranks cannot share it out";
    if (status.st_size == 0)
        return NULL;
    const char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return strerror(errno);
    if (status.st_size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        return "this is UTF-16 or UTF-32: convert it to UTF-8 first, with iconv";
    int mark = status.st_size >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0;
    *text = (struct text){bytes + mark, status.st_size - mark};
    return NULL;
}

/* The first line ending from offset on, or limit if there is none before that. */
static int64_t line_end(struct text text, int64_t offset, int64_t limit)
{
    while (offset < limit && text.bytes[offset] != '\n' && text.bytes[offset] != '\r')
        offset++;
    return offset;
}

/* Where the first line after offset starts; limit or more if none starts before that. */
static int64_t next_line(struct text text, int64_t offset, int64_t limit)
{
    int64_t end = line_end(text, offset, limit);
    return end + (end + 1 < text.size && !memcmp(text.bytes + end, "\r\n", 2) ? 2 : 1);
}

static int64_t slice_start(struct text text, int slice)
{
    return text.size / ranks * slice + text.size % ranks * slice / ranks;
}

/* Leaves the k longest lines that start in [first, end) at the front of best, which holds 2k. */
static void find_longest(struct text text, int64_t first, int64_t end, int64_t number, size_t k,
                         struct line *best)
{
    size_t used = 0;
    int64_t to_beat = -1;
    for (int64_t start = first; start < end;) {
        struct line line = {line_end(text, start, text.size) - start, ++number, start};
        start = next_line(text, start + line.length, text.size);
        if (line.length > to_beat)
            best[used++] = line;
        if (used == 2 * k) {
            qsort(best, used, sizeof *best, longest_first);
            used = k;
            to_beat = best[k - 1].length;
        }
    }
    qsort(best, used, sizeof *best, longest_first);
    while (used < k)
        best[used++] = (struct line){.length = -1};
}

static void reduce_lists(struct line *best, size_t k)
{
    redop_op *op = NULL;
    size_t *data = allocate(sizeof *data);
    *data = k;
    /* From here on the op owns data, and frees it once MPI can no longer call merge. */
    int status = redop_create(merge, data, free, REDOP_COMMUTES, &op);
    stop_if(status ? redop_last_error() : NULL, "the op");

    MPI_Datatype line_type, list_type;
    MPI_Type_contiguous(3, MPI_INT64_T, &line_type);
    MPI_Type_contiguous((int)k, line_type, &list_type);
    MPI_Type_commit(&list_type);
    MPI_Allreduce(MPI_IN_PLACE, best, 1, list_type, redop_mpi_op(op), MPI_COMM_WORLD);
    MPI_Type_free(&list_type);
    MPI_Type_free(&line_type);
    redop_free(&op);
}

/* Shows the start of the line, cut between UTF-8 characters, with control bytes as spaces. */
static void print_line(struct text text, struct line line)
{
    const unsigned char *bytes = (const unsigned char *)text.bytes + line.offset;
    int64_t shown = line.length < SHOWN_BYTES ? line.length : SHOWN_BYTES;
    while (shown < line.length && shown > SHOWN_BYTES - 3 && (bytes[shown] & 0xc0) == 0x80)
        shown--;
    printf("line %" PRId64 ", %" PRId64 " bytes: ", line.number, line.length);
    for (int64_t i = 0; i < shown; i++)
        putchar(bytes[i] < ' ' || bytes[i] == 0x7f ? ' ' : bytes[i]);
    puts(shown < line.length ? "..." : "");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    stop_if(argc == 2 || argc == 3 ? NULL : "longest_lines FILE [K]", "usage");
    char *rest = "";
    long long wanted = argc == 3 ? strtoll(argv[2], &rest, 10) : DEFAULT_K;
    stop_if(wanted >= 1 && !*rest ? NULL : "K must be a whole number, 1 or more", argv[argc - 1]);

    struct text text = {"", 0};
    int file = open(argv[1], O_RDONLY | O_NONBLOCK);
    stop_if(map_text(file, &text), argv[1]);
    close(file);

    /* A line belongs to the rank in whose slice it starts. */
    int64_t first = slice_start(text, rank), end = slice_start(text, rank + 1);
    if (first > 0)
        first = next_line(text, first - 1, end);
    int64_t mine = 0, through_mine, total;
    for (int64_t start = first; start < end; start = next_line(text, start, end))
        mine++;
    MPI_Scan(&mine, &through_mine, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(&mine, &total, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);

    size_t k = (size_t)(wanted < total ? wanted : total);
    bool fits = k <= INT_MAX / sizeof(struct line);
    stop_if(fits ? NULL : "a list of that many lines is over 2 GiB", "K");
    if (k > 0) {
        struct line *best = allocate(2 * k * sizeof *best);
        find_longest(text, first, end, through_mine - mine, k, best);
        reduce_lists(best, k);
        for (size_t i = 0; rank == 0 && i < k; i++)
            print_line(text, best[i]);
        free(best);
    }
    stop_if(fflush(stdout) == 0 && !ferror(stdout) ? NULL : strerror(errno), "standard output");
    MPI_Finalize();
    return EXIT_SUCCESS;
}
