mic_threads = executable('mic_threads', 'threads.c', include_directories: '../devices',
                         link_with: [device_support, device_kernels],
                         dependencies: [harness_dep, dl_dep])
test('mic-threads', launch, args: ['1', mic_threads], suite: 'mic', env: {'TEST_THREADS': '1'},
     timeout: 120)

if host_machine.cpu_family() == 'x86_64'
  foreach compiler : ['gcc', 'clang']
    test('mic-knights-landing-' + compiler, find_program('knights_landing.sh'),
         args: [compiler, files('widths.c'), device_kernel_source, '--', mic_includes],
         suite: ['mic', 'once'], timeout: 120)
  endforeach
endif

# Idle OpenMP threads would spin, and take the cores from the other ranks.
mic_env = {'TEST_DEVICE': 'mic', 'TEST_DEVICE_REQUIRED': '1', 'TEST_THREADS': '1',
           'OMP_NUM_THREADS': '2', 'OMP_WAIT_POLICY': 'passive', 'KMP_BLOCKTIME': '0'} + mic_run_env
shell = find_program('sh')
skip_without_offload = ['-c',
  'echo "skipped: needs -Dmic, and a clang that offloads (clang, clang-tools, libomp-dev)"; exit 77']

if not mic_found
  test('mic', shell, args: skip_without_offload, suite: ['mic', 'once'], timeout: 10)
  subdir_done()
endif

# The programs themselves are the usual compiler's, as libredop is; only the kernels are clang's.
mic_kernels = {}
foreach name, source : {'suite': device_kernel_source, 'witness': files('witness.c')}
  library = 'libmic_' + name + '.so'
  mic_kernels += {name: custom_target(library, input: source, output: library,
    depfile: name + '.d', command: mic_module + ['-Wl,-soname,' + library], depends: libredop)}
endforeach

foreach name, ranks : device_runs
  program = executable('mic_' + name, link_whole: device_tests[name],
                       link_with: [device_support, mic_kernels['suite']],
                       dependencies: [harness_dep, dl_dep])
  foreach n : ranks
    test('mic-@0@-@1@'.format(name, n), launch, args: [n, program], suite: 'mic', env: mic_env,
         timeout: 120)
  endforeach
endforeach

mic_offload = executable('mic_offload', 'offload.c',
  include_directories: ['../devices', private_include],
  link_with: [device_support, mic_kernels['suite'], mic_kernels['witness']],
  dependencies: [harness_dep, dl_dep, ffi_dep],
)
test('mic-offload', launch, args: ['1', mic_offload], suite: 'mic', env: mic_env, timeout: 120)

test('mic-pkg-config', find_program('pkg_config.sh'),
     args: [meson.project_source_root(), meson.project_build_root(), mic_clang.full_path(),
            mic_includes, mic_mpi_libs],
     env: mic_env, depends: [plugin_example, plugin_example_host],
     suite: ['mic', 'once'], timeout: 120)
