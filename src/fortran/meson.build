# Sets fortran_bindings, those of the MPI's modules that redop has one for, and with_fortran if that
# is both. Where there is any, it also sets mpi_fortran_dep and redop_fortran_dep.
fortran_bindings = []
with_fortran = false
fortran_option = get_option('fortran')
if cc.get_define('MPI_ABI_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep) != '' and (
  not cc.has_header_symbol('mpi.h', 'MPI_Op_c2f', dependencies: mpi_dep)
)
  if fortran_option.enabled()
    error('-Dfortran=enabled cannot be built on the MPI standard ABI, whose mpi.h cannot convert ' +
          'Fortran\'s handles: build with the MPI\'s own mpicc, or use -Dfortran=disabled')
  endif
  subdir_done()
endif
if not add_languages('fortran', native: false, required: fortran_option)
  subdir_done()
endif
fs = import('fs')
fc = meson.get_compiler('fortran')

# MPICH has no pkg-config file for Fortran, and Open MPI's may leave out its modules' folder, so
# ask the MPI's wrapper compiler. Only its paths and MPI's Fortran libraries are taken.
mpi_fortran_cflags = []
mpi_fortran_libs = []
if mpi_module != ''
  mpi_bin = mpi_dep.get_variable(pkgconfig: 'prefix', default_value: '/usr') / 'bin'
else
  mpi_bin = fs.parent(find_program(cc.cmd_array()[-1], 'sh').full_path())
endif
mpifort = find_program(mpi_bin / 'mpifort.' + mpi_family, mpi_bin / 'mpifort', mpi_bin / 'mpif90',
                       required: false)
from_mpi_dep = mpi_module == '' ? [] : ['-lmpi', '-lmpich']
if mpifort.found()
  foreach word : run_command(show_words, mpifort, check: false).stdout().split('\n')
    if word.startswith('-I') and word not in mpi_fortran_cflags
      mpi_fortran_cflags += word
    elif word.startswith('-L') or (word.startswith('-lmpi') and word not in from_mpi_dep)
      mpi_fortran_libs += word
    endif
  endforeach
endif
# By full path, since Meson puts the system's folders first, and they may hold another MPI.
mpi_fortran_dirs = []
mpi_link_deps = []
foreach word : mpi_fortran_libs
  if word.startswith('-L')
    mpi_fortran_dirs += word.substring(2)
  else
    mpi_link_deps += cc.find_library(word.substring(2), dirs: mpi_fortran_dirs, required: false)
  endif
endforeach
mpi_fortran_dep = declare_dependency(
  compile_args: mpi_fortran_cflags,
  dependencies: [mpi_link_deps, mpi_dep.partial_dependency(link_args: true, links: true)],
)

usable = fc.links('''
  subroutine any_array(a)
    type(*) :: a(..)
  end subroutine
  use mpi
  call MPI_Init(ierror)
  end''', dependencies: mpi_fortran_dep, name: 'Fortran 2018 with the module mpi')
if not usable
  if fortran_option.enabled()
    error('-Dfortran needs the module mpi, built for this Fortran compiler: set FC to the ' +
          'MPI\'s wrapper compiler')
  endif
  subdir_done()
endif

# Array descriptors are laid out as the Fortran compiler's header says, which another maker's C
# compiler does not look for.
descriptor_header = run_command(fc.cmd_array(), '-print-file-name=include/ISO_Fortran_binding.h',
                                check: false).stdout().strip()
if fs.is_absolute(descriptor_header) and fs.is_file(descriptor_header)
  configure_file(input: descriptor_header, output: 'ISO_Fortran_binding.h',
                 command: ['cp', '@INPUT@', '@OUTPUT@'])
elif not cc.has_header('ISO_Fortran_binding.h', required: fortran_option)
  subdir_done()
endif

# Intel MPI has no mpi_f08 for gfortran.
with_fortran = fc.links('use mpi_f08\ncall MPI_Init()\nend', dependencies: mpi_fortran_dep,
                        name: 'the module mpi_f08')
fortran_bindings = with_fortran ? ['mpi', 'mpi_f08'] : ['mpi']

fortran_glue = static_library('redop-fortran-glue',
  'blocking.c', 'call.c', 'glue.c', 'merges.c', 'requests.c', 'section.c', 'values.c',
  dependencies: redop_dep.partial_dependency(compile_args: true, includes: true),
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

# Meson does not follow Fortran's includes, so a change in one has to show in the command line.
included_text = []
foreach name : ['module', 'collectives', 'exact_sum', 'field_of', 'merges']
  fs.read(name + '.inc') # makes Meson run again when it changes
  included_text += '-DHASH_OF_@0@=x@1@'.format(name, fs.hash(name + '.inc', 'md5'))
endforeach

# The Fortran symbols stay visible: MPI_IN_PLACE is a common block, which must be the program's.
libredop_fortran = library('redop-fortran',
  'redop_base.f90', 'redop_elements.f90', 'redop_merging.f90', 'redop_ready_made.F90',
  'redop_requests.f90', 'redop.F90', 'sentinels.F90', with_fortran ? 'redop_f08.F90' : [],
  fortran_args: included_text + (with_fortran ? ['-DWITH_F08'] : []),
  link_whole: fortran_glue,
  link_with: libredop,
  dependencies: mpi_fortran_dep,
  link_args: '-Wl,-z,nodelete',
  link_language: 'fortran',
  version: meson.project_version(),
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN',
)
redop_fortran_dep = declare_dependency(
  link_with: [libredop_fortran, libredop],
  dependencies: mpi_fortran_dep,
)
meson.override_dependency('redop-fortran', redop_fortran_dep)

# Meson leaves modules in the private folder of the target that compiled them, and installs none.
module_names = ['redop.mod', 'redop_base.mod', 'redop_elements.mod', 'redop_merging.mod',
                'redop_ready_made.mod', 'redop_requests.mod']
module_names += with_fortran ? ['redop_f08.mod'] : []
modules_target = get_option('default_library') == 'both' ? libredop_fortran.get_shared_lib() : libredop_fortran
built_modules = []
foreach name : module_names
  built_modules += modules_target.full_path() + '.p' / name
endforeach
custom_target('redop-modules',
  output: module_names,
  command: ['cp', built_modules, '@OUTDIR@'],
  depends: modules_target,
  install: true,
  install_dir: get_option('includedir') / 'redop' / 'fortran',
)

import('pkgconfig').generate(
  name: 'redop-fortran',
  description: 'The Fortran modules of redop',
  requires: 'redop',
  subdirs: 'redop/fortran',
  extra_cflags: mpi_fortran_cflags,
  libraries: ['-L${libdir}', '-lredop-fortran', mpi_fortran_libs],
)
