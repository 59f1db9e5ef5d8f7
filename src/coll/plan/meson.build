library_sources += files(
  'chain.c', 'choice.c', 'doubling.c', 'exchange.c', 'grouping.c', 'halves.c', 'halving.c',
  'nested_slices.c', 'plan.c', 'prefix_tree.c', 'slices.c', 'tree.c',
)
library_sources += files('merge_plan.c', 'rule_text.c', 'rules.c')
