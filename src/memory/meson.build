# These call neither MPI nor malloc, and are compiled into the heap library too.
arena_sources = files('arena.c', 'file.c', 'fork.c', 'private.c', 'process.c', 'spans.c')
memory_sources = arena_sources + files('copies.c', 'invitation.c', 'locality.c', 'peers.c', 'shared.c')

library_sources += memory_sources + files('alloc.c')
