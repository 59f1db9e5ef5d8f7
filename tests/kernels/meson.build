kernels_test = executable('kernels', 'kernels.c', dependencies: harness_dep)
foreach n : ['1', '3', '4']
  test('kernels-' + n, launch, args: [n, kernels_test], suite: 'kernels', timeout: 120)
endforeach
foreach isa : ['baseline', 'avx2', 'avx512']
  test('kernels-' + isa, launch, args: ['1', kernels_test, 'every_length_and_misalignment'],
       env: ['REDOP_ISA=' + isa], suite: 'kernels', timeout: 120)
endforeach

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
