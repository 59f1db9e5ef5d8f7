if not with_python
  if not sanitized
    test('python', find_program('sh'), suite: 'python', timeout: 10,
         args: ['-c', 'echo "skipped: -Dpython names no interpreter"; exit 77'])
  endif
  subdir_done()
endif

in_tree = [files('in_tree.py'), launch.full_path(), python_core]
cases = ['collectives', 'awkward', 'ops', 'functions', 'pending']
python_runs = {
  'cases': {'args': ['3', cases]},
  'programs': {'args': ['programs']},
  'nodes': {'args': ['3', 'awkward.Refusals'], 'env': {'REDOP_NODE_SIZE': '2'}, 'suite': ['once']},
  'numba': {'args': ['2', 'compiled'], 'suite': ['once']},
}
if cuda_standin_found
  python_runs += {'devices': {'args': ['2', 'devices'], 'env': cuda_standin_env,
                              'suite': ['cuda', 'once']}}
endif
# The distribution's NumPy and mpi4py are the oldest that the package takes.
if script_python.full_path() != python.full_path()
  python_runs += {'oldest': {'args': ['2', cases], 'python': script_python, 'suite': ['once']}}
endif
foreach name, run : python_runs
  test('python-' + name, script_python,
       args: [in_tree, run.get('python', python).full_path(), run['args']],
       env: script_env + run.get('env', {}), depends: cuda_standin_depends,
       suite: ['python', 'unsanitized'] + run.get('suite', []), timeout: 120)
endforeach

test('python-install', script_python, args: [files('install.py'), 'checkout', mpi_family, launch.full_path()],
     env: script_env, suite: ['python', 'unsanitized', 'once'], timeout: 300, priority: 1)
