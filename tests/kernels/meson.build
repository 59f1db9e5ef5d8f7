kernels_test = executable('kernels', 'kernels.c', dependencies: harness_dep)
foreach n : ['1', '3', '4']
  test('kernels-' + n, launch, args: [n, kernels_test], suite: 'kernels', timeout: 120)
endforeach
foreach isa : ['baseline', 'avx2', 'avx512']
  test('kernels-' + isa, launch, args: ['1', kernels_test, 'every_length_and_misalignment'],
       env: ['REDOP_ISA=' + isa], suite: 'kernels', timeout: 120)
endforeach

kernels_builtin = executable('builtin', 'builtin.c', dependencies: harness_dep)
test('kernels-builtin', launch, args: ['3', kernels_builtin], suite: 'kernels', timeout: 120)
test('kernels-builtin-baseline', launch, args: ['1', kernels_builtin],
     env: ['REDOP_ISA=baseline'], suite: ['kernels', 'once'], timeout: 120)

test('kernels-operands', launch,
     args: ['2', executable('operands', 'operands.c', dependencies: harness_dep)],
     env: ['TEST_THREADS=1'], suite: 'kernels', timeout: 120)

test('kernels-descriptor', launch,
     args: ['1', executable('descriptor', 'descriptor.c', include_directories: private_include,
                            dependencies: harness_dep)],
     suite: ['kernels', 'once'], timeout: 120)

test('kernels-loops-alone',
     executable('loops_alone', 'loops_alone.c', include_directories: public_include,
                dependencies: mpi_dep),
     suite: ['kernels', 'once'], timeout: 120)

if mpi_module != ''
  foreach compiler : ['gcc', 'clang']
    test('kernels-compile-' + compiler, find_program('python3'),
         args: [files('compile.py'), compiler, meson.project_source_root() / 'include',
                mpi_dep.get_variable('includedir')],
         suite: ['kernels', 'once'], timeout: 300)
  endforeach
endif
