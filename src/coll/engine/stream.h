/* A plan in which every chunk is one post and one fold needs no lanes: two counters do. Its posts
 * are those that the lanes would make, so ranks need not agree on it. */
#ifndef RDP_STREAM_H
#define RDP_STREAM_H

#include "coll/engine/lane.h"

/* For engine->known, on plain host buffers. */
static inline void rdp_stream_start(rdp_engine *engine)
{
    engine->posted = engine->collected = 0;
}

rdp_headway rdp_stream_advance(rdp_engine *engine);

#endif
