library_sources += files('closure.c', 'thunks.c')
