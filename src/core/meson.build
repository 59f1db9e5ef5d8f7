library_sources += files(
  'error.c', 'lifetime.c', 'objects.c', 'op.c', 'progress.c', 'retired.c', 'runtime.c', 'settings.c',
  'version.c', 'wrap.c',
)
