#include "departures.h"

#include <time.h>

/* A long wait looks more seldom, which keeps the simulation quick and can only slow redop. */
enum { SHORTEST_LOOK_NS = 50, LONGEST_LOOK_NS = 500 };

int simulated_testall(int count, MPI_Request *requests, int *done, MPI_Status *statuses)
{
    static long misses;
    int open = 0;
    for (int i = 0; i < count; i++) {
        statuses[i] = (MPI_Status){0};
        open += requests[i] != MPI_REQUEST_NULL;
    }
    for (int index, found = 1; open > 0 && found; open -= found) {
        int error = MPI_Testany(count, requests, &index, &found, MPI_STATUS_IGNORE);
        if (error)
            return error;
        misses = found ? 0 : misses + 1;
    }
    *done = open == 0;
    long look = SHORTEST_LOOK_NS + 5 * misses;
    if (!*done)
        nanosleep(&(struct timespec){0, look < LONGEST_LOOK_NS ? look : LONGEST_LOOK_NS}, NULL);
    return MPI_SUCCESS;
}
