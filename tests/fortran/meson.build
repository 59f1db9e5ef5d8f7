failing_mpi = static_library('failing_mpi', 'failing_mpi.c', dependencies: mpi_dep)
# Meson does not follow Fortran's includes, so a change in one has to show in the command line.
included_tests = []
foreach name : ['merges', 'ready_made', 'requests']
  import('fs').read(name + '.inc')
  included_tests += '-DHASH_OF_@0@=x@1@'.format(name, import('fs').hash(name + '.inc', 'md5'))
endforeach
foreach module, flags : {'mpi': [], 'mpi_f08': ['-DF08']}
  if module not in fortran_bindings
    test('fortran-' + module, find_program('sh'), suite: 'fortran', timeout: 10,
         args: ['-c', 'echo "skipped: built without Fortran for the module $0"; exit 77', module])
    continue
  endif
  program = executable('fortran-' + module, 'modules.F90', fortran_args: flags + included_tests,
                       link_whole: failing_mpi, dependencies: redop_fortran_dep,
                       override_options: 'optimization=0', link_language: 'fortran')
  foreach n, env : {'1': [], '2': ['REDOP_CHECK=1'], '3': []}
    test('fortran-@0@-@1@'.format(module, n), launch, args: [n, program], env: env,
         suite: 'fortran', timeout: 120)
  endforeach
endforeach

if with_fortran
  test('fortran-example', launch, args: ['3', example_programs['modular_product']],
       suite: 'fortran', timeout: 120)
endif
