# Each program has its own copy of the memory code, beside libredop's.
probes_dep = declare_dependency(
  link_with: static_library('probes', 'probes.c', memory_sources,
                            include_directories: private_include, dependencies: harness_dep),
  include_directories: [include_directories('.'), private_include],
  dependencies: harness_dep,
)

# The sanitizers' own address space and descriptors do not fit under the limits of `confined`.
foreach name, case : {
  'blocks': ['1', []], 'fork': ['2', []], 'peers': ['3', []], 'confined': ['1', ['once']],
}
  test('memory-' + name, launch, args: [case[0], executable(name, name + '.c', dependencies: probes_dep)],
       suite: ['memory'] + case[1], timeout: 120, env: {'TEST_THREADS': '1'})
endforeach
