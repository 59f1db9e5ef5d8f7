library_sources += files('bounce.c', 'cpu.c', 'isa.c', 'listing.c', 'loop.c', 'pace.c', 'team.c')
