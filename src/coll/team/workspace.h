/* A team's private memory for the engine. Only the pages that are used take memory. */
#ifndef RDP_WORKSPACE_H
#define RDP_WORKSPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RDP_ENGINE_STATE_BYTES = 128 << 10, RDP_NODE_WORKSPACE_BYTES = 768 << 10 };
enum { RDP_NETWORK_WORKSPACE_BYTES = 12 << 20 };

/* Zeroes, or as an earlier team left it. NULL if there is no memory. */
char *rdp_workspace_take(bool across_nodes, size_t *bytes);

/* NULL is a no-op. */
void rdp_workspace_give_back(char *workspace, size_t bytes);

#endif
