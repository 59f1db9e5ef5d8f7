#include "progress.h"
#include "support/failure.h"
#include "support/util.h"

#include <stdlib.h>
#include <unistd.h>

/* The process that started this one, or that started the MPICH proxy that did. */
static long find_launcher(void)
{
    static const char proxy[] = "(hydra_pmi_proxy) ";
    char path[64], line[128] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", getppid());
    FILE *file = fopen(path, "r");
    const char *name = file && fgets(line, sizeof line, file) ? strstr(line, proxy) : NULL;
    if (file)
        fclose(file);
    return name ? strtol(name + strlen(proxy) + 1, NULL, 10) : getppid();
}

/* A launcher gives its ranks a pipe, and copies from that to its own stderr. */
static bool launcher_has_terminal(void)
{
    char path[64], target[16] = "";
    snprintf(path, sizeof path, "/proc/%ld/fd/2", find_launcher());
    return (getenv("OMPI_COMM_WORLD_RANK") || getenv("PMI_RANK")) &&
           readlink(path, target, sizeof target - 1) > 0 &&
           (strncmp(target, "/dev/pts/", 9) == 0 || strncmp(target, "/dev/tty", 8) == 0);
}

/* A launcher may reorder the two streams, so rows that come meanwhile are progress enough. */
static bool is_on_terminal(const report *run)
{
    return world_rank == 0 &&
           (isatty(STDERR_FILENO) || (run->chosen->shown == SUMMARY && launcher_has_terminal()));
}

void show_progress(const report *run)
{
    const options *chosen = run->chosen;
    bool terminal = is_on_terminal(run);
    if (terminal || (world_rank == 0 && chosen->progress))
        fprintf(stderr, "redop-bench: %s, size %zu of %zu, %s%s", chosen->collective.name,
                run->finished + 1, chosen->size_count,
                describe_size(chosen->sizes[run->finished]).text, terminal ? "\r" : "\n");
}

void wipe_progress(const report *run)
{
    if (is_on_terminal(run))
        fputs("\033[K", stderr);
}
