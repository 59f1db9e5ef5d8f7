library_sources += files('tuning_file.c')
library_sources += files(
  'agree.c', 'cards.c', 'channel.c', 'introduction.c', 'machine.c', 'private_comm.c',
  'settings.c', 'setup.c', 'team.c', 'workspace.c',
)
library_sources += files('hardware.c', 'quota.c')

# Only its header is used here: hardware.c loads the library.
hwloc_dep = dependency('hwloc', version: ['>= 2.1', '< 3'], method: 'pkg-config',
                       include_type: 'system', required: get_option('hwloc'))
if hwloc_dep.found()
  library_deps += hwloc_dep.partial_dependency(compile_args: true, includes: true)
  library_args += '-DRDP_HWLOC_LIBDIR="@0@"'.format(hwloc_dep.get_variable(pkgconfig: 'libdir'))
endif
