# For any suite that runs on CUDA:
#   cuda_standin_found    there is a toolkit, so the rest are set
#   cuda_standin_env      makes a test use the stand-in driver
#   cuda_standin_depends  what such a test needs built
#   cuda_driver_dep       cuda.h, standin.h, and whichever libcuda.so.1 the loader finds
cuda_standin_env = {}
cuda_standin_depends = []
cuda_driver_dep = declare_dependency()

standin_compiler = find_program('g++', required: false)
cuda_stub = cuda_library_dir / 'stubs/libcuda.so'
cuda_standin_found = cuda_toolkit != '' and standin_compiler.found() and fs.exists(cuda_stub)
if not cuda_standin_found
  cuda_absence = with_cuda ? ('install g++ and a CUDA toolkit, such as cuda-nvrtc-dev, ' +
    'cuda-cudart-dev and cuda-driver-dev from conda-forge, and name its folder in -Dtoolkit'
  ) : 'built with -Dcuda=disabled'
  test('cuda', find_program('sh'), args: ['-c', 'echo "skipped: $0"; exit 77', cuda_absence],
       suite: 'cuda', timeout: 10)
  subdir_done()
endif

cuda_headers_dep = declare_dependency(compile_args: ['-isystem', cuda_include_dir])
cuda_driver_dep = declare_dependency(dependencies: cuda_headers_dep, link_args: cuda_stub,
                                     include_directories: 'standin')
library_path = run_command('sh', '-c', 'printf %s "${LD_LIBRARY_PATH:-}"', check: true).stdout()
subdir('standin')

foreach name, ranks : device_runs
  foreach n : ranks
    test('cuda-@0@-@1@'.format(name, n), launch, args: [n, device_programs[name]], suite: 'cuda',
         env: cuda_standin_env + {'TEST_DEVICE': 'cuda', 'TEST_THREADS': '1'},
         depends: cuda_standin_depends, timeout: 120)
  endforeach
endforeach
