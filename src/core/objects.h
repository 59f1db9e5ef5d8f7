/* Keeps a shared object loaded while redop can still call into it, whatever the program closes. */
#ifndef RDP_OBJECTS_H
#define RDP_OBJECTS_H

#include <stdint.h>

/* Holds the shared object that contains address. NULL if nothing needs holding. */
void *rdp_object_hold(uintptr_t address);

/* NULL is a no-op. This may run the object's destructors, so hold no lock. */
void rdp_object_release(void *object);

#endif
