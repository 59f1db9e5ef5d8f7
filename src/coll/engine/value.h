/* What a step does to a lane's value, whatever carries the data. */
#ifndef RDP_VALUE_H
#define RDP_VALUE_H

#include "coll/engine/engine.h"

/* Copies the part that a transfer sends. */
void rdp_value_copy(rdp_engine *engine, const rdp_lane *lane, const rdp_transfer *part, char *to,
                    rdp_space to_space);

/* Combines lane->arrived with the value, into `out` as if that were the chunk's first element. */
void rdp_value_combine(rdp_engine *engine, const rdp_lane *lane, char *out);

#endif
