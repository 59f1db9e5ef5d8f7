#include "options.h"
#include "support/failure.h"
#include "support/machine.h"
#include "support/util.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

const char *const buffer_names[] = {"hot", "rotate", "fresh", NULL};
const char *const mode_names[] = {"latency", "throughput", NULL};
const char *const device_names[] = {"cpu", "cuda", "mic", NULL};
static const char *const format_names[] = {"table", "csv", "json", NULL};

enum { DEFAULT_SMALLEST = 8, DEFAULT_LARGEST = 64 << 20, UNSET = -1 };
enum { LARGEST_TUNED = 16 << 20 };

enum {
    OPT_COLLECTIVE = UCHAR_MAX + 1,
    OPT_OP,
    OPT_TYPE,
    OPT_VARIANTS,
    OPT_BASELINE,
    OPT_OTHER_BUILD,
    OPT_DEVICE,
    OPT_ROOT,
    OPT_IN_PLACE,
    OPT_SIZES,
    OPT_COUNTS,
    OPT_TIME,
    OPT_BUFFERS,
    OPT_MODE,
    OPT_FORMAT,
    OPT_SUMMARY,
    OPT_PROGRESS,
    OPT_TUNE,
    OPT_CHECK_TUNING,
    OPT_INFO,
    OPT_VERSION
};

static const struct {
    int key;
    const char *name, *value, *help;
} flags[] = {
    {OPT_COLLECTIVE, "collective", "LIST",
     "some of those below; reduce*, and in a summary allreduce*"},
    {OPT_OP, "op", "NAME", "sum*, or another of the ops below"},
    {OPT_TYPE, "type", "NAME", "one of the op's types; its first*"},
    {OPT_VARIANTS, "variants", "LIST", "some of the variants below, or all"},
    {OPT_BASELINE, "baseline", "NAME", "the variant that the others are compared with"},
    {OPT_OTHER_BUILD, "other-build", "FILE", "a libredop.so, for the variants other-..."},
    {OPT_DEVICE, "device", "KIND", "cpu*, cuda, mic"},
    {OPT_ROOT, "root", "RANK", "of reduce, ireduce and reduce_init; 0*"},
    {OPT_IN_PLACE, "in-place", NULL, "pass MPI_IN_PLACE"},
    {'m', "message-size", "MIN:MAX", "bytes, doubling; 8:64M*"},
    {OPT_SIZES, "sizes", "LIST", "bytes, such as 8,4096,32k,1MiB"},
    {OPT_COUNTS, "counts", "LIST", "the same in elements"},
    {'i', "iterations", "N", "timings of each variant at each size"},
    {'x', "warmup", "N", "untimed calls before them"},
    {OPT_TIME, "time", "SECONDS", "the budget for each size, without -i; 0.75*"},
    {OPT_BUFFERS, "buffers", "USE", "hot*, rotate (past the cache), fresh (rewritten)"},
    {OPT_MODE, "mode", "MODE", "latency* (one call), throughput (back to back)"},
    {OPT_FORMAT, "format", "FORMAT", "every size, as table, csv or json; by FILE's ending*"},
    {'o', "output", "FILE", "write the results there, and the table to stdout"},
    {OPT_SUMMARY, "summary", NULL, "print one screen, as without --format and -o"},
    {OPT_PROGRESS, "progress", NULL, "show progress on stderr even if it is no terminal"},
    {OPT_TUNE, "tune", NULL, "measure redop's choices, and write a tuning file to -o"},
    {OPT_CHECK_TUNING, "check-tuning", "FILE", "compare a tuning file with every forced choice"},
    {OPT_INFO, "info", NULL, "describe this build and its devices"},
    {OPT_VERSION, "version", NULL, "print the version"},
    {'h', "help", NULL, "print this text"},
};

/* What cannot be read until the whole command line has been seen. */
typedef struct {
    const char *op, *type, *sizes; /* the last two may be NULL */
    int sizes_key, root, format;
    bool tunes, summarises, names_output;
    int untunable_key; /* of an option that means nothing to the tuner, or 0 */
} deferred;

void print_option_help(void)
{
    for (size_t i = 0; i < LENGTH(flags); i++) {
        char letter[] = {'-', (char)flags[i].key, ',', '\0'}, usage[32];
        snprintf(usage, sizeof usage, "%s %s", flags[i].name, flags[i].value ? flags[i].value : "");
        printf("  %3s --%-21s %s\n", flags[i].key <= UCHAR_MAX ? letter : "", usage, flags[i].help);
    }
}

static const char *flag_name(int key)
{
    for (size_t i = 0; i < LENGTH(flags); i++)
        if (flags[i].key == key)
            return flags[i].name;
    return NULL;
}

static int find_name(const char *text, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (strcasecmp(text, names[i]) == 0)
            return i;
    return UNSET;
}

/* Reads optarg. After a failure it clears *ok, and its result is harmless. */
static int read_choice(int key, const char *const *names, bool *ok)
{
    int choice = find_name(optarg, names);
    if (choice != UNSET)
        return choice;
    char list[256] = "";
    for (int i = 0; names[i]; i++)
        add_to_list(list, sizeof list, names[i]);
    *ok = fail("unknown --%s %s: choose from %s", flag_name(key), optarg, list);
    return 0;
}

static bool read_collectives(options *chosen)
{
    const char *names[MAX_COLLECTIVES] = {0};
    for (size_t i = 0; collectives[i].name; i++)
        names[i] = collectives[i].name;
    char *list = strdup(optarg), *rest = list;
    bool ok = list || fail("out of memory");
    unsigned seen = 0;
    chosen->listed_count = 0;
    while (ok && (optarg = strsep(&rest, ","))) {
        optarg += strspn(optarg, " ");
        int index = read_choice(OPT_COLLECTIVE, names, &ok);
        if (!(seen >> index & 1))
            chosen->listed[chosen->listed_count++] = collectives[index];
        seen |= 1U << index;
    }
    free(list);
    return ok;
}

static long read_number(int key, long least, long most, bool *ok)
{
    char *end;
    errno = 0;
    long number = strtol(optarg, &end, 10);
    if (errno || end == optarg || *end || number < least || number > most)
        *ok = fail("--%s is \"%s\": give a whole number from %ld to %ld", flag_name(key), optarg,
                   least, most);
    return number;
}

static double read_seconds(bool *ok)
{
    char *end;
    double seconds = strtod(optarg, &end);
    if (*end || !(seconds > 0 && seconds <= 3600))
        *ok = fail("--time is \"%s\": give seconds, above 0 and up to 3600", optarg);
    return seconds;
}

/* A number, then perhaps k, M, G or T with B or iB. As in OSU, a k is always 1024. */
static bool read_size(const char *text, size_t length, size_t *size)
{
    const char *start = text + strspn(text, " ");
    char *rest;
    double value = strtod(start, &rest);
    bool decimal = isdigit((unsigned char)*start) && strcspn(start, "xX") >= (size_t)(rest - start);
    rest += strspn(rest, " ");
    static const char units[] = "kmgt";
    const char *unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;
    if (unit) {
        value = ldexp(value, 10 * (int)(unit - units + 1));
        rest += strncasecmp(rest + 1, "ib", 2) == 0 ? 2 : 1;
    }
    rest += *rest == 'b' || *rest == 'B';
    rest += strspn(rest, " ");
    if (!decimal || rest != text + length || value < 1 || value != floor(value))
        return fail("\"%.*s\" is no size: write a whole number above 0, such as 4096, 4k or 1MiB",
                    (int)length, text);
    if (value > 0x1p50)
        return fail("the size %.*s is beyond any machine's memory", (int)length, text);
    *size = (size_t)value;
    return true;
}

static bool add_size(options *chosen, size_t bytes)
{
    const operation *op = chosen->operation;
    if (bytes % op->size)
        return fail("%zu bytes is no whole number of elements: those of --op %s --type %s have %zu "
                    "bytes (--counts takes elements)",
                    bytes, op->op, op->type, op->size);
    size_t place = 0;
    while (place < chosen->size_count && chosen->sizes[place] < bytes)
        place++;
    if (place < chosen->size_count && chosen->sizes[place] == bytes)
        return true;
    if (chosen->size_count == MAX_SIZES)
        return fail("a run takes at most %d sizes", MAX_SIZES);
    memmove(&chosen->sizes[place + 1], &chosen->sizes[place],
            (chosen->size_count++ - place) * sizeof(size_t));
    chosen->sizes[place] = bytes;
    return true;
}

static bool read_size_list(options *chosen, const char *list, size_t unit)
{
    for (;; list++) {
        size_t length = strcspn(list, ","), size = 0;
        if (!read_size(list, length, &size) || !add_size(chosen, size * unit))
            return false;
        list += length;
        if (!*list)
            return true;
    }
}

/* MIN:MAX, MIN:, :MAX or MAX. */
static bool read_size_range(options *chosen, const char *range)
{
    size_t first = larger(DEFAULT_SMALLEST, chosen->operation->size), last = DEFAULT_LARGEST;
    const char *colon = strchr(range, ':'), *max = colon ? colon + 1 : range;
    bool has_min = colon && colon > range;
    if (has_min && !read_size(range, (size_t)(colon - range), &first))
        return false;
    if (colon && !*max)
        last = larger(last, first);
    else if (!read_size(max, strlen(max), &last))
        return false;
    if (!has_min)
        first = smaller(first, last);
    if (first > last)
        return fail("-m %s is reversed: give the smaller size first", range);
    for (size_t bytes = first; bytes <= last; bytes *= 2)
        if (!add_size(chosen, bytes))
            return false;
    return true;
}

static bool read_flag(int key, options *chosen, deferred *later)
{
    bool ok = true;
    switch (key) {
    case OPT_COLLECTIVE:
        ok = read_collectives(chosen);
        break;
    case OPT_OP:
        later->op = optarg;
        break;
    case OPT_TYPE:
        later->type = optarg;
        break;
    case OPT_VARIANTS:
        chosen->variants = optarg;
        break;
    case OPT_BASELINE:
        chosen->baseline = optarg;
        break;
    case OPT_OTHER_BUILD:
        chosen->other_build = optarg;
        break;
    case OPT_DEVICE:
        chosen->device = read_choice(key, device_names, &ok);
        break;
    case OPT_ROOT:
        later->root = (int)read_number(key, 0, INT_MAX, &ok);
        break;
    case OPT_IN_PLACE:
        chosen->in_place = true;
        break;
    case 'm':
    case OPT_SIZES:
    case OPT_COUNTS:
        if (later->sizes && later->sizes_key != key)
            return fail("give only one of -m, --sizes and --counts");
        later->sizes = optarg;
        later->sizes_key = key;
        break;
    case 'i':
        chosen->iterations = read_number(key, 1, MAX_ITERATIONS, &ok);
        break;
    case 'x':
        chosen->warmup = read_number(key, 0, MAX_ITERATIONS, &ok);
        break;
    case OPT_TIME:
        chosen->seconds = read_seconds(&ok);
        break;
    case OPT_BUFFERS:
        chosen->buffers = read_choice(key, buffer_names, &ok);
        break;
    case OPT_MODE:
        chosen->mode = read_choice(key, mode_names, &ok);
        break;
    case OPT_FORMAT:
        later->format = read_choice(key, format_names, &ok);
        break;
    case 'o':
        chosen->output = strcmp(optarg, "-") == 0 ? NULL : optarg;
        later->names_output = true;
        break;
    case OPT_SUMMARY:
        later->summarises = true;
        break;
    case OPT_PROGRESS:
        chosen->progress = true;
        break;
    case OPT_TUNE:
        later->tunes = true;
        break;
    case OPT_CHECK_TUNING:
        chosen->checked_tuning = optarg;
        break;
    case OPT_INFO:
        chosen->request = SHOW_INFO;
        break;
    case OPT_VERSION:
        chosen->request = SHOW_VERSION;
        break;
    default:
        chosen->request = SHOW_HELP;
    }
    return ok;
}

static bool refuse_flag(int key, const char *argument)
{
    if (key == ':')
        return fail("%s needs a value; see --help", argument);
    if (flag_name(optopt))
        return fail("--%s takes no value", flag_name(optopt));
    if (optopt)
        return fail("unknown option -%c; see --help", optopt);
    return fail("unknown option %s; see --help", argument);
}

static bool suits_tuner(int key)
{
    return key == OPT_TUNE || key == OPT_CHECK_TUNING || key == OPT_COLLECTIVE || key == 'm' ||
           key == OPT_SIZES || key == OPT_COUNTS || key == OPT_TIME || key == OPT_BUFFERS ||
           key == 'o';
}

static bool read_flags(int argc, char **argv, options *chosen, deferred *later)
{
    struct option table[LENGTH(flags) + 1] = {{0}};
    for (size_t i = 0; i < LENGTH(flags); i++)
        table[i] = (struct option){flags[i].name, flags[i].value != NULL, NULL, flags[i].key};
    for (int key; (key = getopt_long(argc, argv, "+:m:i:x:o:h", table, NULL)) != -1;) {
        if (key == '?' || key == ':')
            return refuse_flag(key, argv[optind - 1]);
        if (!read_flag(key, chosen, later))
            return false;
        if (!suits_tuner(key))
            later->untunable_key = key;
    }
    return optind == argc || fail("unexpected argument \"%s\"; see --help", argv[optind]);
}

static bool settle_collective(const options *chosen, const deferred *later, collective *call)
{
    if (!is_elementwise(chosen->operation) &&
        (call->kind != ALLREDUCE || call->form != BLOCKING || chosen->in_place))
        return fail("--op %s is an allreduce that blocks: leave out --collective and --in-place",
                    later->op);
    if (later->root != UNSET && call->kind != REDUCE)
        return fail("%s has no --root", call->name);
    call->root = later->root == UNSET ? 0 : later->root;
    if (chosen->in_place && call->kind == REDUCE_LOCAL)
        return fail("reduce_local has no --in-place");
    if (call->form == PERSISTENT && chosen->buffers == ROTATE)
        return fail("a request of %s keeps its buffers, so they cannot rotate: use hot or fresh",
                    call->name);
    if (chosen->mode == THROUGHPUT && chosen->buffers == FRESH)
        return fail("--mode throughput leaves no pause for --buffers fresh: use hot or rotate");
    return true;
}

static bool settle_collectives(options *chosen, const deferred *later)
{
    if (chosen->listed_count == 0) {
        bool is_ordinary = is_elementwise(chosen->operation);
        bool has_one_run = chosen->output && chosen->format == JSON;
        if (is_ordinary)
            chosen->listed[chosen->listed_count++] = collectives[REDUCE];
        if (!is_ordinary || (chosen->shown == SUMMARY && later->root == UNSET && !has_one_run))
            chosen->listed[chosen->listed_count++] = collectives[ALLREDUCE];
    }
    if (chosen->listed_count > 1 && chosen->format == JSON)
        return fail("a JSON file holds one collective: name one, or use CSV");
    for (size_t i = 0; i < chosen->listed_count; i++)
        if (!settle_collective(chosen, later, &chosen->listed[i]))
            return false;
    chosen->collective = chosen->listed[0];
    return true;
}

static bool settle_format(options *chosen, const deferred *later)
{
    int format = later->format;
    if (later->summarises && format != UNSET && !chosen->output)
        return fail("--summary and --format both want the standard output: give -o FILE");
    bool summarises = later->summarises || (format == UNSET && !later->names_output);
    const char *ending = chosen->output ? strrchr(chosen->output, '.') : NULL;
    if (format == UNSET && ending)
        format = find_name(ending + 1, format_names);
    chosen->format = format == UNSET ? TABLE : format;
    chosen->shown = summarises ? SUMMARY : chosen->output ? TABLE : chosen->format;
#ifndef HAVE_JANSSON
    if (chosen->format == JSON)
        return fail("this build writes no JSON: use --format csv, or rebuild with Jansson");
#endif
    return true;
}

static bool settle_tuner(options *chosen, const deferred *later)
{
    const char *name = flag_name(later->tunes ? OPT_TUNE : OPT_CHECK_TUNING);
    chosen->request = TUNE;
    chosen->default_collective = chosen->listed_count == 0;
    if (chosen->listed_count > 1)
        return fail("--%s takes one collective, or else all", name);
    if (later->untunable_key)
        return fail("--%s does not go with --%s", flag_name(later->untunable_key), name);
    if (chosen->checked_tuning && (later->tunes || chosen->output))
        return fail("--check-tuning writes no file: leave out --tune and -o");
    if (chosen->checked_tuning && !*chosen->checked_tuning)
        return fail("--check-tuning needs a file's name");
    if (chosen->buffers == ROTATE)
        return fail("--%s takes --buffers hot or fresh", name);
    if (!chosen->default_collective &&
        (chosen->listed[0].form != BLOCKING || chosen->listed[0].kind == REDUCE_LOCAL))
        return fail("--%s times blocking calls between ranks, which %s is not", name,
                    chosen->listed[0].name);
    return true;
}

bool parse_options(int argc, char **argv, options *chosen)
{
    *chosen = (options){.warmup = UNSET, .seconds = 0.75};
    deferred later = {.op = "sum", .root = UNSET, .format = UNSET};
    if (!read_flags(argc, argv, chosen, &later))
        return false;
    if (chosen->request != RUN)
        return true;
    if ((later.tunes || chosen->checked_tuning) && !settle_tuner(chosen, &later))
        return false;
    chosen->operation = find_operation(later.op, later.type);
    if (!chosen->operation || (chosen->request == RUN && !settle_format(chosen, &later)) ||
        !settle_collectives(chosen, &later))
        return false;
    chosen->default_sizes = !later.sizes;
    if (!later.sizes)
        return read_size_range(chosen, ":");
    if (later.sizes_key == 'm')
        return read_size_range(chosen, later.sizes);
    return read_size_list(chosen, later.sizes,
                          later.sizes_key == OPT_COUNTS ? chosen->operation->size : 1);
}

/* MPICH 4.0 and 4.1 read from the address MPI_IN_PLACE, in their algorithm for long vectors. */
static bool would_crash_mpich(const options *chosen)
{
    char mpi[32];
    name_mpi(mpi, sizeof mpi);
    return (strstr(mpi, "MPICH Version: 4.0") || strstr(mpi, "MPICH Version: 4.1")) &&
           chosen->in_place && chosen->collective.root != 0 &&
           chosen->sizes[chosen->size_count - 1] > 2048;
}

bool fit_options_to_world(options *chosen)
{
    if (chosen->collective.root >= world_size)
        return fail("--root %d is out of range: the ranks are 0 to %d", chosen->collective.root,
                    world_size - 1);
    if (would_crash_mpich(chosen))
        return fail("this MPICH crashes in MPI_Reduce in place above 2 KiB unless the root is 0: "
                    "use --root 0, or a newer MPICH");
    bool tunes = chosen->request == TUNE;
    while (tunes && chosen->default_sizes && chosen->sizes[chosen->size_count - 1] > LARGEST_TUNED)
        chosen->size_count--;
    /* In a scatter each rank sends a block for every rank, and the default's limit is on the whole.
     */
    while (!tunes && chosen->default_sizes && chosen->size_count > 1 &&
           input_count(&chosen->collective, chosen->sizes[chosen->size_count - 1]) >
               DEFAULT_LARGEST)
        chosen->size_count--;
    return true;
}
