if get_option('mpiexec') != ''
  mpiexec = find_program(get_option('mpiexec'))
else
  mpiexec = find_program('mpiexec.' + mpi_family, 'mpiexec')
endif

polite_polling = shared_module('polite_polling', 'polite_polling.c',
  dependencies: dl_dep,
  override_options: ['b_sanitize=none'],
)

# For scripts/three-hosts.
shared_module('calm_finalize', 'calm_finalize.c')

# launch RANKS PROGRAM [ARGUMENT...]
launch_script = configure_file(input: 'launch.in', output: 'launch', configuration: {
  'MPIEXEC': mpiexec.full_path(),
  'MPI_FAMILY': mpi_family,
  'POLITE_POLLING': polite_polling.full_path(),
})
launch = find_program(launch_script)

check_dep = dependency('check')
harness_dep = declare_dependency(
  link_with: static_library('harness', 'harness.c', dependencies: [check_dep, redop_dep]),
  include_directories: '.',
  dependencies: [check_dep, redop_dep, m_dep, threads_dep],
)

rank_counts = ['1', '2', '3', '4', '7']

# For tests written in Python, which import toolbox.
script_python = find_program('/usr/bin/python3', 'python3')
script_env = {'PYTHONPATH': meson.current_source_dir(), 'PYTHONDONTWRITEBYTECODE': '1'}
