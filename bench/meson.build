jansson_dep = dependency('jansson', version: '>= 2.8', required: get_option('json'))

# The hand-written baselines get their flags here, whatever the build type.
bench_tuned = static_library('bench_tuned', 'workloads/functions.c', 'variants/totals.c',
  'variants/merges.c',
  include_directories: include_directories('../src/ops/merges'),
  dependencies: redop_dep,
  override_options: ['optimization=3', 'b_sanitize=none'],
)
bench_untuned = static_library('bench_untuned', 'workloads/functions.c',
  c_args: '-DUNTUNED',
  dependencies: redop_dep,
  override_options: ['optimization=2'],
)

# Each folder calls only those above it in this list.
bench_sources = files(
  'support/failure.c', 'support/library.c', 'support/machine.c',
  'workloads/collectives.c', 'workloads/kernels.c', 'workloads/operations.c',
  'command_line/options.c',
  'devices/cuda.c', 'devices/device.c', 'devices/memory.c', 'devices/mic.c',
  'variants/contender.c', 'variants/device_calls.c', 'variants/exchange.c', 'variants/lineup.c',
  'variants/mpi_calls.c', 'variants/redop_calls.c', 'variants/variants.c',
  'measuring/buffers.c', 'measuring/data.c', 'measuring/measure.c', 'measuring/statistics.c',
  'measuring/entries.c', 'measuring/terms.c',
  'reports/csv.c', 'reports/doubts.c', 'reports/fields.c', 'reports/output.c', 'reports/progress.c',
  'reports/report.c', 'reports/summary.c', 'reports/table.c',
  'tuner/candidates.c', 'tuner/job.c', 'tuner/race.c', 'tuner/rule_file.c', 'tuner/tuner.c',
  'about.c', 'main.c',
)
bench_include = include_directories('.')
bench_module_dir = get_option('libdir') / 'redop'
bench_args = ['-DMODULE_DIR="' + way_to_prefix['bindir'] / bench_module_dir + '"']
if jansson_dep.found()
  bench_sources += files('reports/json.c')
  bench_args += '-DHAVE_JANSSON'
endif

redop_bench = executable('redop-bench', bench_sources,
  c_args: bench_args,
  link_with: [bench_tuned, bench_untuned],
  dependencies: [redop_dep, jansson_dep, m_dep, dl_dep],
  install_rpath: bindir_rpath,
  install: true,
)

# Only --device mic loads this, so redop-bench itself needs neither clang nor OpenMP.
if mic_found
  bench_offload_objects = []
  foreach source : ['workloads/kernels.c', 'devices/offload.c']
    bench_offload_objects += custom_target(input: source, output: '@BASENAME@-mic.o',
      depfile: '@BASENAME@-mic.d',
      command: mic_compile + ['-I' + meson.current_source_dir()],
    )
  endforeach
  bench_offload = custom_target(input: bench_offload_objects, output: 'redop-bench-mic.so',
    command: mic_link,
    depends: libredop,
    install: true,
    install_dir: bench_module_dir,
  )
endif

# One file, which can be copied to a machine that has only Python and matplotlib.
redop_plot = custom_target(output: 'redop-plot',
  command: [find_program('python3'), '-m', 'zipapp', meson.current_source_dir() / 'plot',
            '--python', '/usr/bin/env python3', '--output', '@OUTPUT@'],
  depend_files: files('plot/__main__.py', 'plot/redop_plot/__init__.py', 'plot/redop_plot/command.py',
                      'plot/redop_plot/figures.py', 'plot/redop_plot/painter.py',
                      'plot/redop_plot/panels.py', 'plot/redop_plot/reading.py',
                      'plot/redop_plot/results.py', 'plot/redop_plot/summary.py'),
  install: true,
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)
install_data('tools/redop-sweep', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
install_man('redop-bench.1')

subdir('cxx')
subdir('python')

if with_tests or get_option('examples')
  subdir('heap')
  subdir('preload')
endif
