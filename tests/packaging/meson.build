# These tests build redop for both of Debian's MPIs, whichever this folder is for.
launchers = []
foreach family : ['openmpi', 'mpich']
  launchers += configure_file(input: '../support/launch.in', output: 'launch-' + family,
    configuration: {
      'MPIEXEC': 'mpiexec.' + family,
      'MPI_FAMILY': family,
      'POLITE_POLLING': polite_polling.full_path(),
    })
endforeach

foreach way : ['tarball', 'git', 'subproject']
  test('packaging-' + way, script_python, args: [files('install.py'), way, launchers],
       env: script_env, depends: polite_polling, suite: ['packaging', 'once'], timeout: 300,
       priority: 10)
endforeach

test('packaging-spack', script_python,
     args: [files('spack_recipe.py'), meson.project_version(), meson.project_build_root()],
     env: script_env, suite: ['packaging', 'once'], timeout: 30)
