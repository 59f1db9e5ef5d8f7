#include "rule_file.h"
#include "support/failure.h"
#include "support/util.h"

#include <errno.h>
#include <unistd.h>

#define COLUMNS "%-12s %-6s %-6s %-16s %s\n"

static bool cannot_write(const options *chosen)
{
    return fail("cannot write %s: %s", chosen->output ? chosen->output : "the rules",
                strerror(errno));
}

bool can_write_rules(const options *chosen)
{
    if (!chosen->output)
        return true;
    FILE *file = fopen(chosen->output, "wx");
    if (file)
        unlink(chosen->output);
    else if (errno == EEXIST)
        file = fopen(chosen->output, "a");
    return (file && fclose(file) == 0) || cannot_write(chosen);
}

static size_text short_size(size_t bytes)
{
    size_text size;
    int shift = bytes % (1 << 20) == 0 ? 20 : bytes % (1 << 10) == 0 ? 10 : 0;
    snprintf(size.text, sizeof size.text, "%zu%s", bytes >> shift,
             shift == 20 ? "M"
             : shift     ? "k"
                         : "");
    return size;
}

/* A size speaks for those from 3/4 of it to 3/2, or halfway to a nearer neighbour. */
static void describe_range(const options *chosen, size_t first, size_t last, char *text,
                           size_t room)
{
    const size_t *sizes = chosen->sizes;
    bool is_largest = last + 1 == chosen->size_count;
    size_t above = larger(sizes[first] / 4 * 3, first ? (sizes[first - 1] + sizes[first]) / 2 : 0);
    size_t most = sizes[last] / 2 * 3;
    if (!is_largest)
        most = smaller(most, (sizes[last] + sizes[last + 1]) / 2);
    snprintf(text, room, "%zu-%s", first == 0 && chosen->default_sizes ? 0 : above + 1,
             is_largest && chosen->default_sizes ? "" : short_size(most).text);
}

static void write_family(FILE *file, const options *chosen, int nodes, const family *found)
{
    char ranks_text[16], nodes_text[16], range[64];
    snprintf(ranks_text, sizeof ranks_text, "%d", world_size);
    snprintf(nodes_text, sizeof nodes_text, "%d", nodes);
    for (size_t first = 0, last = 0; first < chosen->size_count; first = ++last) {
        const char *choices = found->at[first].best.choices;
        if (!found->at[first].measured) {
            fprintf(file, "# %s: no time was left from %zu bytes on\n", found->name,
                    chosen->sizes[first]);
            return;
        }
        while (last + 1 < chosen->size_count && found->at[last + 1].measured &&
               chosen->sizes[last + 1] <= 2 * chosen->sizes[last] &&
               strcmp(found->at[last + 1].best.choices, choices) == 0)
            last++;
        describe_range(chosen, first, last, range, sizeof range);
        if (*choices)
            fprintf(file, COLUMNS, found->name, ranks_text, nodes_text, range, choices);
    }
}

static int first_line(const char *text)
{
    return (int)strcspn(text, "\r\n");
}

bool write_rules(const options *chosen, const machine *here, int nodes, const family *families,
                 size_t count)
{
    FILE *file = chosen->output ? fopen(chosen->output, "w") : stdout;
    if (!file)
        return cannot_write(chosen);
    fprintf(file, "redop-tuning 1\n# Measured by redop-bench %s on %.*s\n# with %.*s\n",
            redop_version(), first_line(here->cpu), here->cpu, first_line(here->mpi), here->mpi);
    fputs("# Where no rule fits, nothing clearly beat redop's own choice.\n\n", file);
    fprintf(file, COLUMNS, "# collective", "ranks", "nodes", "bytes", "choices");
    for (size_t i = 0; i < count; i++)
        write_family(file, chosen, nodes, &families[i]);
    bool failed = ferror(file);
    return ((file == stdout ? fflush(file) : fclose(file)) == 0 && !failed) || cannot_write(chosen);
}
