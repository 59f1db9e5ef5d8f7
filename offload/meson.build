# What a program needs to offload its kernels, and the same for this project's own programs:
#
#   mic_found    clang can offload to the chosen target here
#   mic_module   a custom_target's command that builds a shared library from one C source
#   mic_compile  the same for an object, from C or C++
#   mic_link     the same for a shared library, from such objects
#   mic_run_env  what a program needs in its environment to see the devices
#
# Meson drives only one compiler for a language, hence the commands. Add flags at their ends. The
# first two need `depfile`, and the two that link need `depends: libredop`. What they link finds
# libredop only if that is loaded already, unless mic_build_rpath is added.
mic_found = false
mic_run_env = {}
mic_includes = ['-I' + meson.project_source_root() / 'include'] + mpi_cflags.split()
mic_mpi_libs = mpi_libs
if mpi_module == ''
  foreach word : run_command(show_words, cc.cmd_array(), check: false).stdout().split('\n')
    if word.startswith('-I')
      mic_includes += ['-isystem', word.substring(2)]
    elif word == '-DMPI_ABI'
      mic_includes += word
    elif word.startswith('-L') or word.startswith('-l')
      mic_mpi_libs += word
    endif
  endforeach
endif
if not get_option('mic').allowed()
  subdir_done()
endif

mic_offload_flags = ['-fopenmp', '-fopenmp-targets=' + get_option('offload_target')]
mic_cflags = mic_offload_flags + ['-Wno-pass-failed']
# docs/mic.md says what each of these prevents.
mic_libs = mic_offload_flags + ['-lomptarget', '-Wl,-z,defs', '-Wl,-z,nodelete', '-Wl,-Bsymbolic']

configure_file(input: 'redop-mic.pc.in', output: 'redop-mic.pc',
  install_dir: get_option('libdir') / 'pkgconfig',
  configuration: {
    'VERSION': meson.project_version(),
    'TARGET': get_option('offload_target'),
    'CFLAGS': ' '.join(mic_cflags),
    'LIBS': ' '.join(mic_libs),
  },
)
mic_check = find_program('redop-mic-check', dirs: meson.current_source_dir())
install_data('redop-mic-check', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')

mic_clang = find_program('clang', required: false)
if not mic_clang.found() or meson.is_cross_build() or get_option('default_library') == 'static'
  subdir_done()
endif
trial = run_command(mic_clang, mic_libs, '-shared', '-fPIC', files('trial.c'),
                    '-o', meson.current_build_dir() / 'trial.so', check: false)
mic_found = trial.returncode() == 0 and mic_mpi_libs != []
message('clang offloads to @0@: @1@'.format(get_option('offload_target'), mic_found))

mic_source_flags = mic_includes + ['-O2', '-fPIC', '-Wall', '-Wextra', '-MD', '-MF', '@DEPFILE@']
mic_source_flags += get_option('werror') ? ['-Werror'] : []
mic_files = ['@INPUT@', '-o', '@OUTPUT@']
mic_libredop = get_option('default_library') == 'both' ? libredop.get_shared_lib() : libredop
mic_shared = ['-shared', '-Wl,--as-needed'] + mic_files + mic_libredop.full_path() + mic_mpi_libs
mic_build_rpath = '-Wl,-rpath,' + meson.project_build_root() / 'src'

mic_compile = [mic_clang, '-c'] + mic_cflags + mic_source_flags + mic_files
mic_link = [mic_clang] + mic_shared + mic_libs
mic_module = mic_link + mic_cflags + mic_source_flags

# AddressSanitizer's dlopen ignores the run path by which libomptarget finds its device plugins.
if get_option('b_sanitize').contains('address')
  mic_run_env = {'LD_LIBRARY_PATH': run_command('sh', '-c',
    'printf %s "$("$0" -print-resource-dir)/../..${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"',
    mic_clang, check: true).stdout()}
endif
