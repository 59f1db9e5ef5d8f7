library_sources += files(
  'error.c', 'lifetime.c', 'objects.c', 'op.c', 'progress.c', 'retired.c', 'runtime.c', 'settings.c',
  'vendor.c', 'version.c', 'wrap.c',
)
