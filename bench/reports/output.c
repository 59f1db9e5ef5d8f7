#include "output.h"
#include "support/failure.h"
#include "support/util.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

typedef struct {
    const writer *writer;
    FILE *file;
    const char *name;
} output;

static output outputs[2];
static size_t output_count;

/* So that a shell reads it back as one word. */
static void put_quoted(FILE *file, const char *word)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (ftell(file) > 0)
        fputc(' ', file);
    if (*word && !word[strspn(word, harmless)]) {
        fputs(word, file);
        return;
    }
    fputc('\'', file);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", file);
        else
            fputc((unsigned char)*word < ' ' ? '?' : *word, file);
    fputc('\'', file);
}

/* The variables that change what is being measured. */
static bool is_setting(const char *entry)
{
    static const char *const prefixes[] = {
        "REDOP_",   "LD_PRELOAD=",        "OMPI_MCA_coll", "OMPI_MCA_btl=",  "OMPI_MCA_pml=",
        "UCX_TLS=", "MPIR_CVAR_NOLOCAL=", "I_MPI_ADJUST_", "I_MPI_FABRICS=", "I_MPI_SHM"};
    for (size_t i = 0; i < LENGTH(prefixes); i++)
        if (strncmp(entry, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* A file's name need not be UTF-8, and one stray byte would stop pandas from reading a CSV file. */
static void replace_stray_bytes(char *text, size_t length)
{
    /* Not iconv: an MPI's include folder may hold libiconv's header, which needs its library. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!utf8)
        return;
    locale_t before = uselocale(utf8);
    for (size_t at = 0; at < length;) {
        wchar_t decoded = 0;
        size_t used = mbrtowc(&decoded, text + at, length - at, &(mbstate_t){0});
        if (used == 0 || used > length - at || decoded > 0x10ffff)
            text[at++] = '?';
        else
            at += used;
    }
    uselocale(before);
    freelocale(utf8);
}

static char *join(char **words, bool (*wanted)(const char *))
{
    char *text = NULL;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    if (!file)
        return NULL;
    for (; *words; words++)
        if (!wanted || wanted(*words))
            put_quoted(file, *words);
    fclose(file);
    replace_stray_bytes(text, length);
    return text;
}

static bool cannot_write(const char *name)
{
    return fail("cannot write %s: %s", name, strerror(errno));
}

typedef enum { BEGIN, ADD_SIZE, END } stage;

static bool write_stage(const report *run, stage now)
{
    bool written = true;
    for (const output *out = outputs; out < outputs + output_count; out++) {
        void (*write)(const report *, FILE *) = now == BEGIN      ? out->writer->begin
                                                : now == ADD_SIZE ? out->writer->add_size
                                                                  : out->writer->end;
        if (write)
            write(run, out->file);
        if (fflush(out->file) != 0 || ferror(out->file))
            written = cannot_write(out->name);
        if (!written && now == BEGIN)
            break;
    }
    return written;
}

static bool open_outputs(const options *chosen)
{
    static const writer *const writers[] = {
        [TABLE] = &table_writer,
        [CSV] = &csv_writer,
        [SUMMARY] = &summary_writer,
#ifdef HAVE_JANSSON
        [JSON] = &json_writer,
#endif
    };
    /* Large enough that a stage leaves in one write, which a signal does not cut short. */
    static char buffers[2][1 << 20];
    if (chosen->output) {
        FILE *file = fopen(chosen->output, "w");
        if (!file)
            return cannot_write(chosen->output);
        outputs[output_count++] = (output){writers[chosen->format], file, chosen->output};
    }
    outputs[output_count++] = (output){writers[chosen->shown], stdout, "the standard output"};
    for (size_t i = 0; i < output_count; i++)
        setvbuf(outputs[i].file, buffers[i], _IOFBF, sizeof buffers[i]);
    return true;
}

static void warn_of_placement(const machine *here)
{
    if (here->oversubscribed)
        fputs("redop-bench: warning: ranks outnumber cores, so the times measure the scheduler\n",
              stderr);
    if (here->unbound)
        fputs("redop-bench: warning: ranks are unbound, so the times will vary; use "
              "mpirun --bind-to core or srun --cpu-bind=cores\n",
              stderr);
}

bool begin_report(report *run, char **argv)
{
    time_t moment = time(NULL);
    strftime(run->started, sizeof run->started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&moment));
    run->command = join(argv, NULL);
    run->settings = join(environ, is_setting);
    run->other_build = join((char *[]){(char *)run->chosen->other_build, NULL}, NULL);
    if (!run->command || !run->settings || !run->other_build)
        return fail("out of memory");
    if (!succeeded(redop_get_isa(&run->isa)) ||
        !succeeded(redop_get_trampoline(&run->trampoline)) ||
        (run->is_first && !open_outputs(run->chosen)) || !write_stage(run, BEGIN))
        return false;
    if (run->is_first && run->chosen->shown != SUMMARY)
        warn_of_placement(run->here);
    return true;
}

void report_size(const report *run)
{
    write_stage(run, ADD_SIZE);
}

void end_report(report *run)
{
    write_stage(run, END);
    if (run->is_last && output_count == 2 && fclose(outputs[0].file) != 0)
        cannot_write(outputs[0].name);
    free((void *)run->command);
    free((void *)run->settings);
    free((void *)run->other_build);
}
