# The back end needs nothing of CUDA to build. The toolkit is for the tests and the example, and is
# one more place to look for NVRTC at run time.
fs = import('fs')
with_cuda = not get_option('cuda').disabled()
cuda_toolkit = ''
cuda_include_dir = ''
cuda_library_dir = ''
cuda_api_dep = dependency('', required: false)
if not with_cuda
  subdir_done()
endif

if get_option('toolkit') != ''
  cuda_prefixes = [get_option('toolkit')]
else
  cuda_prefixes = [run_command('sh', '-c', 'printf %s "${CUDA_HOME:-}"', check: true).stdout()]
  nvcc = find_program('nvcc', required: false)
  if nvcc.found()
    cuda_prefixes += fs.parent(fs.parent(nvcc.full_path()))
  endif
  cuda_prefixes += '/usr/local/cuda'
endif
cuda_target = host_machine.cpu_family() == 'aarch64' ? 'sbsa' : host_machine.cpu_family()
foreach prefix : cuda_prefixes
  foreach root : [prefix / 'targets' / cuda_target + '-linux', prefix]
    foreach lib : ['lib64', 'lib', 'lib' / host_machine.cpu_family() + '-linux-gnu']
      if (cuda_toolkit == '' and fs.is_absolute(prefix) and fs.exists(root / 'include/cuda.h') and
          fs.exists(root / 'include/nvrtc.h') and fs.exists(root / lib / 'libnvrtc.so'))
        cuda_toolkit = prefix
        cuda_include_dir = root / 'include'
        cuda_library_dir = root / lib
      endif
    endforeach
  endforeach
endforeach
if get_option('toolkit') != '' and cuda_toolkit == ''
  error('-Dtoolkit must be the absolute path of a CUDA toolkit with cuda.h, nvrtc.h and libnvrtc.so')
endif

# For a program that calls the driver itself. It runs on whichever libcuda.so.1 the loader finds.
cuda_stub = cuda_library_dir / 'stubs/libcuda.so'
if cuda_toolkit != '' and fs.exists(cuda_stub)
  cuda_api_dep = declare_dependency(compile_args: '-isystem' + cuda_include_dir,
                                    link_args: cuda_stub)
endif

cuda_strings = configuration_data()
foreach macro, text : {
  'RDP_CUDA_TOOLKIT': cuda_toolkit,
  'RDP_CUDA_JOB_TEXT': fs.read('job.h'),
  'RDP_CUDA_PRELUDE_TEXT': fs.read('prelude.cuh'),
  'RDP_CUDA_FOLD_TEXT': fs.read('fold.cuh'),
}
  cuda_strings.set_quoted(macro, text.replace('\\', '\\\\').replace('\n', '\\n'))
endforeach
configure_file(output: 'configured.h', configuration: cuda_strings)

library_args += '-DRDP_WITH_CUDA'
library_sources += files('cache.c', 'compile.c', 'context.c', 'copy.c', 'cubin.c', 'cuda.c',
                         'driver.c', 'memory.c', 'nvrtc.c', 'program.c', 'source.c', 'transport.c',
                         'wait.c')
