/* Scatters and gathers the ranks' numbers from every root. Says whether one went astray. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int rank, size, astray = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int root = 0; root < size; root++) {
        int all[size], own;
        for (int i = 0; i < size; i++)
            all[i] = i;
        MPI_Scatter(all, 1, MPI_INT, &own, 1, MPI_INT, root, MPI_COMM_WORLD);
        astray += own != rank;
        MPI_Gather(&rank, 1, MPI_INT, all, 1, MPI_INT, root, MPI_COMM_WORLD);
        for (int i = 0; i < size; i++)
            astray += all[i] != i;
    }
    MPI_Allreduce(MPI_IN_PLACE, &astray, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        puts(astray ? "parts went astray" : "every part arrived");
    return MPI_Finalize();
}
