# Sets with_fortran and, where it is true, mpi_fortran_dep and redop_fortran_dep.
with_fortran = false
fortran_option = get_option('fortran')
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
mpifort = find_program(mpi_bin / 'mpifort.' + mpi_family, mpi_bin / 'mpifort', required: false)
if mpifort.found()
  foreach word : run_command(mpifort, '-show', check: false).stdout().split()
    if word.startswith('-I') and word not in mpi_fortran_cflags
      mpi_fortran_cflags += word
    elif word.startswith('-L') or (word.startswith('-lmpi') and word not in ['-lmpi', '-lmpich'])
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
  subroutine old(a)
    use mpi
    type(*) :: a(..)
    integer :: ierror
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
  end subroutine
  use mpi_f08
  call MPI_Init()
  end''', dependencies: mpi_fortran_dep, name: 'Fortran 2018 with the modules mpi and mpi_f08')
if not usable
  if fortran_option.enabled()
    error('-Dfortran needs the modules mpi and mpi_f08, built for this Fortran compiler: set FC ' +
          'to the MPI\'s wrapper compiler')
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
with_fortran = true

fortran_glue = static_library('redop-fortran-glue', 'glue.c', 'section.c',
  dependencies: redop_dep.partial_dependency(compile_args: true, includes: true),
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

# Meson does not follow Fortran's includes, so a change in one has to show in the command line.
included_text = []
foreach name : ['module', 'collectives', 'exact_sum']
  fs.read(name + '.inc') # makes Meson run again when it changes
  included_text += '-DHASH_OF_@0@=x@1@'.format(name, fs.hash(name + '.inc', 'md5'))
endforeach

# The Fortran symbols stay visible: MPI_IN_PLACE is a common block, which must be the program's.
libredop_fortran = library('redop-fortran',
  'redop_base.f90', 'redop.F90', 'redop_f08.F90', 'sentinels.f90',
  fortran_args: included_text,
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
module_names = ['redop.mod', 'redop_f08.mod', 'redop_base.mod']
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
