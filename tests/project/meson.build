subject = executable('subject', 'subject.c', dependencies: harness_dep,
                     c_args: '-DMESON_VERSION="@0@"'.format(meson.project_version()))
test('project-version', launch, args: ['1', subject, 'version_is_mesons'],
     suite: ['project', 'once'], timeout: 60)

# What a compiler other than Meson's needs to find redop.h and mpi.h.
header_flags = mic_includes
sample_flags = header_flags + (cuda_include_dir == '' ? [] : ['-isystem', cuda_include_dir])
shared_libredop = get_option('default_library') == 'both' ? libredop.get_shared_lib() : libredop
checks = {
  'harness': ['unsanitized', [files('harness.py'), launch.full_path(), subject]],
  'headers': ['unsanitized', [files('headers.py'), header_flags]],
  'layers': ['once', [files('layers.py')]],
  'links': ['once', [files('docs.py'), 'links']],
  'symbols': ['unsanitized', [files('symbols.py'), shared_libredop]],
  'report': ['once', [files('report.py')]],
  'samples': ['once', [files('docs.py'), 'samples', meson.project_build_root(), sample_flags]],
}
if get_option('default_library') == 'both'
  checks += {'calls': ['once', [files('calls.py'), libredop.get_static_lib()]]}
endif
foreach name, check : checks
  test('project-' + name, script_python, args: check[1], env: script_env,
       suite: ['project', check[0]], timeout: 120)
endforeach
