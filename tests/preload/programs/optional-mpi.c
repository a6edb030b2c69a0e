/* A program that uses MPI only if it was linked with one, and whose own library has a function with
 * the name of a Fortran binding. With -DLIBRARY, this is that library.
 */
#include <stdio.h>

#ifdef LIBRARY
double mpi_barrier(double delay) {
    return 2 * delay;
}
#else
double mpi_barrier(double delay);
int MPI_Init(int *, char ***) __attribute__((weak));
int MPI_Barrier(void *) __attribute__((weak));

int main(void) {
    printf("%s, %g\n", MPI_Init || MPI_Barrier ? "parallel" : "serial", mpi_barrier(1.25));
    return 0;
}
#endif
