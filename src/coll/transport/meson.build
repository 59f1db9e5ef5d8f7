library_sources += files(
  'device_slots.c', 'messages.c', 'ring.c', 'ring_memory.c', 'slot_copy.c',
)
