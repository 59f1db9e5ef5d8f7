#include "core/vendor.h"
#include "core/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum interface { OTHER_INTERFACE, OPEN_MPI_INTERFACE, MPICH_INTERFACE };
static const char *const interface_names[] = {"another MPI", "Open MPI", "MPICH"};

#if defined(MPI_ABI_VERSION)
#define OWN_INTERFACE OTHER_INTERFACE
#elif defined(OPEN_MPI)
#define OWN_INTERFACE OPEN_MPI_INTERFACE
#elif defined(MPICH_VERSION)
#define OWN_INTERFACE MPICH_INTERFACE
#else
#define OWN_INTERFACE OTHER_INTERFACE
#endif

/* By words in the first line of the banner. The first row that fits counts. */
enum { VENDOR_OPEN_MPI, VENDOR_CRAY, VENDOR_INTEL, VENDOR_MVAPICH, VENDOR_MPICH, VENDOR_UNKNOWN };
static const struct {
    const char *words, *name;
    enum interface interface;
} vendors[] = {
    [VENDOR_OPEN_MPI] = {"Open MPI", "Open MPI", OPEN_MPI_INTERFACE},
    [VENDOR_CRAY] = {"CRAY MPICH", "Cray MPICH", MPICH_INTERFACE},
    [VENDOR_INTEL] = {"Intel(R) MPI", "Intel MPI", MPICH_INTERFACE},
    [VENDOR_MVAPICH] = {"MVAPICH", "MVAPICH", MPICH_INTERFACE},
    [VENDOR_MPICH] = {"MPICH", "MPICH", MPICH_INTERFACE},
    [VENDOR_UNKNOWN] = {"", "an unknown MPI", OTHER_INTERFACE},
};

static atomic_bool identified;
static atomic_int vendor = VENDOR_UNKNOWN, release;

static int parse_release(const char *text)
{
    char *end;
    long major = strtol(text + strcspn(text, "0123456789"), &end, 10);
    long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    return (int)RDP_RELEASE(major % 10000, minor % 100);
}

/* This uses no handle, so it is safe on any MPI. Threads that race store the same values. */
static int identify(void)
{
    if (atomic_load(&identified))
        return REDOP_SUCCESS;
    /* MPICH's limit is 8,192, whatever our mpi.h says. */
    char banner[8192 + MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    int status = RDP_MPI(MPI_Get_library_version, banner, &length);
    if (status)
        return status;
    banner[strcspn(banner, "\n")] = '\0';
    int found = 0;
    while (!strstr(banner, vendors[found].words))
        found++;
    atomic_store(&vendor, found);
    atomic_store(&release, parse_release(banner));
    atomic_store(&identified, true);
    return REDOP_SUCCESS;
}

static int release_of(int wanted)
{
    return identify() == REDOP_SUCCESS && vendor == wanted ? release : 0;
}

int rdp_open_mpi_release(void)
{
    return release_of(VENDOR_OPEN_MPI);
}

int rdp_mpich_release(void)
{
    return release_of(VENDOR_MPICH);
}

bool rdp_derives_from_mpich(void)
{
    return identify() == REDOP_SUCCESS && vendors[vendor].interface == MPICH_INTERFACE;
}

/* Intel MPI 2021.18 and MPICH 5.0 give this handler and MPI_ERRORS_ABORT each other's numbers on
 * the standard ABI. Intel's shows which it means by converting it to the handle of its own ABI. */
MPI_Errhandler rdp_errors_return(void)
{
#ifdef MPI_ABI_VERSION
    enum { RETURN_IN_MPICHS_ABI = 0x54000001 };
    bool is_ascending = (uintptr_t)MPI_ERRORS_ABORT < (uintptr_t)MPI_ERRORS_RETURN;
    MPI_Errhandler intels = is_ascending ? MPI_ERRORS_ABORT : MPI_ERRORS_RETURN;
    MPI_Errhandler mpichs = is_ascending ? MPI_ERRORS_RETURN : MPI_ERRORS_ABORT;
    return PMPI_Errhandler_toint(intels) == RETURN_IN_MPICHS_ABI ? intels : mpichs;
#else
    return MPI_ERRORS_RETURN;
#endif
}

int rdp_vendor_check(const char *caller)
{
    int status = identify();
    enum interface running = vendors[vendor].interface;
    /* A build for the standard ABI, or for an ABI wrapper's mpi.h, may see any MPI's banner. */
    if (status || running == OWN_INTERFACE || running == OTHER_INTERFACE ||
        OWN_INTERFACE == OTHER_INTERFACE)
        return status;
    return RDP_FAIL(REDOP_ERR_ABI,
                    "%s: this redop was built for %s, but the program runs on %s: build redop with "
                    "the program's MPI",
                    caller, interface_names[OWN_INTERFACE], vendors[vendor].name);
}
