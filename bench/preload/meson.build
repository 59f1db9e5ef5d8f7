# Not installed. It knows nothing of redop, and is run with libredop-preload.so preloaded.
preload_bench = executable('preload-bench', 'compare.c', dependencies: [mpi_dep, m_dep])
