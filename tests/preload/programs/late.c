/* Usage: late [COMMAND]
 *
 * Rank 1 works for 0.4 s while the others wait in an allreduce, and then sends rank 0 one int. Rank 0
 * runs COMMAND before the end.
 */
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv) {
    alarm(PATIENCE);
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), value = 1;
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 1)
        usleep(400000);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0 && argc > 1)
        CHECK(system(argv[1]) == 0);
    return succeed("the result");
}
