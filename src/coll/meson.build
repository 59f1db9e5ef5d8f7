subdir('plan')
subdir('transport')
subdir('team')
subdir('engine')
subdir('merge')

library_sources += files(
  'arguments.c', 'blocking.c', 'compare.c', 'dispatch.c', 'merging.c', 'nonblocking.c',
  'request.c',
)
