/* Preloaded into redop-bench, this watches and disturbs its reductions. SPY says how:
 *
 *   wrong    a user's function spoils element 3 of 16
 *   total    a user's op in MPI_Scan gives every rank the total
 *   idle     a user's op does nothing at all
 *   scribble a user's op changes the send buffer
 *   clock    the program's clock moves only by what calls are made to cost
 *   busy     the same, and the system says that the ranks had no core for half of that time
 *   log      rank 0 prints each call
 *   TERM, KILL  rank 0 gets that signal at the first call of 4 elements */
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static MPI_User_function *user_function;
static long long pretended_ns;

static bool told(const char *word)
{
    const char *orders = getenv("SPY");
    return orders && strcmp(orders, word) == 0;
}

static void wrong_function(void *in, void *inout, int *count, MPI_Datatype *type)
{
    user_function(in, inout, count, type);
    if (*count == 16)
        ((double *)inout)[3] += 1;
}

int MPI_Op_create(MPI_User_function *function, int commutes, MPI_Op *op)
{
    user_function = function;
    return PMPI_Op_create(told("wrong") ? wrong_function : function, commutes, op);
}

int MPI_Reduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    bool builtin = op == MPI_SUM;
    /* 4 us for MPI_SUM and 1 us for a user's op, times the rank plus one. */
    pretended_ns += (builtin ? 4000LL : 1000LL) * (rank + 1);
    if (rank == 0 && told("log"))
        fprintf(stderr, "call %s %p %.0f\n", builtin ? "builtin" : "user", recv,
                *(const double *)(send == MPI_IN_PLACE ? recv : send));
    static bool raised;
    if (rank == 0 && count == 4 && !raised && (told("TERM") || told("KILL"))) {
        raised = true;
        raise(told("TERM") ? SIGTERM : SIGKILL);
    }
    if (!builtin && told("idle"))
        return MPI_SUCCESS;
    int status = PMPI_Reduce(send, recv, count, type, op, root, comm);
    if (!builtin && told("scribble"))
        *(double *)send += 1;
    return status;
}

/* A start costs 1 us. MPI_SUM then ends 3 us later by itself; a user's op needs 3 us of waiting. */
static long long ends_ns;

int MPI_Ireduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, int root,
                MPI_Comm comm, MPI_Request *request)
{
    pretended_ns += 1000;
    ends_ns = op == MPI_SUM ? pretended_ns + 3000 : 0;
    return PMPI_Ireduce(send, recv, count, type, op, root, comm, request);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    if (!ends_ns)
        pretended_ns += 3000;
    else if (pretended_ns < ends_ns)
        pretended_ns = ends_ns;
    return PMPI_Wait(request, status);
}

int MPI_Scan(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    if (op != MPI_SUM && told("total"))
        return PMPI_Allreduce(send, recv, count, type, op, comm);
    return PMPI_Scan(send, recv, count, type, op, comm);
}

int MPI_Reduce_scatter(const void *send, void *recv, const int counts[], MPI_Datatype type,
                       MPI_Op op, MPI_Comm comm)
{
    if (told("log"))
        fprintf(stderr, "blocks %d %d %d\n", counts[0], counts[1], counts[2]);
    return PMPI_Reduce_scatter(send, recv, counts, type, op, comm);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    Dl_info caller;
    if ((told("clock") || told("busy")) && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "redop-bench")) {
        pretended_ns++;
        *time = (struct timespec){1 + pretended_ns / 1000000000, pretended_ns % 1000000000};
        return 0;
    }
    return (int)syscall(SYS_clock_gettime, clock, time);
}

FILE *fopen64(const char *path, const char *mode)
{
    static char text[64];
    if ((told("clock") || told("busy")) && strstr(path, "/schedstat")) {
        snprintf(text, sizeof text, "1 %lld 1\n", told("busy") ? pretended_ns / 2 : 0);
        return fmemopen(text, strlen(text), "r");
    }
    return ((__typeof__(fopen64) *)dlsym(RTLD_NEXT, "fopen64"))(path, mode);
}
