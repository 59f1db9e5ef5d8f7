/* What the layer says on stderr: its warning, and the report that REDOP_PRELOAD_REPORT asks for. */
#ifndef RDP_REPORT_H
#define RDP_REPORT_H

#include "preload/reduction.h"

typedef enum rdp_path {
    RDP_PATH_FAST,
    RDP_PATH_YOUNG,
    RDP_PATH_COMMUNICATOR,
    RDP_PATH_ARGUMENTS,
    RDP_PATH_OP,
    RDP_PATH_FUNCTION,
    RDP_PATH_COUNT
} rdp_path;

/* Set by rdp_report_start, before any entry runs. */
extern bool rdp_reporting;

/* Reads the variable, once. Calls no MPI function. */
void rdp_report_start(void);

/* The size of a call's input. Ask before the call, during which its datatype may be freed. */
uint64_t rdp_report_weigh(const rdp_reduction *call);

void rdp_report_count(rdp_mode mode, rdp_collective collective, rdp_path path, uint64_t bytes);

/* Before and after the MPI's MPI_Finalize. The report is printed once. */
void rdp_report_prepare(void);
void rdp_report_print(void);

/* Says why a communicator is left to the MPI: once, and only on the world's first rank unless every
 * rank reports. */
void rdp_warn(const char *cause);

#endif
