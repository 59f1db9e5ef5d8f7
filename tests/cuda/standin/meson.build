standin_strings = configuration_data()
foreach macro, text : {
  'STANDIN_COMPILER': standin_compiler.full_path(),
  'STANDIN_PATH': fs.parent(standin_compiler.full_path()) + ':/usr/bin:/bin',
  'STANDIN_CACHE': meson.current_build_dir() / 'objects',
  'STANDIN_SHIM': fs.read('shim.hpp'),
}
  standin_strings.set_quoted(macro, text.replace('\\', '\\\\').replace('\n', '\\n'))
endforeach
configure_file(output: 'standin_configured.h', configuration: standin_strings)

standin_driver = shared_library('cuda', 'device.c', 'memory.c', 'module.c', 'stream.c',
  soversion: 1,
  dependencies: [cuda_headers_dep, dl_dep, threads_dep],
  link_args: '-Wl,-Bsymbolic',
  override_options: ['b_sanitize=none'],
)

# redop looks for NVRTC's other half beside this library, where it is not.
real_nvrtc = [cuda_library_dir / 'libnvrtc.so']
if fs.exists(cuda_library_dir / 'libnvrtc-builtins.so')
  real_nvrtc += cuda_library_dir / 'libnvrtc-builtins.so'
endif
standin_nvrtc = shared_library('nvrtc-standin', 'nvrtc.c',
  dependencies: [cuda_headers_dep, dl_dep],
  link_args: ['-Wl,--no-as-needed'] + real_nvrtc,
  build_rpath: cuda_library_dir,
  override_options: ['b_sanitize=none'],
)

cuda_standin_depends = [standin_driver, standin_nvrtc]
cuda_standin_env = {
  'LD_LIBRARY_PATH': ':'.join([meson.current_build_dir()] + (library_path == '' ? [] : [library_path])),
  'REDOP_NVRTC': standin_nvrtc.full_path(),
  'REDOP_CUDA_CACHE': meson.current_build_dir() / 'kernels',
}
