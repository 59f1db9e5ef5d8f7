# Each folder is a suite. Two more suites say where a test need not run:
#   once        its outcome does not depend on the MPI or on the sanitizers
#   unsanitized it cannot run under the sanitizers, or would take too long there
add_languages('cpp', native: false)
sanitized = get_option('b_sanitize') != 'none'

subdir('support')
foreach suite : ['core', 'kernels', 'coll', 'devices', 'cuda', 'coll/cuda', 'mic', 'plugins', 'ops', 'merges',
                 'bench', 'cxx', 'fortran', 'python', 'preload', 'memory', 'heap',
                 'tuning', 'packaging', 'project']
  subdir(suite)
endforeach
