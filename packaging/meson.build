libdir = get_option('libdir')
package = {
  'VERSION': meson.project_version(),
  'LIBDIR': libdir,
  'INCLUDEDIR': get_option('includedir'),
  'MPI_FAMILY': mpi_family,
}

# redop.pc repeats the MPI's flags and does not require its package. That lets it turn -I into
# -isystem, so that another MPI's wrapper compiler still reads its own mpi.h and the link fails.
# With -I the link would succeed, and the program would have two MPIs.
mpi_cflags = ''
mpi_libs = []
mpi_home = ''
if mpi_module != ''
  pkg_config = find_program('pkg-config', 'pkgconf', native: true)
  search_path = environment()
  search_path.prepend('PKG_CONFIG_PATH', mpi_dep.get_variable(pkgconfig: 'pcfiledir'),
                      get_option('pkg_config_path'))
  cflags = run_command(pkg_config, '--cflags', mpi_module, env: search_path, check: true).stdout()
  libs = run_command(pkg_config, '--libs', mpi_module, env: search_path, check: true).stdout()
  # -pthread does nothing before the link, and nvcc refuses it.
  mpi_cflags = (' ' + cflags.strip()).replace(' -I', ' -isystem ').replace(' -pthread', '')
  # Some MPIs pass on their packager's linker options, which would change the user's program.
  foreach word : libs.replace('-Wl,-rpath -Wl,', '-Wl,-rpath,').split()
    if word.startswith('-Wl,-rpath') or not word.startswith('-Wl,')
      mpi_libs += word
    endif
  endforeach
  # Open MPI 4's mpi.h gives every C++ file inline classes that need this library.
  cxx_classes = cc.find_library('mpi_cxx', required: false,
                                dirs: mpi_dep.get_variable(pkgconfig: 'libdir', default_value: '/'))
  if mpi_family == 'openmpi' and mpi_dep.version().version_compare('< 5') and cxx_classes.found()
    mpi_libs += '-Wl,--push-state,--as-needed,-lmpi_cxx,--pop-state'
  endif
  mpi_home = mpi_dep.get_variable(pkgconfig: 'prefix', default_value: '')
endif

# What a static libredop needs besides the MPI.
system_libs = ['-pthread']
foreach flag, library : {'-lm': m_dep, '-ldl': dl_dep, '-lrt': rt_dep}
  if library.found()
    system_libs += flag
  endif
endforeach

has_shared = get_option('default_library') != 'static'
has_static = get_option('default_library') != 'shared'
rpath = has_shared and get_option('prefix') != '/usr' ? ['-Wl,-rpath,${libdir}'] : []

configure_file(input: 'redop.pc.in', output: 'redop.pc', install_dir: libdir / 'pkgconfig',
  configuration: package + {
    # pkg-config recognises /usr only when it is spelled out.
    'PREFIX': get_option('prefix') == '/usr' ? '/usr' : '${pcfiledir}/..' / way_to_prefix['libdir'],
    'LIBDIR': '${prefix}' / libdir,
    'INCLUDEDIR': '${prefix}' / get_option('includedir'),
    'MPI_CFLAGS': mpi_cflags,
    'LIBS': ' '.join(rpath + ['-lredop'] + mpi_libs + (has_shared ? [] : system_libs)),
    'REQUIRES': has_shared ? 'Requires.private' : 'Requires',
    'SYSTEM_LIBS': ' '.join(system_libs),
  },
)

package += {
  'WAY_TO_PREFIX': way_to_prefix['libdir'],
  'MPI_HOME': mpi_home,
  'MPI_WRAPPER': mpi_module == '' ? cc.cmd_array()[-1] : '',
  'HAS_SHARED': has_shared.to_string(),
  'HAS_STATIC': has_static.to_string(),
  'HAS_FORTRAN': (fortran_bindings != []).to_string(),
  'FFI_LIBDIR': ffi_dep.get_variable(pkgconfig: 'libdir', default_value: ''),
  'SYSTEM_LIBS': ';'.join(system_libs),
}
foreach name : ['redop-config.cmake', 'redop-config-version.cmake']
  configure_file(input: name + '.in', output: name, format: 'cmake@', configuration: package,
                 install_dir: libdir / 'cmake' / 'redop')
endforeach
