#include "coll/plan/rule_text.h"
#include "coll/plan/plan.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADING "redop-tuning"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { LEAST_CHUNK = 4 << 10, MOST_CHUNK = 128 << 10, LEAST_SEGMENT = 16 << 10 };

__attribute__((format(printf, 2, 3))) static bool refuse(rdp_text_fault *fault, const char *format,
                                                         ...)
{
    size_t used = strlen(fault->cause);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->cause + used, sizeof fault->cause - used, format, arguments);
    va_end(arguments);
    return false;
}

/* Empty at the end of the line. */
static char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, " \t"), *end = word + strcspn(word, " \t");
    *rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

/* Returns where the number ends, or NULL if there is none. */
static const char *read_number(const char *text, bool is_size, uint64_t *number)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 18)
        return NULL;
    *number = strtoull(text, NULL, 10);
    text += digits;
    static const char units[] = "kmg";
    const char *unit = is_size && *text ? strchr(units, *text) : NULL;
    if (unit) {
        int shift = 10 * (int)(unit - units + 1);
        if (*number > UINT64_MAX >> shift)
            return NULL;
        *number <<= shift;
        text += strncmp(text + 1, "ib", 2) == 0 ? 2 : 1;
    }
    return text + (is_size && *text == 'b');
}

static bool read_range(const char *word, const char *column, bool is_size, rdp_range *range,
                       rdp_text_fault *fault)
{
    *range = (rdp_range){0, UINT64_MAX};
    if (strcmp(word, "any") == 0)
        return true;
    const char *end = read_number(word, is_size, &range->least);
    if (end && *end == '-')
        end = end[1] ? read_number(end + 1, is_size, &range->most) : end + 1;
    else
        range->most = range->least;
    if (!end || *end)
        return refuse(fault, "the column of %s has \"%.40s\": write any, or such as %s", column,
                      word, is_size ? "4096, 4k-1M or 1M-" : "8, 2-8 or 8-");
    return range->least <= range->most ||
           refuse(fault, "the range of %s \"%.40s\" is reversed", column, word);
}

static bool read_collective(const char *word, unsigned *collectives, rdp_text_fault *fault)
{
    static const struct {
        const char *name;
        unsigned collectives;
    } names[] = {
        {"reduce", 1 << RDP_REDUCE},
        {"allreduce", 1 << RDP_ALLREDUCE},
        {"scatter", 1 << RDP_REDUCE_SCATTER_BLOCK | 1 << RDP_REDUCE_SCATTER},
        {"scan", 1 << RDP_SCAN | 1 << RDP_EXSCAN},
        {"any", (1 << RDP_COLLECTIVE_COUNT) - 1},
    };
    for (size_t i = 0; i < LENGTH(names); i++) {
        *collectives = names[i].collectives;
        if (strcmp(word, names[i].name) == 0)
            return true;
    }
    return refuse(fault, "the collective is \"%.40s\": use reduce, allreduce, scatter, scan, any",
                  word);
}

/* redop-bench takes its candidates from this refusal's list. */
static bool read_method(const char *key, const char *value, bool by_messages,
                        rdp_preferred_algorithm *method, rdp_text_fault *fault)
{
    rdp_preferred_algorithm methods[RDP_MAX_METHODS];
    int count = rdp_list_methods(by_messages, methods);
    refuse(fault, "%s is \"%.40s\": use ", key, value);
    for (int i = 0; i < count; i++) {
        char name[48];
        if (methods[i].radix)
            snprintf(name, sizeof name, "%s:%d", methods[i].name, methods[i].radix);
        else
            snprintf(name, sizeof name, "%s", methods[i].name);
        if (strcmp(value, name) == 0) {
            *method = methods[i];
            fault->cause[0] = '\0';
            return true;
        }
        refuse(fault, "%s%s", i ? ", " : "", name);
    }
    return false;
}

static bool read_bytes(const char *key, const char *value, size_t least, size_t most, size_t *bytes,
                       rdp_text_fault *fault)
{
    uint64_t number = 0;
    const char *end = read_number(value, true, &number);
    *bytes = number;
    return (end && !*end && least <= number && number <= most) ||
           refuse(fault, "%s is \"%.40s\": use a size from %zuk to %zuk", key, value, least >> 10,
                  most >> 10);
}

/* Counted from 1; 0 if the word is none of the names, which end with NULL. */
static int position_of(const char *word, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(word, names[i]) == 0)
            return i + 1;
    return 0;
}

static bool read_choice(char *key, unsigned *seen, rdp_preferences *choices, rdp_text_fault *fault)
{
    enum { NODE = 1, NETWORK, CHUNK, SEGMENT, MAPPABLE, KERNEL_COPIES };
    static const char *const keys[] = {"node",     "network",       "chunk", "segment",
                                       "mappable", "kernel-copies", NULL};
    static const char *const ways[] = {"in-place", "lent", "copied", NULL};
    static const char *const answers[] = {"yes", "no", NULL};
    char *value = strchr(key, '=');
    if (!value)
        return refuse(fault, "\"%.40s\" is no choice: write such as node=tree, with no spaces",
                      key);
    *value++ = '\0';
    int which = position_of(key, keys);
    if (*seen >> which & 1)
        return refuse(fault, "%s is given twice", key);
    *seen |= 1u << which;
    switch (which) {
    case NODE:
        return read_method(key, value, false, &choices->node, fault);
    case NETWORK:
        return read_method(key, value, true, &choices->network, fault);
    case CHUNK:
        return read_bytes(key, value, LEAST_CHUNK, MOST_CHUNK, &choices->chunk_bytes, fault);
    case SEGMENT:
        return read_bytes(key, value, LEAST_SEGMENT, RDP_NETWORK_SEGMENT_BYTES,
                          &choices->segment_bytes, fault);
    case MAPPABLE:
        choices->mappable = (rdp_mappable)position_of(value, ways);
        return choices->mappable ||
               refuse(fault, "%s is \"%.40s\": use in-place, lent, copied", key, value);
    case KERNEL_COPIES:
        choices->pulling = (rdp_pulling)position_of(value, answers);
        return choices->pulling || refuse(fault, "%s is \"%.40s\": use yes, no", key, value);
    default:
        return refuse(fault,
                      "a choice is named \"%.40s\": use node, network, chunk, segment, mappable, "
                      "kernel-copies",
                      key);
    }
}

static bool read_rule(const char *first, char *rest, rdp_rules *rules, rdp_text_fault *fault)
{
    rdp_rule rule = {.line = fault->line};
    if (!read_collective(first, &rule.collectives, fault) ||
        !read_range(next_word(&rest), "ranks", false, &rule.ranks, fault) ||
        !read_range(next_word(&rest), "nodes", false, &rule.nodes, fault) ||
        !read_range(next_word(&rest), "bytes", true, &rule.bytes, fault))
        return false;
    unsigned seen = 0;
    for (char *word = next_word(&rest); *word; word = next_word(&rest))
        if (!read_choice(word, &seen, &rule.choices, fault))
            return false;
    if (!seen)
        return refuse(fault, "the rule makes no choice: add such as node=tree");
    rules->each[rules->count++] = rule;
    return true;
}

static bool read_heading(char *rest, rdp_text_fault *fault)
{
    const char *format = next_word(&rest), *extra = next_word(&rest);
    if (strcmp(format, "1") != 0)
        return refuse(fault,
                      "the format is \"%.40s\", and this redop reads 1: run redop-bench --tune "
                      "again",
                      format);
    return !*extra || refuse(fault, "\"%.40s\" follows the heading: start a new line", extra);
}

/* Drops the comment and the capitals, whatever the locale. */
static bool simplify(char *line, rdp_text_fault *fault)
{
    line[strcspn(line, "#")] = '\0';
    for (char *at = line; *at; at++) {
        unsigned char letter = (unsigned char)*at;
        if (letter > '~' || (letter < ' ' && letter != '\t'))
            return refuse(
                fault, "character %td is not plain ASCII: retype any long dash or no-break space",
                at - line + 1);
        if (letter >= 'A' && letter <= 'Z')
            *at = (char)(letter - 'A' + 'a');
    }
    return true;
}

bool rdp_rules_parse(char *text, size_t length, rdp_rules *rules, rdp_text_fault *fault)
{
    *fault = (rdp_text_fault){.line = 1};
    rules->count = 0;
    if (strlen(text) < length)
        return refuse(fault, "the file has NUL bytes, as UTF-16 does: save it as UTF-8 text");
    bool has_heading = false;
    for (char *next = text; *next; fault->line++) {
        char *rest = next, *end = next + strcspn(next, "\r\n");
        next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        /* Files may be joined end to end, so the mark and the heading may come again. */
        if (strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            rest += strlen(BYTE_ORDER_MARK);
        if (!simplify(rest, fault))
            return false;
        const char *first = next_word(&rest);
        if (!*first)
            continue;
        bool is_heading = strcmp(first, HEADING) == 0;
        if (!is_heading && !has_heading)
            break;
        if (!(is_heading ? read_heading(rest, fault) : read_rule(first, rest, rules, fault)))
            return false;
        has_heading = true;
    }
    rdp_rules_digest(rules);
    return has_heading || refuse(fault, "a tuning file starts with \"" HEADING " 1\"");
}
