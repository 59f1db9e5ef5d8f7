library_sources += files(
  'agree.c', 'alloc.c', 'allocations.c', 'arguments.c', 'cluster.c', 'context.c', 'courier.c',
  'dispatch.c', 'fallback.c', 'fold.c', 'idle.c', 'lanes.c', 'model.c', 'node.c', 'node_in_place.c',
  'node_slices.c', 'node_tree.c', 'reduce.c', 'ring.c', 'schedule.c', 'segment.c', 'setup.c',
  'tuning.c', 'lanes_device.c', 'padded.c', 'relay.c', 'relay_buffers.c',
)
