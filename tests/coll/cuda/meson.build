if not cuda_standin_found
  subdir_done()
endif

coll_on_cuda = executable('collectives_on_cuda', 'devices.c', 'aware_mpi.c',
                          dependencies: [trial_dep, cuda_driver_dep])
foreach ranks : ['2', '5']
  test('cuda-paths-' + ranks, launch, args: [ranks, coll_on_cuda], suite: 'cuda', timeout: 240,
       env: cuda_standin_env, depends: cuda_standin_depends)
endforeach
# More sources than one launch takes.
test('cuda-paths-9', launch, suite: ['cuda', 'once'], timeout: 240, env: cuda_standin_env,
     args: ['9', coll_on_cuda, 'on_a_node_the_data_stays_on_the_devices'],
     depends: cuda_standin_depends)
