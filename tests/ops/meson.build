ops_program = executable('ops',
  'reduce.c', 'checker.c', 'exact.c', 'half.c', 'moments.c', 'ordering.c', 'record.c',
  include_directories: '../devices',
  link_with: device_support,
  dependencies: [harness_dep, dl_dep, dependency('mpfr')],
)

across_ranks = [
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
test('ops-baseline', launch, args: ['1', ops_program], suite: ['ops', 'once'],
     env: {'TEST_DEVICE': 'cpu', 'REDOP_ISA': 'baseline'}, timeout: 120)
if cuda_standin_found
  test('ops-cuda', launch, args: ['1', ops_program], suite: ['ops', 'cuda', 'once'],
       env: cuda_standin_env + {'TEST_DEVICE': 'cuda'}, depends: cuda_standin_depends, timeout: 240)
endif
