library_sources += files('cpu.c', 'isa.c', 'listing.c', 'team.c')
