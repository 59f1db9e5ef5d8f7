/* Carries the slices algorithm's data in peers' memory. Each rank combines its slice of the inputs
 * where they are, and writes it straight into the results, so the steps that only send or only
 * receive have nothing left to do. */
#ifndef RDP_IN_PLACE_H
#define RDP_IN_PLACE_H

#include "coll/engine/engine.h"
#include "coll/engine/offer.h"

/* Local. */
rdp_offer rdp_in_place_offer(rdp_engine *engine);

/* Whether this rank can pull from all of engine->offers. */
bool rdp_in_place_probe(rdp_engine *engine);

/* Does this rank's share. No rank may return to the program until all have done theirs. */
void rdp_in_place_run(rdp_engine *engine, bool pulls);

#endif
