# The sanitizers bring a malloc of their own, which would come first.
foreach name : ['calls', 'children', 'hooks']
  program = executable(name, name + '.c', link_with: libredop_heap, dependencies: [probes_dep, dl_dep])
  test('heap-' + name, launch, args: ['1', program], suite: ['heap', 'unsanitized'], timeout: 120)
endforeach

test('heap-preloaded', script_python,
     args: [files('preloaded.py'), launch_script, libredop_heap, executable('unaware', 'unaware.c')],
     suite: ['heap', 'unsanitized'], env: script_env, timeout: 120)

test('heap-in-place', script_python,
     args: [files('in_place.py'), launch_script,
            executable('in_place', 'in_place.c', dependencies: harness_dep), libredop_heap,
            libredop_preload],
     suite: ['heap', 'unsanitized'], depends: preload_core, env: script_env, timeout: 120)
