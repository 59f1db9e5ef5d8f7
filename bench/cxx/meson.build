wanted = get_option('tests').enabled() or get_option('examples')
if wanted and add_languages('cpp', native: false, required: false)
  executable('lambda-speed', 'lambda_speed.cpp', 'c_kernels.c', dependencies: redop_dep,
             override_options: 'debug=false', build_by_default: get_option('b_sanitize') == 'none')
endif
