# libredop-preload.so is a shim that needs no MPI. It loads the core, from its own folder, into a
# program that calls the MPI that the core was built with.
preload_core_name = 'libredop-preload-core'

# Programs look for optional MPI functions at run time, so the shim has only those that the MPI has.
preload_args = ['-DCORE_FILE="' + preload_core_name + '.so"']
if cc.get_define('MPI_VERSION', prefix: '#include <mpi.h>', dependencies: mpi_dep).to_int() >= 4
  preload_args += '-DWITH_LARGE_COUNTS'
endif
if cc.has_header_symbol('mpi.h', 'MPI_SESSION_NULL', dependencies: mpi_dep)
  preload_args += '-DWITH_SESSIONS'
endif
if cc.has_function('MPI_Allreduce_init', dependencies: mpi_dep)
  preload_args += '-DWITH_PERSISTENT'
elif cc.has_function('MPIX_Allreduce_init', dependencies: mpi_dep)
  preload_args += '-DWITH_PERSISTENT_EXTENSION'
endif

preload_core_script = meson.current_source_dir() / 'core.map'
preload_core = shared_library(preload_core_name,
  'buffers.c', 'communicators.c', 'endings.c', 'engine.c', 'entries.c', 'gpu.c', 'in_use.c',
  'memory.c', 'mpi_own.c', 'pairing.c', 'policy.c', 'report.c', 'request.c', 'route.c', 'times.c',
  'tracking.c', 'user_op.c',
  c_args: preload_args,
  name_prefix: '',
  objects: libredop.extract_all_objects(recursive: true),
  include_directories: private_include,
  dependencies: library_deps,
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,--version-script=' + preload_core_script, '-Wl,--gc-sections'],
  link_depends: preload_core_script,
  override_options: ['c_std=c11'],
  install: true,
)

# It is loaded into shells and launchers too, which have no sanitizer run time.
libredop_preload = shared_library('redop-preload', 'shim.c', 'callers.c', 'loader.c',
  c_args: preload_args,
  include_directories: private_include,
  dependencies: dl_dep,
  gnu_symbol_visibility: 'hidden',
  override_options: ['c_std=c11', 'b_sanitize=none', 'b_asneeded=true'],
  install: true,
)
