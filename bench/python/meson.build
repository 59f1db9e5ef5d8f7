if get_option('tests').enabled() or get_option('examples')
  shared_module('c_kernel', 'c_kernel.c', name_prefix: '', dependencies: redop_dep)
endif
