core_tests = {}
foreach name, more : {'reductions': [], 'lifetime': ['holding.c'], 'ops': [], 'failing_mpi': []}
  core_tests += {name: executable(name, name + '.c', more,
    c_args: '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
    dependencies: [harness_dep, dl_dep],
  )}
endforeach

# MPICH 4.0's and Intel MPI's default for an op that does not commute misplaces data with holes.
core_reduce_scatter = ['I_MPI_ADJUST_REDUCE_SCATTER_BLOCK=3', 'I_MPI_ADJUST_IREDUCE_SCATTER_BLOCK=3']
foreach call : ['REDUCE_SCATTER', 'REDUCE_SCATTER_BLOCK']
  core_reduce_scatter += ['MPIR_CVAR_@0@_INTRA_ALGORITHM=recursive_doubling'.format(call),
                          'MPIR_CVAR_I@0@_INTRA_ALGORITHM=sched_recursive_doubling'.format(call)]
endforeach
foreach n : rank_counts
  test('core-reductions-' + n, launch, args: [n, core_tests['reductions']], suite: 'core',
       env: core_reduce_scatter, timeout: 120)
endforeach
test('core-ops', launch, args: ['1', core_tests['ops']], suite: 'core', timeout: 120)
test('core-lifetime', launch, args: ['2', core_tests['lifetime']], env: ['TEST_THREADS=1'],
     suite: 'core', timeout: 120)
test('core-failing-mpi', launch, args: ['1', core_tests['failing_mpi']], suite: 'core', timeout: 120)
test('core-vendors',
     executable('vendors', 'vendors.c', include_directories: private_include,
                objects: libredop.extract_all_objects(recursive: false), dependencies: library_deps),
     suite: ['core', 'unsanitized'], timeout: 60)

# It replaces malloc, as the sanitizers do.
if not sanitized
  core_resources = executable('resources', 'resources.c', dependencies: [harness_dep, dl_dep],
                              export_dynamic: true)
  test('core-resources', launch, args: ['1', core_resources], suite: ['core', 'unsanitized'],
       timeout: 300)
  test('core-thunk-cycles', launch, args: ['1', core_resources, 'a_million_cycles'],
       env: ['REDOP_TRAMPOLINE=static'], suite: ['core', 'unsanitized'], timeout: 300)
  test('core-pending-cycles', launch, args: ['2', core_resources, 'a_million_cycles'],
       suite: ['core', 'unsanitized'], timeout: 300, is_parallel: false)
endif

core_process = executable('process', 'process.c', dependencies: harness_dep)
foreach scene, n : {'finalize': '2', 'first-use-in-finalize': '1', 'fork': '1', 'mdwe': '1'}
  test('core-' + scene, launch, args: [n, core_process, scene], suite: 'core', timeout: 120)
endforeach

core_python = find_program('python3')
test('core-aborts', core_python, args: [files('aborts.py'), launch.full_path(), core_process],
     suite: 'core', timeout: 120)
test('core-examples', core_python,
     args: [files('examples.py'), launch.full_path(), example_programs['sum_or_product'],
            example_programs['longest_lines'], example_programs['pipelined_cg']],
     suite: ['core', 'once'], timeout: 120)

# scripts/check-aarch64 builds this too.
test('core-trampolines-alone',
     executable('trampolines_alone', 'trampolines_alone.c', include_directories: private_include,
                objects: libredop.extract_objects(trampoline_sources),
                dependencies: [ffi_dep, threads_dep]),
     suite: ['core', 'once'], timeout: 120)

core_sessions = executable('sessions', 'sessions.c', dependencies: [redop_dep, threads_dep, dl_dep])
if cc.has_header_symbol('mpi.h', 'MPI_SESSION_NULL', dependencies: mpi_dep)
  foreach scene : ['alone', 'after-init', 'before-init', 'restarts', 'attached', 'failing']
    test('core-sessions-' + scene, script_python,
         args: [files('sessions.py'), scene, launch_script, core_sessions, libredop_preload],
         suite: 'core', depends: preload_core, env: script_env, timeout: 120)
  endforeach
else
  test('core-sessions', core_sessions, suite: ['core', 'once'], timeout: 60)
endif
