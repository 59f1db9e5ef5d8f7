if (get_option('tests').enabled() or get_option('examples')) and add_languages('cpp', native: false, required: false)
  executable('lambda-speed', 'lambda_speed.cpp', 'c_kernels.c', dependencies: redop_dep)
endif
