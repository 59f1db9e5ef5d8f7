/* The file that REDOP_TUNING names. A process reads each good one once, and keeps its rules. */
#ifndef RDP_TUNING_FILE_H
#define RDP_TUNING_FILE_H

#include "coll/plan/rules.h"

#define RDP_TUNING_VARIABLE "REDOP_TUNING"

/* Thread-safe. *rules is NULL if the variable is unset or empty, or after a failure. */
int rdp_tuning_file_read(const rdp_rules **rules);

/* REDOP_ERR_MISMATCH, with what can be told from another rank's digest. */
int rdp_tuning_file_differs(const int32_t other_digest[2]);

#endif
