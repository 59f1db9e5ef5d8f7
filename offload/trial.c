/* Built during configuration, to learn whether clang has all that offloading takes. */
#include <omp.h>

int ran_on_host(void)
{
    int on_host = 1;
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
    return on_host;
}
