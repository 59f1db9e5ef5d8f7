/* A survey says how the bytes of all ranks' keyed inputs are spread over the keys. It stands in for
 * a long input in a call's first walk, and every rank cuts the keys into the same ranges by it. */
#ifndef RDP_SURVEY_H
#define RDP_SURVEY_H

#include "coll/merge/merger.h"

/* A survey has no more samples than this. */
enum { RDP_MAX_SAMPLES = 4096 };

void rdp_survey_take(rdp_merger *merger, rdp_bytes entries, redop_output *out);

/* An operand that is not a survey is entries. */
void rdp_survey_merge(rdp_merger *merger, rdp_bytes left, bool left_is_survey, rdp_bytes right,
                      bool right_is_survey, redop_output *out);

/* Writes the key at which each of `ranges` ranges of about equal weight starts. */
void rdp_survey_split(rdp_bytes survey, size_t ranges, uint64_t *splitters);

#endif
