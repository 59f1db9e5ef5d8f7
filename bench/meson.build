jansson_dep = dependency('jansson', version: '>= 2.8', required: get_option('json'))

# The hand-written baselines get their flags here, whatever the build type.
bench_tuned = static_library('bench_tuned', 'functions.c', 'totals.c',
  dependencies: redop_dep,
  override_options: ['optimization=3', 'b_sanitize=none'],
)
bench_untuned = static_library('bench_untuned', 'functions.c',
  c_args: '-DUNTUNED',
  dependencies: redop_dep,
  override_options: ['optimization=2'],
)

bench_sources = files('about.c', 'buffers.c', 'calls.c', 'csv.c', 'data.c', 'failure.c', 'fields.c',
                      'kernels.c', 'machine.c', 'main.c', 'measure.c', 'memory.c', 'operations.c',
                      'options.c', 'report.c', 'statistics.c', 'table.c', 'variants.c', 'device.c', 'cuda.c', 'mic.c')
bench_module_dir = get_option('libdir') / 'redop'
bench_args = ['-DMODULE_DIR="' + way_to_prefix['bindir'] / bench_module_dir + '"']
if jansson_dep.found()
  bench_sources += files('json.c')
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
  foreach name : ['kernels', 'offload']
    bench_offload_objects += custom_target(input: name + '.c', output: name + '-mic.o',
                                           depfile: name + '-mic.d', command: mic_compile)
  endforeach
  bench_offload = custom_target(input: bench_offload_objects, output: 'redop-bench-mic.so',
    command: mic_link,
    depends: libredop,
    install: true,
    install_dir: bench_module_dir,
  )
endif

install_data('redop-plot', 'redop-sweep', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
install_man('redop-bench.1')

subdir('cxx')

if with_tests or get_option('examples')
  subdir('preload')
endif
