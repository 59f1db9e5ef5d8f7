# For any suite that runs on CUDA:
#   cuda_standin_found    there is a toolkit, so the rest are set
#   cuda_standin_env      makes a test use the stand-in driver
#   cuda_standin_depends  what such a test needs built
#   cuda_driver_dep       cuda.h, standin.h, and whichever libcuda.so.1 the loader finds
cuda_standin_env = {}
cuda_standin_depends = []
cuda_driver_dep = declare_dependency()

standin_compiler = find_program('g++', required: false)
cuda_standin_found = cuda_api_dep.found() and standin_compiler.found()
if not cuda_standin_found
  cuda_absence = with_cuda ? ('install g++ and a CUDA toolkit, such as cuda-nvrtc-dev, ' +
    'cuda-cudart-dev and cuda-driver-dev from conda-forge, and name its folder in -Dtoolkit'
  ) : 'built with -Dcuda=disabled'
  test('cuda', find_program('sh'), args: ['-c', 'echo "skipped: $0"; exit 77', cuda_absence],
       suite: 'cuda', timeout: 10)
  subdir_done()
endif

cuda_headers_dep = cuda_api_dep.partial_dependency(compile_args: true)
cuda_driver_dep = declare_dependency(dependencies: cuda_api_dep, include_directories: 'standin')
library_path = run_command('sh', '-c', 'printf %s "${LD_LIBRARY_PATH:-}"', check: true).stdout()
subdir('standin')

device_env = {'TEST_DEVICE': 'cuda', 'TEST_DEVICE_REQUIRED': '1', 'TEST_THREADS': '1',
              'STANDIN_LEAKS': 'objects'}
foreach name, ranks : device_runs
  foreach n : ranks
    test('cuda-@0@-@1@'.format(name, n), launch, args: [n, device_programs[name]], suite: 'cuda',
         env: cuda_standin_env + device_env,
         depends: cuda_standin_depends, timeout: 120)
  endforeach
endforeach

checked_env = cuda_standin_env + {'STANDIN_LEAKS': 'fail', 'TEST_THREADS': '1'}
gpu_dep = declare_dependency(dependencies: [harness_dep, cuda_driver_dep, dl_dep],
                             include_directories: private_include)
gpu_support = static_library('gpu_support', 'gpu.c', 'api.c', dependencies: gpu_dep)
cuda_programs = {}
foreach name, run : {
  'backend': {'ranks': '3', 'suite': ['cuda']},
  'faults': {'ranks': '1', 'suite': ['cuda']},
  'fold': {'ranks': '1', 'suite': ['cuda', 'once']},
  'limits': {'ranks': '1', 'suite': ['cuda'], 'env': {'STANDIN_DEVICES': '16'}},
  'strictness': {'ranks': '1', 'suite': ['cuda', 'once', 'unsanitized']},
  'waits': {'ranks': '2', 'suite': ['cuda']},
}
  program = executable('cuda_' + name, name + '.c', link_with: gpu_support, dependencies: gpu_dep,
                       export_dynamic: true, override_options: ['optimization=1'])
  cuda_programs += {name: program}
  test('cuda-' + name, launch, args: [run['ranks'], program], suite: run['suite'],
       env: checked_env + run.get('env', {}), depends: cuda_standin_depends, timeout: 120)
endforeach

# Only the kernels' text is used, so their CPU loops need no optimising.
cuda_compile = executable('cuda_compile', 'compile.c', 'examples.c', '../../bench/cxx/c_kernels.c',
                          link_with: device_kernels,
                          include_directories: [private_include, bench_include],
                          dependencies: [harness_dep, dl_dep, cuda_headers_dep],
                          c_args: '-ffunction-sections', link_args: '-Wl,--gc-sections',
                          override_options: ['optimization=0', 'debug=false'])
test('cuda-compile', launch, args: ['1', cuda_compile], suite: ['cuda', 'once'], timeout: 120)

cuda_probe = executable('cuda_probe', 'probe.c', dependencies: redop_dep)
test('cuda-startup', script_python,
     args: [files('startup.py'), launch.full_path(), cuda_probe, cuda_stub],
     env: checked_env + script_env, depends: cuda_standin_depends,
     suite: ['cuda', 'once', 'unsanitized'], timeout: 120)

test('cuda-example', launch, args: ['3', gpu_struct], env: checked_env,
     depends: cuda_standin_depends, suite: ['cuda', 'once'], timeout: 120)

# What scripts/test-gpu builds, and runs on a real driver.
gpu_programs = [cuda_programs['backend'], cuda_programs['fold'], gpu_struct]
foreach name, program : device_programs
  gpu_programs += program
endforeach
gpu_paths = []
foreach program : gpu_programs + [redop_bench]
  gpu_paths += program.full_path()
endforeach
run_target('list-gpu-programs', command: ['printf', 'program %s\n', gpu_paths],
           depends: gpu_programs + [redop_bench, polite_polling])
