/* What the test programs share. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* The seconds after which a program counts as hanging. */
enum { PATIENCE = 60 };

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not true: %s\n", __func__, __LINE__, #condition);              \
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);                                               \
        }                                                                                          \
    } while (0)

static inline int rank_in(MPI_Comm comm) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static inline void *allocate(size_t bytes) {
    void *memory = calloc(bytes + 1, 1);
    CHECK(memory);
    return memory;
}

/* Ends MPI, once all ranks have come this far. */
static inline int succeed(const char *message) {
    PMPI_Barrier(MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 0)
        puts(message);
    return MPI_Finalize();
}
