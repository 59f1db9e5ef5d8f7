ops_program = executable('ops',
  'reduce.c', 'checker.c', 'dot.c', 'exact.c', 'half.c', 'moments.c', 'ordering.c', 'record.c',
  include_directories: '../devices',
  link_with: device_support,
  dependencies: [harness_dep, dl_dep, dependency('mpfr')],
)

dots = [
  'exact_dot_across_ranks', 'exact_dot_refuses_bad_input_on_every_rank',
  'record_of_accumulators_and_indexed_values', 'record_of_dots_alone',
]
across_ranks = dots + [
  'record_of_every_type_and_rule', 'record_with_no_holes',
  'record_that_starts_and_ends_with_padding', 'min_max_argmin_argmax', 'top_k',
  'moments_are_stable', 'half_sums_across_ranks', 'exact_sum_at_the_edges',
  'exact_sum_across_ranks', 'accumulators_in_one_collective',
  'exact_sum_refuses_bad_input_on_every_rank',
]
foreach n : ['1', '2', '3', '4', '5', '6', '7']
  test('ops-' + n, launch, args: [n, ops_program] + (n == '1' ? [] : across_ranks), suite: 'ops',
       env: {'TEST_DEVICE': 'cpu'}, timeout: 120)
endforeach
test('ops-nodes', launch, args: ['5', ops_program] + dots, suite: ['ops', 'once'],
     env: {'TEST_DEVICE': 'cpu', 'REDOP_NODE_SIZE': '2'}, timeout: 120)
test('ops-scatter', launch, args: ['4', ops_program, 'record_that_starts_with_padding_scatters'],
     suite: 'ops', env: {'TEST_DEVICE': 'cpu'}, timeout: 120)
test('ops-baseline', launch, args: ['1', ops_program], suite: ['ops', 'once'],
     env: {'TEST_DEVICE': 'cpu', 'REDOP_ISA': 'baseline'}, timeout: 120)

on_devices = [
  'record_of_every_type_and_rule', 'record_with_no_holes', 'record_leaves_padding_alone',
  'min_max_argmin_argmax', 'top_k', 'moments_are_stable', 'moments_of_extreme_values',
  'half_sums_across_ranks', 'accumulators_in_one_collective',
  'record_of_accumulators_and_indexed_values',
]
if cuda_standin_found
  test('ops-cuda', launch,
       args: ['1', ops_program, 'check_compares_the_device_and_leaves_the_op_there'] + on_devices,
       suite: ['ops', 'cuda', 'once'], env: cuda_standin_env + {'TEST_DEVICE': 'cuda'},
       depends: cuda_standin_depends, timeout: 240)
endif

# The ops stand on the public API alone, so a copy built by an offloading compiler can take the
# place of the library's.
if mic_found and not sanitized
  offloaded_ops = custom_target('liboffloaded_ops.so',
    input: ops_sources,
    output: 'liboffloaded_ops.so',
    depfile: 'offloaded_ops.d',
    depends: libredop,
    command: mic_module + ['-O1', '-I' + meson.project_source_root() / 'src', '-lm',
                           '-Wl,-soname,liboffloaded_ops.so'],
  )
  test('ops-mic', launch,
       args: ['1', 'env', 'LD_PRELOAD=' + offloaded_ops.full_path(), ops_program] + on_devices,
       suite: ['ops', 'mic', 'once'], env: mic_env, depends: offloaded_ops, timeout: 120)
endif
