#include "coll/merge/survey.h"

/* The bytes from this key up to its input's next sample. */
struct sample {
    uint64_t key, weight;
};

enum { FEWEST_TAKEN = 32, MOST_TAKEN = RDP_MAX_SAMPLES / 2, BYTES_FOR_A_SAMPLE = 4096 };

void rdp_survey_take(rdp_merger *merger, rdp_bytes entries, redop_output *out)
{
    const rdp_keys *keys = &merger->op->keys;
    size_t count = entries.size / keys->entry_size;
    size_t wanted = rdp_min(rdp_max(entries.size / BYTES_FOR_A_SAMPLE, FEWEST_TAKEN), MOST_TAKEN);
    size_t stride = rdp_max(rdp_divide_up(count, wanted), 1) * keys->entry_size;
    size_t bytes = count * keys->entry_size;
    out->size = 0;
    struct sample *sample = (struct sample *)rdp_merge_extend(
        merger, out, rdp_divide_up(bytes, stride) * sizeof *sample);
    for (size_t offset = 0; sample && offset < bytes; offset += stride)
        *sample++ = (struct sample){rdp_key_at(keys, entries.bytes + offset),
                                    rdp_min(stride, bytes - offset)};
}

static void interleave(rdp_bytes left, rdp_bytes right, struct sample *to)
{
    const struct sample *a = (const struct sample *)left.bytes, *a_end = a + left.size / sizeof *a;
    const struct sample *b = (const struct sample *)right.bytes,
                        *b_end = b + right.size / sizeof *b;
    while (a < a_end || b < b_end)
        *to++ = b == b_end || (a < a_end && a->key <= b->key) ? *a++ : *b++;
}

/* Joins neighbours, light ones first, so that no sample grows far heavier than the rest. */
static void thin_out(redop_output *survey)
{
    struct sample *samples = (struct sample *)survey->bytes;
    size_t count = survey->size / sizeof *samples, kept = 1;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += samples[i].weight;
    uint64_t most = 2 * (total / (RDP_MAX_SAMPLES - 1) + 1);
    for (size_t i = 1; i < count; i++) {
        if (samples[kept - 1].weight + samples[i].weight <= most)
            samples[kept - 1].weight += samples[i].weight;
        else
            samples[kept++] = samples[i];
    }
    survey->size = kept * sizeof *samples;
}

void rdp_survey_merge(rdp_merger *merger, rdp_bytes left, bool left_is_survey, rdp_bytes right,
                      bool right_is_survey, redop_output *out)
{
    redop_output taken = {0};
    if (!left_is_survey || !right_is_survey) {
        rdp_bytes *entries = left_is_survey ? &right : &left;
        rdp_survey_take(merger, *entries, &taken);
        *entries = rdp_output_bytes(&taken);
    }
    out->size = 0;
    struct sample *to = (struct sample *)rdp_merge_extend(merger, out, left.size + right.size);
    if (to)
        interleave(left, right, to);
    if (to && out->size > RDP_MAX_SAMPLES * sizeof *to)
        thin_out(out);
    rdp_output_free(&taken);
}

void rdp_survey_split(rdp_bytes survey, size_t ranges, uint64_t *splitters)
{
    const struct sample *samples = (const struct sample *)survey.bytes;
    size_t count = survey.size / sizeof *samples, next = 0;
    uint64_t total = 0, passed = 0, key = 0;
    for (size_t i = 0; i < count; i++)
        total += samples[i].weight;
    for (size_t range = 0; range < ranges; range++) {
        /* An input that is not sorted is found out later, and must not disorder the ranges. */
        for (; next < count && passed <= total / ranges * range; passed += samples[next++].weight)
            key = samples[next].key > key ? samples[next].key : key;
        splitters[range] = key;
    }
}
