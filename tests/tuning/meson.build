test('tuning-files', launch, suite: 'coll', timeout: 120,
     args: ['3', executable('files', 'files.c', dependencies: trial_dep)],
     env: {'TUNING_SAMPLE': meson.current_source_dir() / 'format-1.txt'})
