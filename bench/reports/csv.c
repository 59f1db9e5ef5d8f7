/* One header line, then a line for each size and variant. Each line describes its whole run, so
 * lines from many runs can share a sheet. */
#include "fields.h"

#include <math.h>
#include <string.h>

static void put_text(FILE *file, const char *text)
{
    bool formula = *text && strchr("=+-@\t\r", *text);
    bool quoted = text[strcspn(text, ",;\"\r\n")];
    fputs(quoted ? "\"" : "", file);
    fputs(formula ? "'" : "", file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputs(quoted ? "\"" : "", file);
}

static void put_names(FILE *file, field_list list)
{
    for (const field *f = list.fields; f->name; f++)
        fprintf(file, ",%s", f->name);
}

static void put_values(FILE *file, field_list list)
{
    for (const field *f = list.fields; f->name; f++) {
        fputc(',', file);
        if (f->kind == TEXT)
            put_text(file, f->text);
        else if (f->kind == FLAG)
            fputs(f->number != 0 ? "true" : "false", file);
        else if (isfinite(f->number))
            fprintf(file, f->kind == WHOLE ? "%.0f" : "%.6g", f->number);
    }
}

static void begin(const report *run, FILE *file)
{
    static const size_results blank;
    if (!run->is_first)
        return;
    fputs("format_version", file);
    put_names(file, row_fields(run, &blank, 0));
    put_names(file, run_fields(run));
    put_names(file, later_row_fields(run, &blank, 0));
    fputc('\n', file);
}

static void add_size(const report *run, FILE *file)
{
    const size_results *size = &run->sizes[run->finished - 1];
    for (size_t member = 0; member < run->all->count; member++) {
        fprintf(file, "%d", FORMAT_VERSION);
        put_values(file, row_fields(run, size, member));
        put_values(file, run_fields(run));
        put_values(file, later_row_fields(run, size, member));
        fputc('\n', file);
    }
}

const writer csv_writer = {begin, add_size, NULL};
