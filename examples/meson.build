# One line for each C example. The tests find them in example_programs.
example_names = [
  'sum_or_product',
  'longest_lines',
]

example_programs = {}
foreach name : example_names
  example_programs += {name: executable(name, name + '.c', dependencies: [redop_dep, m_dep])}
endforeach
