trial_dep = declare_dependency(
  link_with: static_library('trial', 'trial.c', dependencies: harness_dep),
  include_directories: '.',
  dependencies: harness_dep,
)

coll_properties = executable('properties', 'properties.c', dependencies: trial_dep)
foreach ranks, rounds : {'2': '4', '9': '2'}
  test('coll-properties-' + ranks, launch, args: [ranks, coll_properties], suite: 'coll',
       timeout: 240, env: {'TEST_ROUNDS': rounds})
endforeach

coll_behaviour = executable('behaviour', 'semantics.c', 'failures.c', dependencies: trial_dep)
foreach ranks : rank_counts
  test('coll-behaviour-' + ranks, launch, args: [ranks, coll_behaviour], suite: 'coll',
       timeout: 240, env: {'ASAN_OPTIONS': 'allocator_may_return_null=1'})
endforeach

coll_resources = executable('resources', 'resources.c', dependencies: trial_dep)
test('coll-resources', launch, args: ['4', coll_resources], suite: 'coll', timeout: 240,
     env: {'TEST_THREADS': '1'})

# MPICH on UCX sometimes hangs in its own MPI_Finalize over TCP: one rank flushes a connection while
# the others already wait for the launcher.
if mpi_family == 'openmpi'
  test('coll-properties-tcp', launch, args: ['3', coll_properties], suite: 'coll', timeout: 240,
       env: {'TEST_TRANSPORT': 'tcp', 'TEST_SEED': '2'})
  # Over TCP no receiver can fetch a message by itself, so the sender depends on its progress.
  test('coll-progress-tcp', launch, suite: 'coll', timeout: 240, env: {'TEST_TRANSPORT': 'tcp'},
       args: ['2', coll_resources, 'a_peer_blocked_in_a_large_send_gets_through'])
endif

test('coll-container', find_program('in_small_shm'), suite: ['coll', 'unsanitized'], timeout: 240,
     args: [launch.full_path(), '3', coll_resources,
            'many_communicators_leave_the_mpi_its_shared_memory'])

# Beside another test, each of its many waits would cost a time slice.
test('coll-endurance', launch, suite: ['coll', 'unsanitized'], timeout: 240, is_parallel: false,
     args: ['2', executable('endurance', 'endurance.c', dependencies: trial_dep)])
test('coll-traffic', launch, suite: ['coll', 'once'], timeout: 240,
     args: ['32', executable('traffic', 'traffic.c', dependencies: trial_dep)])

coll_requests = executable('requests', 'requests.c', 'mismatch.c', dependencies: trial_dep)
foreach ranks, threads : {'2': {}, '5': {'TEST_THREADS': '1'}}
  test('coll-requests-' + ranks, launch, args: [ranks, coll_requests], suite: 'coll', timeout: 240,
       env: threads)
endforeach
test('coll-communicators', launch, suite: 'coll', timeout: 240,
     args: ['4', executable('communicators', 'communicators.c', 'threads.c', dependencies: trial_dep)])

test('coll-failing-calls', find_program('with_mpi_calls'), suite: 'coll', timeout: 240,
     args: [libredop.full_path() + '.p', launch.full_path(), '3',
            executable('failing_calls', 'failing_calls.c', 'faulty_mpi.c',
                       dependencies: [trial_dep, dl_dep])])
test('coll-scarcity', launch, suite: ['coll', 'once'], timeout: 240,
     args: ['5', executable('scarcity', 'scarcity.c', dependencies: trial_dep)])

# Over TCP, a long message needs its receiver's progress all the way.
test('coll-placement', launch, suite: ['coll', 'once'], timeout: 120, env: {'TEST_TRANSPORT': 'tcp'},
     args: ['8', executable('placement', 'placement.c', c_args: library_args,
                            objects: libredop.extract_all_objects(recursive: true),
                            include_directories: private_include,
                            link_args: '-Wl,--wrap=sched_getaffinity,--wrap=nanosleep,' +
                                       '--wrap=syscall,--wrap=rdp_own_quotas',
                            dependencies: [trial_dep, library_deps])])

# The linker takes from here only what a test does not define itself.
library_parts = static_library('library_parts', objects: libredop.extract_all_objects(recursive: true))

test('coll-plans',
     executable('plans', 'plans.c', 'executor.c', include_directories: private_include,
                link_with: library_parts),
     suite: ['coll', 'once'], timeout: 240)

if not sanitized and cc.has_multi_link_arguments('-fsanitize=thread')
  # ThreadSanitizer cannot map its shadow memory under wide address randomisation.
  test('coll-races', find_program('setarch'), suite: ['coll', 'once'], timeout: 240,
       args: ['-R', executable('races', 'races.c', 'one_process.c', engine_sources, transport_sources,
                               include_directories: private_include, link_with: library_parts,
                               c_args: [library_args, '-fsanitize=thread'],
                               link_args: '-fsanitize=thread', dependencies: library_deps)])
endif
