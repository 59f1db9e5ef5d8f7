project('app', 'c', default_options: ['c_std=c99'])

executable('app', 'app.c', dependencies: dependency('redop', version: '>= 0.1'), install: true)
