#include "devices/cuda/source.h"
#include "core/error.h"
#include "devices/cuda/configured.h"
#include "devices/cuda/job.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Two groups of this size fit in a thread's registers. */
    MAX_GROUP_BYTES = 256,
    /* Beyond this a compile takes long, only to give too large a stack. */
    MAX_VALUE_BYTES = 4096,
};

size_t rdp_cuda_group(const redop_kernel *kernel, size_t element_size)
{
    size_t group = 1;
    while (group * element_size % RDP_CUDA_WORD != 0)
        group *= 2;
    bool copied_anyway = group == 1 && kernel->form == REDOP_FORM_VALUE_;
    return copied_anyway || group * element_size <= MAX_GROUP_BYTES ? group : 0;
}

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool starts_number(const char *at)
{
    return isdigit((unsigned char)at[at[0] == '.']);
}

/* The length of the literal, number, word or other character at the start of text. */
static size_t token_length(const char *text)
{
    size_t n = 1;
    if (*text == '"' || *text == '\'') {
        while (text[n] && text[n] != *text)
            n += text[n] == '\\' && text[n + 1] ? 2 : 1;
        return text[n] ? n + 1 : n;
    }
    if (starts_number(text)) {
        while (is_word(text[n]) || text[n] == '.' || text[n] == '\'' ||
               ((text[n] == '+' || text[n] == '-') && strchr("eEpP", text[n - 1])))
            n++;
        return n;
    }
    while (is_word(*text) && is_word(text[n]))
        n++;
    return n;
}

static bool is_token(const char *token, size_t length, const char *word)
{
    return length == strlen(word) && strncmp(token, word, length) == 0;
}

static bool is_long_double_literal(const char *token, size_t length)
{
    if (!starts_number(token) || tolower((unsigned char)token[length - 1]) != 'l')
        return false;
    bool hexadecimal = tolower((unsigned char)token[1]) == 'x';
    return strcspn(token, hexadecimal ? "pP" : ".eE") < length;
}

/* NVRTC gives long double the host's size and a double's arithmetic. */
static bool uses_long_double(const char *text)
{
    bool after_long = false, after_double = false;
    for (size_t length; *text; text += length) {
        length = token_length(text);
        if (!is_word(*text) && !isspace((unsigned char)*text))
            after_long = after_double = false;
        after_long |= is_token(text, length, "long");
        after_double |= is_token(text, length, "double");
        if ((after_long && after_double) || is_long_double_literal(text, length))
            return true;
    }
    return false;
}

/* The macro made one line of the text, and the compiler's log quotes a line for each error. */
static void write_in_lines(FILE *file, const redop_kernel *kernel)
{
    size_t length;
    for (const char *text = kernel->text; *text; text += length) {
        length = token_length(text);
        /* A run is one element here. Unrolling its loops would only slow the compiler, by much. */
        if (kernel->form == REDOP_FORM_RUN_ && is_token(text, length, "for"))
            fputs("\n#pragma unroll 1\n", file);
        fwrite(text, 1, length, file);
        if (*text == ';' || *text == '{')
            fputc('\n', file);
    }
}

static bool mentions(const char *text, const char *word)
{
    for (size_t length; *text; text += length) {
        length = token_length(text);
        if (is_token(text, length, word))
            return true;
    }
    return false;
}

/* CUDA's functions keep a float a float, so those that the text names are hidden behind C's. */
static void write_math_in_double(FILE *file, const char *text)
{
    static const char *const functions[] = {
        "acos",   "acosh",    "asin",      "asinh",     "atan", "atan2",     "atanh",  "cbrt",
        "ceil",   "copysign", "cos",       "cosh",      "erf",  "erfc",      "exp",    "exp2",
        "expm1",  "fabs",     "fdim",      "floor",     "fma",  "fmax",      "fmin",   "fmod",
        "frexp",  "hypot",    "ldexp",     "lgamma",    "log",  "log10",     "log1p",  "log2",
        "logb",   "modf",     "nearbyint", "nextafter", "pow",  "remainder", "remquo", "rint",
        "round",  "scalbln",  "scalbn",    "sin",       "sinh", "sqrt",      "tan",    "tanh",
        "tgamma", "trunc"};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (mentions(text, functions[i]))
            fprintf(file, "RDP_IN_DOUBLE(%s)\n", functions[i]);
}

static void write_source(FILE *file, const redop_kernel *kernel, size_t element_size)
{
    fputs(RDP_CUDA_JOB_TEXT RDP_CUDA_PRELUDE_TEXT, file);
    fputs("namespace rdp_c {\n", file);
    if (kernel->math_in_double)
        write_math_in_double(file, kernel->text);
    /* In a namespace, the text's own min or float3 hides CUDA's. */
    fprintf(file, "namespace rdp_own {\n#line 1 \"%s\"\n", kernel->name);
    write_in_lines(file, kernel);
    fprintf(file,
            "\n}}\n"
            "namespace rdp_text = rdp_c::rdp_own;\n"
            "#define RDP_NAMED(part) %s_##part\n"
            "#define RDP_ENTRY " RDP_CUDA_ENTRY_PREFIX "%s\n"
            "#define RDP_BY_VALUE %d\n"
            "#define RDP_BY_RUN %d\n"
            "#define RDP_ELEM_SIZE %zuUL\n"
            "#define RDP_ELEM_ALIGN %zuUL\n"
            "#define RDP_STATE_SIZE %zuUL\n"
            "#define RDP_SIZE %zuUL\n"
            "#define RDP_GROUP %zu\n"
            "#line 1 \"redop/fold.cuh\"\n",
            kernel->name, kernel->name, kernel->form == REDOP_FORM_VALUE_,
            kernel->form == REDOP_FORM_RUN_, kernel->element_size, kernel->element_alignment,
            kernel->state_size, element_size, rdp_cuda_group(kernel, element_size));
    fputs(RDP_CUDA_FOLD_TEXT, file);
}

int rdp_cuda_source(const redop_kernel *kernel, size_t element_size, char **source)
{
    if (!kernel->text)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "kernel %s has no text for a GPU, and runs on the CPU only: use "
                        "redop_set_staging for device memory",
                        kernel->name);
    if (uses_long_double(kernel->text))
        return RDP_FAIL(REDOP_ERR_COMPILE,
                        "kernel %s uses long double, which a GPU would silently treat as double: "
                        "use double, or keep the op on the CPU",
                        kernel->name);
    if (kernel->form == REDOP_FORM_VALUE_ && element_size > MAX_VALUE_BYTES)
        return RDP_FAIL(REDOP_ERR_LIMIT,
                        "kernel %s takes elements of %zu bytes by value, and the limit on CUDA is "
                        "%d: use REDOP_KERNEL_PTR",
                        kernel->name, element_size, MAX_VALUE_BYTES);
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (file) {
        write_source(file, kernel, element_size);
        bool complete = !ferror(file);
        if (fclose(file) == 0 && complete && text) {
            *source = text;
            return REDOP_SUCCESS;
        }
    }
    free(text);
    return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for the source of kernel %s", kernel->name);
}
