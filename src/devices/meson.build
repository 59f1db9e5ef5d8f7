library_sources += files('backend.c', 'binding.c', 'combine.c', 'fields.c', 'kernel.c', 'layout.c',
                         'mirror.c', 'pick.c', 'registry.c', 'scratch.c', 'staging.c')
library_sources += files('flatten.c', 'recipe.c', 'typemap.c', 'typemap_copy.c')

subdir('cpu')
subdir('cuda')
subdir('mic')
