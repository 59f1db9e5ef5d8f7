#ifndef BENCH_UTIL_H
#define BENCH_UTIL_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* SplitMix64's finaliser: well-mixed bits from a counter. */
static inline uint64_t scramble(uint64_t counter)
{
    uint64_t bits = (counter + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Adds a name to a list separated by commas, as far as there is room. */
static inline void add_to_list(char *list, size_t room, const char *name)
{
    size_t used = strlen(list);
    snprintf(list + used, room - used, "%s%s", used ? ", " : "", name);
}

typedef struct {
    char text[32];
} size_text;

/* In the largest binary unit that divides it. */
static inline size_text describe_size(size_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes && bytes % 1024 == 0 && unit + 1 < LENGTH(units); unit++)
        bytes /= 1024;
    size_text size;
    snprintf(size.text, sizeof size.text, "%zu %s", bytes, units[unit]);
    return size;
}

#endif
