/* Reads the text of a tuning file. */
#ifndef RDP_RULE_TEXT_H
#define RDP_RULE_TEXT_H

#include "coll/plan/rules.h"

typedef struct rdp_text_fault {
    int line;
    char cause[768];
} rdp_text_fault;

/* No text of this length has more rules. */
static inline size_t rdp_most_rules(size_t length)
{
    return length / (sizeof "any 1 1 1 node=x" - 1) + 1;
}

/* Fills rules->each, which has room for the most. The text ends with a NUL beyond its length, and
 * is overwritten. The rules do not point into it. */
bool rdp_rules_parse(char *text, size_t length, rdp_rules *rules, rdp_text_fault *fault);

#endif
