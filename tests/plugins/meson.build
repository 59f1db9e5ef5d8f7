if get_option('default_library') == 'static'
  test('plugins', shell, args: ['-c', 'echo "skipped: needs a shared libredop"; exit 77'],
       suite: ['plugins', 'once'], timeout: 10)
  subdir_done()
endif

plugin_host = executable('plugin_host', 'host.c', dependencies: [mpi_dep, dl_dep])
plugins = [shared_module('plain', 'plugin.c', name_prefix: '', dependencies: redop_dep)]

# Each entry is one process: its scenarios, in order, and its further suites.
plugin_runs = {
  'cpu': [['cycles_on_cpu', 'pending_on_cpu', 'alive_on_cpu'], []],
  'cpu-late-close': [['late_close_on_cpu'], []],
}

if not mic_found
  test('plugins-mic', shell, args: skip_without_offload, suite: ['plugins', 'once'], timeout: 10)
else
  plugin_objects = {}
  foreach name, flags : {
    'first': [],
    'second': ['-DBUILD=2'],
    'namespace': ['-DBUILD=3', '-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
  }
    language = name == 'namespace' ? 'c++' : 'c'
    plugin_objects += {name: custom_target(name + '.o', input: 'plugin.c', output: name + '.o',
      depfile: name + '.d', command: [mic_clang, '-c', '-x', language] + flags + mic_cflags +
                                   mic_source_flags + mic_files)}
  endforeach

  # Each plugin's inputs, and the command that links it.
  sound_link = mic_link + mic_build_rpath
  plain_link = [mic_clang] + mic_shared + mic_build_rpath
  bare_link = plain_link + mic_offload_flags
  archive = custom_target('first.a', input: plugin_objects['first'], output: 'libfirst.a',
                          command: [find_program('ar'), 'rcs', '@OUTPUT@', '@INPUT@'])
  plugin_links = {
    'first': [plugin_objects['first'], sound_link],
    'second': [plugin_objects['second'], sound_link],
    'namespace': [plugin_objects['namespace'], sound_link],
    'bare_first': [plugin_objects['first'], bare_link],
    'bare_second': [plugin_objects['second'], bare_link],
    'no_image': [plugin_objects['first'], plain_link + ['-fopenmp', '-lomptarget']],
    'archived': [archive, sound_link + '-Wl,-u,plugin_table'],
  }
  plugin_builds = {
    'host_only': plain_link + '-fopenmp',
    'gcc_openmp': [find_program('gcc'), '-fopenmp', '-foffload=disable', '-DREDOP_OFFLOAD=1'] +
                  mic_shared + mic_build_rpath,
    'unresolved': bare_link + ['-DUNRESOLVED'],
  }

  nvcc = find_program(cuda_toolkit / 'bin/nvcc', required: false)
  with_nvcc = cuda_standin_found and nvcc.found()
  if with_nvcc
    cuda_object = custom_target('with_cuda.o', input: 'with_cuda.cu', output: 'with_cuda.o',
      depfile: 'with_cuda.d',
      command: [nvcc, '-c', '-Xcompiler', '-fPIC', '-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX',
                '-MD', '-MF', '@DEPFILE@'] + mic_includes + mic_files)
    plugin_links += {'with_cuda': [[plugin_objects['first'], cuda_object],
      sound_link + [cuda_library_dir / 'libcudart_static.a', '-lstdc++']]}
  endif

  foreach name, link : plugin_links
    plugin = custom_target(name + '.so', input: link[0], output: name + '.so', command: link[1],
                           depends: libredop)
    plugins += plugin
    if name == 'first'
      plugins += custom_target('foreign.so', input: plugin, output: 'foreign.so',
                               command: [find_program('make_foreign.sh'), '@INPUT@', '@OUTPUT@'])
    endif
  endforeach
  foreach name, command : plugin_builds
    plugins += custom_target(name + '.so', input: 'plugin.c', output: name + '.so',
      depfile: name + '.d', command: command + mic_source_flags, depends: libredop)
  endforeach

  plugin_runs += {
    'offload': [['two_at_once', 'in_namespace', 'bad_index', 'pending_and_alive_on_mic',
                 'no_host_fallback', 'broken_builds', 'beside_broken_image'], []],
    'bare': [['closed_unused', 'bare_links', 'cycles_on_mic', 'late_close_on_mic'], ['once']],
    'broken': [['broken_builds'], ['once']],
    'beside-libgomp': [['gcc_openmp_first', 'two_at_once'], ['once']],
    'missing': [['missing'], ['once']],
    'disabled': [['disabled'], ['once']],
  }
  if with_nvcc
    plugin_runs += {'nvcc': [['with_cuda'], ['once']]}
  else
    test('plugins-nvcc', shell,
         args: ['-c', 'echo "skipped: install g++ and a CUDA toolkit that has nvcc"; exit 77'],
         suite: ['plugins', 'once'], timeout: 10)
  endif

  test('plugins-check', find_program('check_builds.sh'), depends: plugins,
       args: [mic_check.full_path(), meson.current_build_dir()], suite: ['plugins', 'once'],
       timeout: 120)
endif

foreach name, run : plugin_runs
  foreach scope : ['local', 'global']
    test('plugins-@0@-@1@'.format(name, scope), launch,
         args: ['2', plugin_host, meson.current_build_dir(), scope, run[0]],
         env: mic_env + (name == 'nvcc' ? cuda_standin_env : {}),
         depends: plugins + (name == 'nvcc' ? cuda_standin_depends : []),
         suite: ['plugins'] + run[1], timeout: 120)
  endforeach
endforeach
