library_sources += files('check.c', 'element.c', 'guarded.c', 'merge_check.c', 'report.c')
