ops_sources = files('create.c', 'exact.c', 'exact_add.c', 'exact_products.c', 'exact_values.c',
                    'extremum.c', 'half.c', 'moments.c', 'record.c', 'top_k.c')
library_sources += ops_sources
