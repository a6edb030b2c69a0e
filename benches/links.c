/* Usage: rankplan run -w HOSTS --preload -- ./links INTERFACE
 *
 * Counts what the hosts send for one MPI_Allreduce, which the preload library gets, and for one
 * PMPI_Allreduce, which it does not. `packets` is the sum over all hosts, with TCP's acknowledgements.
 * `busiest` is the bytes of the host that sends most, over the least that an allreduce can do with.
 */
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { BYTES, PACKETS, COUNTERS };

static const char *interface;
static MPI_Comm node;

/* Each host reads its counters while no rank sends anything. */
static void read_counters(double sent[COUNTERS]) {
    PMPI_Barrier(WORLD);
    usleep(200000);
    for (int i = 0; i < COUNTERS; i++) {
        char path[256];
        snprintf(path, sizeof path, "/sys/class/net/%s/statistics/tx_%s", interface, i == BYTES ? "bytes" : "packets");
        FILE *file = fopen(path, "r");
        if (!file || fscanf(file, "%lf", &sent[i]) != 1)
            err(EXIT_FAILURE, "cannot read %s", path);
        fclose(file);
    }
    PMPI_Barrier(node);
}

/* What this host sends for so many calls and one barrier. */
static void count(__typeof__(MPI_Allreduce) *allreduce, int bytes, int calls, double sent[COUNTERS]) {
    float *in = calloc(bytes, 1), *out = calloc(bytes, 1);
    double before[COUNTERS];
    if (!in || !out)
        err(EXIT_FAILURE, "cannot allocate");
    allreduce(in, out, bytes / sizeof *in, MPI_FLOAT, MPI_SUM, WORLD);
    read_counters(before);
    usleep(200000);
    for (int i = 0; i < calls; i++)
        allreduce(in, out, bytes / sizeof *in, MPI_FLOAT, MPI_SUM, WORLD);
    read_counters(sent);
    for (int i = 0; i < COUNTERS; i++)
        sent[i] -= before[i];
    free(in), free(out);
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: links INTERFACE");
    interface = argv[1];
    int rank, local, hosts;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    PMPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local);
    PMPI_Allreduce(&(int){local == 0}, &hosts, 1, MPI_INT, MPI_SUM, WORLD);

    if (rank == 0)
        puts("side,bytes,packets,busiest");
    const struct { int bytes, calls; } cases[] = {{8, 1000}, {16 << 20, 2}};
    for (int i = 0; i < 4; i++) {
        const int bytes = cases[i / 2].bytes, calls = cases[i / 2].calls, is_ours = i % 2 == 0;
        double sent[COUNTERS], packets, most;
        count(is_ours ? MPI_Allreduce : PMPI_Allreduce, bytes, calls, sent);
        PMPI_Allreduce(&(double){local == 0 ? sent[PACKETS] : 0}, &packets, 1, MPI_DOUBLE, MPI_SUM, WORLD);
        PMPI_Allreduce(&sent[BYTES], &most, 1, MPI_DOUBLE, MPI_MAX, WORLD);
        const double least = 2.0 * bytes * (hosts - 1) / hosts;
        if (rank == 0)
            printf("%s,%d,%.2f,%.3f\n", is_ours ? "ours" : "native", bytes, packets / calls, most / calls / least);
    }
    return MPI_Finalize();
}
