/* A circular list whose links live inside its members, so that adding one cannot fail. */
#ifndef RDP_LIST_H
#define RDP_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct rdp_link {
    struct rdp_link *previous, *next;
} rdp_link;

#define RDP_LIST_INIT(list)                                                                        \
    {                                                                                              \
        &(list), &(list)                                                                           \
    }
#define RDP_MEMBER(link, type, field) ((type *)(void *)((char *)(link)-offsetof(type, field)))

static inline bool rdp_list_empty(const rdp_link *list)
{
    return list->next == list;
}

static inline void rdp_list_append(rdp_link *list, rdp_link *link)
{
    link->previous = list->previous;
    link->next = list;
    list->previous->next = link;
    list->previous = link;
}

/* Leaves link as an empty list, so removing it again is harmless. */
static inline void rdp_list_remove(rdp_link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link->previous = link->next = link;
}

#endif
