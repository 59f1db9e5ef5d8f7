/* The REDOP_* variables that steer the collectives, read at a communicator's first reduction. */
#ifndef RDP_TEAM_SETTINGS_H
#define RDP_TEAM_SETTINGS_H

#include "coll/plan/choice.h"

enum { RDP_SHARED_SETTINGS = 8 };

typedef struct rdp_settings {
    rdp_tuning tuning;
    long node_size;   /* 0 for the real nodes */
    bool round_robin; /* how ranks are dealt to pretended nodes */
    bool shared_memory;
    bool check;
    bool verbose;
    int32_t shared[RDP_SHARED_SETTINGS]; /* those that must be the same on every rank */
} rdp_settings;

int rdp_settings_read(rdp_settings *settings);

/* REDOP_ERR_MISMATCH unless two ranks' `shared` are the same. */
int rdp_settings_compare(const int32_t *own, const int32_t *other);

#endif
