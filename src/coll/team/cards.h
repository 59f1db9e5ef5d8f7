/* What ranks tell each other in a set-up, and what each makes of it. All of this is local. */
#ifndef RDP_CARDS_H
#define RDP_CARDS_H

#include "coll/team/machine.h"
#include "coll/team/team.h"

typedef struct rdp_card {
    int32_t status;
    int32_t settings[RDP_SHARED_SETTINGS];
    uint64_t salt;
    rdp_owner owner;
    rdp_place head; /* 0 if the rank shares no memory */
    rdp_seat seat;
} rdp_card;

/* Reads the team's settings and makes its ring, unless status is a failure. team may then be NULL.
 */
void rdp_card_fill(rdp_card *card, rdp_team *team, int status);

/* An error on every rank if any card has one, or if their settings differ. */
int rdp_cards_check(const rdp_card *cards, int rank, int size);

/* Gives the team its levels and workspace, and maps the node's rings. It may be called again with
 * other cards. *in_reach is false if one of those rings could not be mapped. */
int rdp_cards_read(rdp_team *team, const rdp_card *cards, bool *in_reach);

#endif
