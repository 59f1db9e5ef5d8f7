engine_sources = files(
  'buffers.c', 'combiner.c', 'delegate.c', 'element.c', 'flags.c', 'fold.c', 'idle.c',
  'in_place.c', 'lane.c', 'message_step.c', 'operands.c', 'plans.c', 'progress.c', 'pull_trials.c', 'records.c',
  'ring_step.c', 'slots.c', 'stream.c', 'task.c', 'value.c',
)
library_sources += engine_sources
