library_sources += files(
  'by_broadcasts.c', 'by_messages.c', 'by_ring.c', 'merge.c', 'merger.c', 'slots.c', 'survey.c',
  'walk.c',
)
