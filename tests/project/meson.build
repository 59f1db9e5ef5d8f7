subject = executable('subject', 'subject.c', dependencies: harness_dep,
                     c_args: '-DMESON_VERSION="@0@"'.format(meson.project_version()))
test('project-version', launch, args: ['1', subject, 'version_is_mesons'],
     suite: ['project', 'once'], timeout: 60)

header_flags = mpi_module == '' ? [] : mpi_cflags.split()
checks = {
  'harness': [[launch.full_path(), subject], 'unsanitized'],
  'headers': [header_flags, 'unsanitized'],
  'layers': [[], 'once'],
}
foreach name, check : checks
  test('project-' + name, script_python, args: [files(name + '.py'), check[0]], env: script_env,
       suite: ['project', check[1]], timeout: 120)
endforeach
