#include "coll/plan/rules.h"

#define PRIME INT64_C(2147483647)

static bool holds(rdp_range range, uint64_t value)
{
    return range.least <= value && value <= range.most;
}

static void fill_in(rdp_preferences *choices, const rdp_preferences *from)
{
    if (!choices->node.name)
        choices->node = from->node;
    if (!choices->network.name)
        choices->network = from->network;
    if (!choices->chunk_bytes)
        choices->chunk_bytes = from->chunk_bytes;
    if (!choices->segment_bytes)
        choices->segment_bytes = from->segment_bytes;
    if (!choices->mappable)
        choices->mappable = from->mappable;
    if (!choices->pulling)
        choices->pulling = from->pulling;
}

rdp_preferences rdp_rules_apply(const rdp_rules *rules, const rdp_shape *shape, int ranks,
                                int nodes)
{
    rdp_preferences choices = {0};
    uint64_t bytes = rdp_input_count(shape, ranks) * shape->size;
    for (int i = 0; rules && i < rules->count; i++) {
        const rdp_rule *rule = &rules->each[i];
        if ((rule->collectives >> shape->collective & 1) && holds(rule->bytes, bytes) &&
            holds(rule->ranks, (uint64_t)ranks) && holds(rule->nodes, (uint64_t)nodes))
            fill_in(&choices, &rule->choices);
    }
    return choices;
}

static uint64_t mix_range(uint64_t hash, rdp_range range)
{
    return rdp_mix(rdp_mix(hash, range.least), range.most);
}

static uint64_t mix_method(uint64_t hash, rdp_preferred_algorithm method)
{
    for (const char *letter = method.name; letter && *letter; letter++)
        hash = rdp_mix(hash, (uint64_t)*letter);
    return rdp_mix(hash, (uint64_t)method.radix);
}

static int64_t hash_of(const rdp_rule *rule, int number)
{
    const rdp_preferences *choices = &rule->choices;
    uint64_t hash = rdp_mix(rdp_mix(0, (uint64_t)number), rule->collectives);
    hash = mix_range(mix_range(mix_range(hash, rule->ranks), rule->nodes), rule->bytes);
    hash = mix_method(mix_method(hash, choices->node), choices->network);
    hash = rdp_mix(rdp_mix(hash, choices->chunk_bytes), choices->segment_bytes);
    return (int64_t)(rdp_mix(rdp_mix(hash, choices->mappable), choices->pulling) % PRIME);
}

/* The sum of the rules' hashes, and their sum weighted by the rules' numbers. If one rule changes,
 * the second sum moves by its number times what the first does. */
void rdp_rules_digest(rdp_rules *rules)
{
    int64_t plain = 0, weighted = 0;
    for (int number = 1; number <= rules->count; number++) {
        int64_t hash = hash_of(&rules->each[number - 1], number);
        plain = (plain + hash) % PRIME;
        weighted = (weighted + number * hash) % PRIME;
    }
    rules->digest[0] = (int32_t)plain;
    rules->digest[1] = (int32_t)weighted;
}

int rdp_rules_differing_line(const rdp_rules *rules, const int32_t other_digest[2])
{
    int64_t plain = (int64_t)rules->digest[0] - other_digest[0];
    int64_t weighted = (int64_t)rules->digest[1] - other_digest[1];
    for (int number = 1; number <= rules->count; number++)
        if ((number * plain - weighted) % PRIME == 0)
            return rules->each[number - 1].line;
    return 0;
}
