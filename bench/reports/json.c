/* One document. A file gets all of it again after each size, so it parses whenever the run ends. A
 * pipe gets it once. */
#include "doubts.h"
#include "fields.h"
#include "support/failure.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A name from a driver or the MPI need not be UTF-8. */
static json_t *make_text(const char *text)
{
    json_t *value = json_string(text);
    char *ascii = value ? NULL : strdup(text);
    if (!ascii)
        return value;
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

static json_t *make_value(const field *f)
{
    if (f->kind == TEXT)
        return make_text(f->text);
    if (f->kind == FLAG)
        return json_boolean(f->number != 0);
    if (!isfinite(f->number))
        return json_null();
    return f->kind == WHOLE ? json_integer((json_int_t)f->number) : json_real(f->number);
}

static json_t *with_fields(json_t *object, field_list list)
{
    for (const field *f = list.fields; f->name; f++)
        if (json_object_set_new(object, f->name, make_value(f)) != 0)
            fail("out of memory");
    return object;
}

static json_t *make_object(field_list list)
{
    return with_fields(json_object(), list);
}

static void append(json_t *array, json_t *object)
{
    if (json_array_append_new(array, object) != 0)
        fail("out of memory");
}

static void put_document(const report *run, FILE *file)
{
    json_t *rows = json_array(), *means = json_array();
    for (const size_results *size = run->sizes; size < run->sizes + run->finished; size++)
        for (size_t member = 0; member < run->all->count; member++)
            append(rows, with_fields(make_object(row_fields(run, size, member)),
                                     later_row_fields(run, size, member)));
    for (size_t member = 0; run->finished && member < run->all->count; member++)
        append(means, make_object(summary_fields(run, member)));
    doubt_text causes = describe_doubts(doubts_of(run, run->sizes, run->finished));
    json_t *document =
        json_pack("{si sb ss so so so}", "format_version", FORMAT_VERSION, "complete",
                  run->finished == run->chosen->size_count, "unreliable", causes.text, "run",
                  make_object(run_fields(run)), "rows", rows, "geometric_means", means);
    char *text = json_dumps(document, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    if (text)
        fprintf(file, "%s\n", text);
    else
        fail("out of memory");
    free(text);
    json_decref(document);
}

static bool is_rewritable(FILE *file)
{
    struct stat status;
    return file != stdout && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
}

/* The document only grows, so each one covers the last. */
static void update(const report *run, FILE *file)
{
    if (is_rewritable(file)) {
        rewind(file);
        put_document(run, file);
    }
}

static void end(const report *run, FILE *file)
{
    if (!is_rewritable(file))
        put_document(run, file);
}

const writer json_writer = {update, update, end};
