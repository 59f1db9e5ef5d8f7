# One line for each C example. The tests find them in example_programs.
example_names = [
  'sum_or_product',
  'longest_lines',
  'pipelined_cg',
]

example_programs = {}
foreach name : example_names
  example_programs += {name: executable(name, name + '.c', dependencies: [redop_dep, m_dep])}
endforeach

if add_languages('cpp', native: false, required: false)
  example_programs += {
    'bounding_box': executable('bounding_box', 'bounding_box.cpp', dependencies: redop_dep),
  }
endif
if with_fortran
  example_programs += {
    'modular_product': executable('modular_product', 'modular_product.f90',
                                  dependencies: redop_fortran_dep),
  }
endif

# A plugin and its host. Built as here, it combines on the CPU; docs/plugins.md makes it offload.
plugin_example = shared_module('plugin', 'plugin.c', name_prefix: '', dependencies: redop_dep)
plugin_example_host = executable('plugin_host', 'plugin_host.c', dependencies: [mpi_dep, dl_dep])

if cuda_api_dep.found()
  gpu_struct = executable('gpu_struct', 'gpu_struct.c', dependencies: [redop_dep, cuda_api_dep])
endif
