subdir('plan')
subdir('transport')
subdir('team')
subdir('engine')

library_sources += files(
  'arguments.c', 'blocking.c', 'compare.c', 'dispatch.c', 'nonblocking.c', 'request.c',
)
