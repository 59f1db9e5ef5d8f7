if not with_fortran
  test('fortran', find_program('sh'), args: ['-c', 'echo "skipped: built without Fortran"; exit 77'],
       suite: 'fortran', timeout: 10)
  subdir_done()
endif

foreach module, flags : {'mpi': [], 'mpi_f08': ['-DF08']}
  program = executable('fortran-' + module, 'modules.F90', fortran_args: flags,
                       dependencies: redop_fortran_dep, override_options: 'optimization=0')
  foreach n, env : {'1': [], '2': ['REDOP_CHECK=1'], '3': []}
    test('fortran-@0@-@1@'.format(module, n), launch, args: [n, program], env: env,
         suite: 'fortran', timeout: 120)
  endforeach
endforeach
test('fortran-example', launch, args: ['3', example_programs['modular_product']], suite: 'fortran',
     timeout: 120)
