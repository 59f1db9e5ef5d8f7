library_sources += files(
  'error.c', 'holds.c', 'keys.c', 'lifetime.c', 'objects.c', 'op.c', 'output.c', 'persistent.c', 'progress.c',
  'reduce_local.c', 'retired.c', 'runtime.c', 'session_calls.c', 'sessions.c', 'settings.c', 'vendor.c', 'version.c',
)
