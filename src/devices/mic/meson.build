# It needs nothing at build time: the OpenMP runtime comes with the user's program.
if get_option('mic').allowed()
  library_sources += files('image.c', 'mic.c', 'openmp.c')
  library_args += '-DRDP_WITH_MIC'
endif
