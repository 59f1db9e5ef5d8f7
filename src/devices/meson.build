library_sources += files('kernel.c', 'layout.c')

subdir('cpu')
subdir('cuda')
subdir('mic')
