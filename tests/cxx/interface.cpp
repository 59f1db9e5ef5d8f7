/* The rest of redop.hpp. Its parts are one file to the compiler, since each file costs seconds. */
#include "arguments.hpp"
#include "merges.hpp"
#include "requests.hpp"
