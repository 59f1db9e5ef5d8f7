# One suite for every kind of device, which TEST_DEVICE names. Another kind's folder runs each of
# device_programs with the ranks that device_runs lists, and with TEST_THREADS=1.
device_kernel_source = files('kernels.c')
device_support = static_library('device_support', 'device.c', 'subjects.c',
                                dependencies: harness_dep)
device_kernels = static_library('device_kernels', device_kernel_source, dependencies: redop_dep)

device_runs = {'local': ['1'], 'plain_mpi': ['3'], 'collectives': ['2', '3']}
device_tests = {}
device_programs = {}
foreach name, ranks : device_runs
  tests = static_library('device_' + name, name + '.c', dependencies: harness_dep)
  program = executable(name, link_whole: tests, link_with: [device_support, device_kernels],
                       dependencies: [harness_dep, dl_dep])
  device_tests += {name: tests}
  device_programs += {name: program}
  test('devices-cpu-' + name, launch, args: [ranks[0], program], suite: 'devices',
       env: {'TEST_DEVICE': 'cpu', 'TEST_THREADS': '1'}, timeout: 120)
endforeach

# These call the library's hidden functions.
internals_dep = declare_dependency(
  include_directories: [private_include, include_directories('../support')],
  dependencies: [check_dep, library_deps],
)
foreach name : ['typemap', 'sharing']
  program = executable(name, name + '.c', '../support/harness.c', dependencies: internals_dep,
                       objects: libredop.extract_all_objects(recursive: true))
  test('devices-' + name, launch, args: ['1', program], suite: 'devices',
       env: {'TEST_THREADS': '1'}, timeout: 120)
endforeach
