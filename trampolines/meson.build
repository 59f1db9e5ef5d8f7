trampoline_sources = files('closure.c', 'thunks.c')
library_sources += trampoline_sources
