library_sources += files(
  'error.c', 'holds.c', 'lifetime.c', 'objects.c', 'op.c', 'persistent.c', 'progress.c',
  'retired.c', 'runtime.c', 'settings.c', 'vendor.c', 'version.c',
)
