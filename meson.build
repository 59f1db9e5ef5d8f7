project('redop', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=c11', 'cpp_std=c++17', 'buildtype=debugoptimized', 'warning_level=2',
    'default_library=both', 'pkgconfig.relocatable=true',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')

for_wheel = get_option('wheel')
with_python = for_wheel or get_option('python') != ''
if with_python
  python = import('python').find_installation(get_option('python'), pure: false)
endif

# dependency('mpi') cannot be told which MPI to take, so ask for each by name.
mpi_choice = get_option('mpi')
compiler_has_mpi = cc.links('#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }',
                            name: 'the compiler is an MPI wrapper')
mpi_module = ''
if for_wheel and mpi_choice == 'auto' and not compiler_has_mpi
  search = run_command(python, files('src/python/find_mpi.py'), check: false)
  if search.returncode() != 0
    error(search.stderr())
  endif
  mpi_paths = search.stdout().strip().split('\n')
  message('mpi4py uses', mpi_paths[0])
  mpi_includes = []
  foreach path : mpi_paths
    mpi_includes += path == mpi_paths[0] ? [] : ['-isystem' + path]
  endforeach
  # mpi4py has loaded the library by the time that redop needs it, so no run path names it.
  mpi_dep = declare_dependency(compile_args: mpi_includes, link_args: mpi_paths[0])
elif mpi_choice == 'wrapper' or (mpi_choice == 'auto' and compiler_has_mpi)
  if not compiler_has_mpi
    error('-Dmpi=wrapper needs CC to be an MPI wrapper compiler, such as mpicc')
  endif
  mpi_dep = declare_dependency()
else
  foreach choice, module : {'openmpi': 'ompi-c', 'mpich': 'mpich'}
    if mpi_module == '' and mpi_choice in ['auto', choice]
      mpi_dep = dependency(module, method: 'pkg-config', include_type: 'system', required: false)
      mpi_module = mpi_dep.found() ? module : ''
    endif
  endforeach
  if mpi_module == ''
    error('pkg-config finds no MPI for -Dmpi=' + mpi_choice + ': install its development ' +
          'package, or set CC to its wrapper compiler and use -Dmpi=wrapper')
  endif
endif
mpi_family = 'other'
foreach family, macro : {'openmpi': 'OPEN_MPI', 'mpich': 'MPICH_VERSION'}
  if cc.get_define(macro, prefix: '#include <mpi.h>', dependencies: mpi_dep) != ''
    mpi_family = family
  endif
endforeach

# Prints the words of a wrapper compiler's command, one to a line. Some wrappers quote their paths.
show_words = ['sh', '-c', '"$@" -show | xargs printf "%s\\n"', 'sh']

ffi_dep = dependency('libffi')
threads_dep = dependency('threads')
m_dep = cc.find_library('m', required: false)
dl_dep = cc.find_library('dl', required: false)
rt_dep = cc.find_library('rt', required: false)

# Installed files find each other by relative paths, so the prefix can be moved. A folder that is
# outside the prefix is absolute, and `/` then drops what stands before it.
way_to_prefix = {}
foreach folder : ['bindir', 'libdir']
  steps = []
  foreach _ : get_option(folder).split('/')
    steps += '..'
  endforeach
  way_to_prefix += {folder: get_option(folder).startswith('/') ? get_option('prefix') : '/'.join(steps)}
endforeach
bindir_rpath = '$ORIGIN' / way_to_prefix['bindir'] / get_option('libdir')

public_include = include_directories('include')
private_include = include_directories('include', 'src', 'trampolines')

# Each folder of the library adds to these.
library_sources = []
library_args = []
library_deps = [mpi_dep, ffi_dep, threads_dep, m_dep, dl_dep, rt_dep]

subdir('trampolines')
subdir('src')
if for_wheel
  subdir_done()
endif
install_subdir('include', install_dir: get_option('includedir'), strip_directory: true)
subdir('packaging')
subdir('offload')

with_tests = get_option('tests').enabled()
if with_tests or not meson.is_subproject()
  subdir('bench')
endif
if with_tests or get_option('examples')
  subdir('examples')
endif
if with_tests
  subdir('tests')
endif
