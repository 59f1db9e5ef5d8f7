#include "candidates.h"
#include "support/failure.h"
#include "support/util.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SHORT_BYTES = 2 << 10, /* up to here a call never looks at its buffers */
    LEAST_CHUNK = 4 << 10,
    MOST_CHUNK = 128 << 10,
    LEAST_SEGMENT = 40 << 10,
    MOST_SEGMENT = 1280 << 10,
    LEAST_PULLED = 32 << 10,
};

/* Separated by commas. */
static char node_methods[512], network_methods[512];

/* Every rank writes its own, since nodes may share no folder. redop reads a path only once, so no
 * name comes twice. */
static bool write_rule(const char *choices, char path[PATH_MAX])
{
    static unsigned written;
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    snprintf(path, PATH_MAX, "%s/redop-tuning-%u-XXXXXX", folder, written++);
    int file = mkstemp(path);
    bool ok = file >= 0 && dprintf(file, "redop-tuning 1\nany any any any %s\n", choices) > 0;
    if (!ok)
        fail("cannot write a candidate in %s: %s; set TMPDIR", folder, strerror(errno));
    if (file >= 0)
        close(file);
    else
        path[0] = '\0';
    return ok;
}

/* Returns redop's code. Every rank takes part, even one that could not write its file. */
static int set_up(const candidate *way, MPI_Comm parent, MPI_Comm *comm)
{
    char path[PATH_MAX] = "";
    if (!way->file && way->choices[0])
        write_rule(way->choices, path);
    setenv("REDOP_TUNING", way->file ? way->file : path, 1);
    MPI_Comm_dup(parent, comm);
    int status = reduce_one_number(*comm);
    if (path[0])
        unlink(path);
    return status;
}

MPI_Comm communicator_for(const candidate *way)
{
    MPI_Comm comm;
    int status = set_up(way, MPI_COMM_WORLD, &comm);
    /* A rank whose own file is at fault knows more than those that only heard of it. */
    if (status && strstr(redop_last_error(), "REDOP_"))
        succeeded(status);
    if (!all_well() || !succeeded(status))
        MPI_Comm_free(&comm);
    return comm;
}

/* The refusal of an unknown algorithm lists the known ones. */
static bool ask_for(const candidate *question, char *names, size_t room)
{
    static const char lead[] = "\"?\": use ";
    MPI_Comm comm;
    const char *list =
        set_up(question, MPI_COMM_SELF, &comm) ? strstr(redop_last_error(), lead) : NULL;
    if (list)
        snprintf(names, room, "%s", list + strlen(lead));
    else
        fail("redop did not list its algorithms: %s", redop_last_error());
    MPI_Comm_free(&comm);
    return list != NULL;
}

bool learn_methods(void)
{
    return ask_for(&(candidate){.choices = "node=?"}, node_methods, sizeof node_methods) &&
           ask_for(&(candidate){.choices = "network=?"}, network_methods, sizeof network_methods);
}

static void add_each(candidates *list, const candidate *base, const char *key, const char *values)
{
    if (strstr(base->choices, key))
        return;
    while (*values && list->count < MAX_CANDIDATES) {
        int length = (int)strcspn(values, ",");
        candidate *added = &list->each[list->count++];
        *added = *base;
        size_t used = strlen(added->choices);
        snprintf(added->choices + used, sizeof added->choices - used, "%s%s%.*s", used ? " " : "",
                 key, length, values);
        values += length;
        values += strspn(values, ", ");
    }
}

/* All lengths that hold the whole vector come to the same. */
static void add_lengths(candidates *list, const candidate *base, const char *key, size_t least,
                        size_t most, size_t bytes)
{
    for (size_t length = least; bytes > least && length <= most && length / 2 < bytes;
         length *= 2) {
        char value[32];
        snprintf(value, sizeof value, "%zuk", length >> 10);
        add_each(list, base, key, value);
    }
}

void add_variations(candidates *list, const candidate *base, const job *work)
{
    size_t bytes = input_bytes(work);
    if (work->mappable) {
        if (bytes > SHORT_BYTES && work->nodes < world_size)
            add_each(list, base, "mappable=", "in-place, lent, copied");
        return;
    }
    if (work->nodes > 1) {
        add_each(list, base, "network=", network_methods);
        add_lengths(list, base, "segment=", LEAST_SEGMENT, MOST_SEGMENT, bytes);
    }
    if (work->nodes < world_size) {
        add_each(list, base, "node=", node_methods);
        add_lengths(list, base, "chunk=", LEAST_CHUNK, MOST_CHUNK, bytes);
    }
    if (work->nodes == 1 && work->kind == ALLREDUCE && bytes >= LEAST_PULLED)
        add_each(list, base, "kernel-copies=", "yes, no");
}
