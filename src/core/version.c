#include <redop.h>

#define TEXT(number) #number
#define DOTTED(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char REDOP_MPI_ABI_ = 1;

const char *redop_version(void)
{
    return DOTTED(REDOP_VERSION_MAJOR, REDOP_VERSION_MINOR, REDOP_VERSION_PATCH);
}
