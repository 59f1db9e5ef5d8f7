library_sources += files('check.c', 'element.c', 'guarded.c')
