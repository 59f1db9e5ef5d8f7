library_sources += files('quantiles.c', 'sketch.c', 'sorted.c')
