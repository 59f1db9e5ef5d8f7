# The version of glibc's madvise is that of its first port to the processor.
madvise_version = ''
foreach version : ['2.2.5', '2.17', '2.27', '2.36', '2.3', '2.2', '2.4', '2.0']
  probe = '''int probe(void);
             __asm__(".symver probe, madvise@GLIBC_''' + version + '''");
             int main(void) { return probe(); }'''
  if madvise_version == '' and cc.links(probe)
    madvise_version = 'GLIBC_' + version
  endif
endforeach
if madvise_version == ''
  message('libredop-heap.so is not built: it needs glibc')
  libredop_heap = disabler()
  subdir_done()
endif
heap_script = configure_file(input: 'heap.map.in', output: 'heap.map',
                             configuration: {'MADVISE_VERSION': madvise_version})

# It is loaded into shells and launchers too, which have no MPI and no sanitizer run time.
# initfirst: its fork handlers must be the first registered. now: malloc cannot wait for the loader.
libredop_heap = shared_library('redop-heap', 'below.c', 'malloc.c', 'pages.c', 'policy.c',
  arena_sources,
  c_args: ['-fno-builtin-malloc', '-DMADVISE_VERSION="' + madvise_version + '"'],
  include_directories: private_include,
  dependencies: [dl_dep, threads_dep],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,initfirst', '-Wl,-z,nodelete', '-Wl,-z,now',
              '-Wl,--version-script=' + meson.current_build_dir() / 'heap.map'],
  link_depends: heap_script,
  override_options: ['c_std=c11', 'b_sanitize=none', 'b_asneeded=true', 'b_lto=false'],
  install: true,
)
