/* What the layer says on stderr: its warning, and the report that REDOP_PRELOAD_REPORT asks for. */
#ifndef RDP_REPORT_H
#define RDP_REPORT_H

#include "coll/call.h"

typedef enum rdp_path {
    RDP_PATH_FAST,
    RDP_PATH_YOUNG,
    RDP_PATH_COMMUNICATOR,
    RDP_PATH_ARGUMENTS,
    RDP_PATH_COUNT
} rdp_path;

/* Set by rdp_report_start, before any entry runs. */
extern bool rdp_reporting;

/* Reads the variable, once. Calls no MPI function. */
void rdp_report_start(void);

/* Counts a call that has returned this MPI code. */
void rdp_report_count(const rdp_call *call, rdp_path path, int result);

/* Before and after the MPI's MPI_Finalize. The report is printed once. */
void rdp_report_prepare(void);
void rdp_report_print(void);

/* Says why a communicator is left to the MPI: once, and only on the world's first rank unless every
 * rank reports. */
void rdp_warn(const char *cause);

#endif
