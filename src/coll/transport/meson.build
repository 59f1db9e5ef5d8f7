transport_sources = files(
  'device_slots.c', 'messages.c', 'ring.c', 'ring_memory.c', 'slot_copy.c',
)
library_sources += transport_sources
