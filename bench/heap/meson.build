# Not installed. It is run with libredop-heap.so preloaded, on glibc.
if cc.has_function('__libc_malloc')
  executable('heap-bench', 'cost.c', dependencies: redop_dep)
endif
