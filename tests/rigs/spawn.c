/* Spawns two copies of itself, and prints how many joined. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm others;
    MPI_Comm_get_parent(&others);
    if (others == MPI_COMM_NULL) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                       MPI_ERRCODES_IGNORE);
        int children;
        MPI_Comm_remote_size(others, &children);
        printf("%d children\n", children);
    }
    MPI_Comm_disconnect(&others);
    return MPI_Finalize();
}
