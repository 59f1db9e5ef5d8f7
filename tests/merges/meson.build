merges_common = static_library('merges_common', 'common.c', dependencies: trial_dep)

merges_results = executable('results', 'results.c', 'quantiles.c', link_with: merges_common,
                            dependencies: [trial_dep, cc.find_library('m')])
foreach ranks : ['1', '2', '3', '7']
  test('merges-' + ranks, launch, args: [ranks, merges_results], suite: 'merges', timeout: 240)
endforeach

test('merges-failures', launch, suite: 'merges', timeout: 240,
     args: ['4', executable('failures', 'failures.c', link_with: merges_common,
                            objects: libredop.extract_all_objects(recursive: true),
                            link_args: '-Wl,--wrap=malloc,--wrap=realloc,--wrap=strdup,--wrap=free,' +
                                       '--wrap=rdp_shared_allocate,--wrap=rdp_shared_release,' +
                                       '--wrap=rdp_peer_map,--wrap=rdp_connect',
                            dependencies: [trial_dep, library_deps])])

test('merges-checker', launch, suite: 'merges', timeout: 120,
     args: ['1', executable('checker', 'checker.c', link_with: merges_common,
                            dependencies: trial_dep)])

merges_sizes = executable('sizes', 'sizes.c', link_with: merges_common, dependencies: trial_dep)
test('merges-over-2-gib', launch, suite: ['merges', 'once'], timeout: 240,
     args: ['2', merges_sizes, 'a_value_may_pass_2_gib'])
test('merges-peak-memory', launch, suite: ['merges', 'once'], timeout: 240,
     args: ['9', merges_sizes, '-a_value_may_pass_2_gib'])
