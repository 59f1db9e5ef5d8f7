subdir('core')
subdir('memory')
subdir('devices')
subdir('coll')
subdir('ops')
subdir('ops/merges')
subdir('check')

version_script = meson.current_source_dir() / 'redop.map'

# nodelete: MPI keeps pointers to callbacks in here, whatever a plugin host closes.
# c_std: a subproject would otherwise get its parent's.
libredop = library('redop', library_sources,
  c_args: library_args,
  include_directories: private_include,
  dependencies: library_deps,
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,--version-script=' + version_script, '-Wl,-z,nodelete'],
  link_depends: version_script,
  version: meson.project_version(),
  soversion: 0,
  override_options: ['c_std=c11'],
  install: not for_wheel,
)

redop_dep = declare_dependency(
  link_with: libredop,
  include_directories: public_include,
  dependencies: mpi_dep,
)
meson.override_dependency('redop', redop_dep)

if with_python
  if get_option('default_library') == 'shared'
    error('the Python module needs the static library: use -Ddefault_library=both')
  endif
  subdir('python')
endif
if for_wheel
  subdir_done()
endif

subdir('heap')
subdir('preload')
subdir('fortran')
