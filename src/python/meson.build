# The module holds a copy of the library, so the package needs no other install.
# Debian puts its own NumPy's headers among Python's, so these must come first.
numpy_include = run_command(python, '-c', 'import numpy; print(numpy.get_include())', check: true)
python_core = python.extension_module('_core',
  files('core/agreement.c', 'core/arrays.c', 'core/bridge.c', 'core/callbacks.c',
        'core/collectives.c', 'core/handle.c', 'core/module.c', 'core/own_ops.c', 'core/ready_ops.c',
        'core/requests.c', 'core/shortcut.c', 'core/statistics.c'),
  c_args: library_args + ['-DRDPY_VERSION="@0@"'.format(meson.project_version()),
                          '-I' + numpy_include.stdout().strip()],
  include_directories: private_include,
  dependencies: library_deps + [python.dependency(include_type: 'system')],
  link_with: get_option('default_library') == 'both' ? libredop.get_static_lib() : libredop,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'core/core.map',
              '-Wl,-z,nodelete'],
  link_depends: 'core/core.map',
  gnu_symbol_visibility: 'hidden',
  install: for_wheel,
  subdir: 'redop',
)

if for_wheel
  install_subdir('redop', install_dir: python.get_install_dir(pure: false),
                 exclude_directories: '__pycache__')
endif
