library_sources += files('backend.c', 'binding.c', 'combine.c', 'fields.c', 'kernel.c', 'kernel_type.c', 'layout.c',
                         'mirror.c', 'pick.c', 'registry.c', 'scratch.c', 'staging.c')
library_sources += files('flatten.c', 'recipe.c', 'typemap.c', 'typemap_copy.c')
library_sources += files('builtin.c', 'builtin_integers.c', 'builtin_reals.c', 'closure.c', 'merge.c',
                         'descriptor.c', 'wrap.c')

subdir('cpu')
subdir('cuda')
subdir('mic')
