/* Usage: mixed-bcast COUNT
 *
 * A legal broadcast: the root sends COUNT ints, and the others receive COUNT / 10 elements of
 * 10 ints. Every rank checks every value.
 */
#include <err.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

enum { INTS_PER_ELEMENT = 10, PATIENCE_SECONDS = 10 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const int count = argc == 2 ? atoi(argv[1]) : 0;
    int *values = calloc(count, sizeof *values);
    if (count <= 0 || count % INTS_PER_ELEMENT != 0 || !values)
        errx(2, "expected a count that is a multiple of %d", INTS_PER_ELEMENT);

    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Datatype element;
    MPI_Type_contiguous(INTS_PER_ELEMENT, MPI_INT, &element);
    MPI_Type_commit(&element);

    /* A stall is one of the ways in which this fails. */
    MPI_Barrier(MPI_COMM_WORLD);
    alarm(PATIENCE_SECONDS);
    if (rank == 0) {
        for (int i = 0; i < count; i++)
            values[i] = i + 1;
        MPI_Bcast(values, count, MPI_INT, 0, MPI_COMM_WORLD);
    } else {
        MPI_Bcast(values, count / INTS_PER_ELEMENT, element, 0, MPI_COMM_WORLD);
    }
    alarm(0);

    for (int i = 0; i < count; i++)
        if (values[i] != i + 1)
            errx(EXIT_FAILURE, "rank %d has a wrong value at %d", rank, i);
    /* Open MPI 4's mpirun may hang if one rank fails while another is in MPI_Finalize. */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
