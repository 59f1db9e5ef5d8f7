bench_estimates = executable('estimates', 'estimates.c', 'doubts.c',
                             '../../bench/measuring/statistics.c', '../../bench/reports/doubts.c',
                             include_directories: bench_include,
                             dependencies: [harness_dep, m_dep])
test('bench-estimates', launch, args: ['1', bench_estimates], suite: ['bench', 'once'], timeout: 60)

bench_spy = shared_module('spy', 'spy.c',
  dependencies: [mpi_dep, dl_dep],
  override_options: ['b_sanitize=none'],
)
bench_env = script_env + {
  'BENCH': redop_bench.full_path(),
  'BENCH_LIBRARY': meson.project_build_root() / 'src/libredop.so',
  'BENCH_PLOT': redop_plot.full_path(),
  'BENCH_LAUNCH': launch.full_path(),
  'BENCH_SPY': bench_spy.full_path(),
  'BENCH_JSON': jansson_dep.found().to_string(),
}
foreach name, suites : {'runs': [], 'method': ['once'], 'summary': ['once'], 'tools': ['once']}
  test('bench-' + name, script_python, args: files(name + '.py'), env: bench_env,
       depends: [redop_bench, redop_plot, bench_spy], suite: ['bench'] + suites, timeout: 240)
endforeach

# The cuda and mic suites say so when their tools are missing.
if cuda_standin_found
  test('bench-cuda', script_python, args: [files('devices.py'), 'Cuda'],
       env: bench_env + cuda_standin_env, depends: [redop_bench] + cuda_standin_depends,
       suite: ['bench', 'cuda'], timeout: 120)
endif
if mic_found
  test('bench-mic', script_python, args: [files('devices.py'), 'Mic'],
       env: bench_env + mic_run_env + {'OMP_WAIT_POLICY': 'passive'},
       depends: [redop_bench, bench_offload], suite: ['bench', 'mic'], timeout: 120)
endif

bench_costs = shared_module('pretended_costs', 'pretended_costs.c',
  dependencies: [redop_dep, dl_dep],
  override_options: ['b_sanitize=none'],
)
test('bench-tuner', script_python, args: files('tuner.py'),
     env: bench_env + {'BENCH_COSTS': bench_costs.full_path()},
     depends: [redop_bench, bench_costs], suite: ['bench', 'once'], timeout: 120)
