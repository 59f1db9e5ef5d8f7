# preloaded PROGRAM [ARGUMENT...], in front of whatever the launcher preloads.
preloaded = ['sh', '-c', 'LD_PRELOAD="$0 ${LD_PRELOAD:-}" exec "$@"', libredop_preload.full_path()]
preload_libraries = [libredop_preload, preload_core]

preload_watcher = shared_library('watcher', 'watcher.c', dependencies: [mpi_dep, dl_dep])
preload_paths = executable('paths',
  'spy.c', 'results.c', 'user_ops.c', 'choices.c', 'errors.c', 'parts.c', 'requests.c', 'memory.c',
  link_with: preload_watcher,
  dependencies: [harness_dep, dl_dep],
  export_dynamic: true,
)
foreach ranks : ['2', '3']
  test('preload-paths-' + ranks, launch, args: [ranks, preloaded, preload_paths], suite: 'preload',
       depends: preload_libraries, timeout: 120, env: ranks == '2' ? {'TEST_THREADS': '1'} : {})
endforeach
test('preload-paths-nodes', launch,
     args: ['3', preloaded, preload_paths, 'integers_equal_the_mpis', 'user_ops_keep_rank_order',
            'layouts_may_differ_between_ranks', 'redops_own_ops_are_taken_at_any_length',
            'many_requests_end_in_any_order', 'a_rank_that_has_started_holds_nobody_up'],
     suite: 'preload', depends: preload_libraries, timeout: 120, env: {'REDOP_NODE_SIZE': '2'})

# No test is linked with this, so that it can come late.
preload_driver = shared_library('cuda', 'small_driver.c', soversion: '1')
preload_gpu = executable('gpu', 'spy.c', 'gpu.c',
  link_with: preload_watcher,
  dependencies: [harness_dep, dl_dep],
)
test('preload-gpu', launch, args: ['2', preloaded, preload_gpu], suite: 'preload', timeout: 120,
     depends: [preload_libraries, preload_driver], env: {'DRIVER': preload_driver.full_path()})

preload_profiler = shared_library('profiler', 'profiler.c', dependencies: mpi_dep)
preload_plain = executable('plain', 'plain.c', dependencies: mpi_dep)
preload_cases = {
  'c': [[], preload_plain],
  'timed': [[], executable('timed', 'timed.c', dependencies: mpi_dep)],
  'profiled': [['unsanitized'], preload_plain, preload_profiler],
  'loading': [['unsanitized'], preload_plain, mpi_family, cc.cmd_array()[-1]],
  'bench': [['once'], preload_bench],
}
if mpi_family == 'openmpi'
  preload_cases += {'mpi4py': [['unsanitized'], files('client.py')]}
  preload_cases += {'spawned': [['once'], executable('spawner', 'spawner.c', dependencies: mpi_dep)]}
endif

if get_variable('with_fortran', false)
  # mpif.h has no interfaces, so gfortran would have all buffers be of one type and rank.
  lenient = meson.get_compiler('fortran').get_supported_arguments('-fallow-argument-mismatch', '-w')
  preload_fortran = []
  foreach binding : ['MPIF_H', 'USE_MPI', 'USE_MPI_F08']
    preload_fortran += executable('fortran-' + binding.to_lower(), 'client.F90',
      fortran_args: ['-D' + binding, lenient],
      dependencies: mpi_fortran_dep,
      override_options: ['warning_level=0', 'werror=false'],
    )
  endforeach
  preload_plugin = shared_library('fortran-plugin', 'client.F90',
    fortran_args: ['-DMPIF_H', '-DPLUGIN', lenient],
    dependencies: mpi_fortran_dep,
    override_options: ['warning_level=0', 'werror=false', 'b_sanitize=none'],
  )
  preload_cases += {
    'fortran': [[], preload_fortran],
    'plugin': [['unsanitized'], preload_plugin],
  }
endif

foreach name, case : preload_cases
  arguments = []
  foreach index : range(1, case.length())
    arguments += case[index]
  endforeach
  test('preload-' + name, script_python,
       args: [files('programs.py'), name, launch_script, libredop_preload, arguments],
       suite: ['preload'] + case[0], depends: preload_libraries, env: script_env, timeout: 120)
endforeach
