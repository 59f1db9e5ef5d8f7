# Only the lambdas' loops are worth the optimiser's time.
cxx_interface = static_library('cxx-interface', 'interface.cpp', override_options: 'optimization=0',
                               dependencies: harness_dep.partial_dependency(compile_args: true, includes: true))
cxx_ops = executable('cxx-ops', 'ops.cpp', link_whole: cxx_interface, dependencies: harness_dep,
                     override_options: sanitized ? 'optimization=0' : 'debug=false')
foreach n : ['1', '2', '3']
  test('cxx-ops-' + n, launch, args: [n, cxx_ops], suite: 'cxx', timeout: 120)
endforeach
test('cxx-ops-without-shared-memory', launch, args: ['3', cxx_ops], env: ['REDOP_SHARED_MEMORY=0'],
     suite: 'cxx', timeout: 120)
test('cxx-example', launch, args: ['3', example_programs['bounding_box']], suite: 'cxx', timeout: 120)

if mpi_module != ''
  mpi_pc_file = mpi_dep.get_variable(pkgconfig: 'pcfiledir') / mpi_module + '.pc'
  foreach compiler : ['g++', 'clang++']
    test('cxx-compilers-' + compiler, script_python,
         args: [files('compilers.py'), compiler, launch.full_path(), libredop, mpi_pc_file],
         env: script_env, suite: ['cxx', 'once', 'unsanitized'], timeout: 120)
  endforeach
endif
