/* A block that serves as a stack, or whose protection changes, must pass through fork as ordinary
 * memory does. It is mapped privately in place, which loses no write by another thread, and peers
 * no longer read it. The caller holds the lock. */
#ifndef RDP_PRIVATE_H
#define RDP_PRIVATE_H

#include "memory/spans.h"

/* Sets span->is_private, unless the program has closed the file's descriptor. */
void rdp_private_begin(const rdp_file *file, const rdp_spans *spans, rdp_span *span, char *start);

/* For a block that has been freed. False if its pages can never be shared again: a child would see
 * what is written to those that it has not touched. */
bool rdp_private_end(const rdp_file *file, const rdp_spans *spans, rdp_span *span, char *start);

#endif
