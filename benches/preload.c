/* Usage: rankplan run -n 2 --preload -- ./preload [COLLECTIVE [MOST_BYTES [LEAST_BYTES [SAMPLES]]]]
 *
 * Times MPI_X, which the preload library gets, and PMPI_X, which it does not, in turn. Inputs are
 * rewritten before every sample, and the two results compared. Both calls follow MPI's own barrier.
 * A sample is the time of the slowest rank, and each figure is a median. COLLECTIVE is allreduce
 * unless another is named. `memcpy` compares allreduce with a copy on every rank, `passed` gives the
 * cost of calls that the library hands on, and `counted` that of calls that it only counts.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum collective { ALLREDUCE, MEMCPY, REDUCE, REDUCE_SCATTER, BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, BARRIER, PASSED, COUNTED };
static const char *const names[] = {"allreduce", "memcpy",    "reduce",   "reduce-scatter", "bcast",  "gather",
                                    "scatter",   "allgather", "alltoall", "barrier",        "passed", "counted"};
enum { OURS, NATIVE, LINE, MOST_SAMPLES = 2001 };

#define WORLD MPI_COMM_WORLD
#define EITHER(name) (side == OURS ? MPI_##name : PMPI_##name)

static int rank, size;
static double times[3][MOST_SAMPLES];

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(int side, int samples) {
    PMPI_Allreduce(MPI_IN_PLACE, times[side], samples, MPI_DOUBLE, MPI_MAX, WORLD);
    qsort(times[side], samples, sizeof(double), ascending);
    return times[side][samples / 2];
}

static void call(enum collective collective, int side, float *in, float *out, int count) {
    const MPI_Datatype type = MPI_FLOAT;
    switch (collective) {
    case ALLREDUCE: EITHER(Allreduce)(in, out, count, type, MPI_SUM, WORLD); break;
    case MEMCPY:
        if (side == OURS)
            MPI_Allreduce(in, out, count, type, MPI_SUM, WORLD);
        else
            memcpy(out, in, count * sizeof *in);
        break;
    case REDUCE: EITHER(Reduce)(in, out, count, type, MPI_SUM, 0, WORLD); break;
    case REDUCE_SCATTER: EITHER(Reduce_scatter_block)(in, out, count, type, MPI_SUM, WORLD); break;
    case BCAST: EITHER(Bcast)(rank == 0 ? in : out, count, type, 0, WORLD); break;
    case GATHER: EITHER(Gather)(in, count, type, out, count, type, 0, WORLD); break;
    case SCATTER: EITHER(Scatter)(in, count, type, out, count, type, 0, WORLD); break;
    case ALLGATHER: EITHER(Allgather)(in, count, type, out, count, type, WORLD); break;
    case ALLTOALL: EITHER(Alltoall)(in, count, type, out, count, type, WORLD); break;
    default: EITHER(Barrier)(WORLD);
    }
}

static float *floats(size_t count) {
    float *memory = calloc(count, sizeof *memory);
    if (!memory)
        err(EXIT_FAILURE, "cannot allocate");
    return memory;
}

/* Null unless the job is two ranks on one node. */
static atomic_uint *baton;
static MPI_Win window;

static void share_baton(void) {
    MPI_Comm node;
    MPI_Aint bytes;
    int neighbours, unit;
    PMPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    if (size != 2 || neighbours != 2)
        return;
    MPI_Win_allocate_shared(sizeof *baton, 1, MPI_INFO_NULL, node, &baton, &window);
    *baton = 0;
    MPI_Win_shared_query(window, 0, &bytes, &unit, &baton);
    PMPI_Barrier(WORLD);
}

/* The time in which a cache line crosses between the cores. It shows whether they share an L3, which
 * a virtual machine does not tell, and may change at any moment. */
static double time_line(void) {
    enum { UNTIMED = 2, TRIPS = 20 };
    static unsigned turn;
    double start = 0;
    for (int trip = -UNTIMED; baton && trip < TRIPS; trip++, turn += 2) {
        if (trip == 0)
            start = MPI_Wtime();
        while (atomic_load_explicit(baton, memory_order_relaxed) != turn + rank)
            continue;
        atomic_store_explicit(baton, turn + rank + 1, memory_order_relaxed);
    }
    return baton ? (MPI_Wtime() - start) / (2 * TRIPS) : 0;
}

static void compare(enum collective collective, size_t bytes, int samples) {
    const size_t count = bytes / sizeof(float);
    const size_t room = count * (collective <= REDUCE || collective == BCAST ? 1 : size);
    /* Both sides use the same buffers: on Zen 3 a copy is many times slower at some distances. */
    float *in = floats(room), *out = floats(room), *first = floats(room);

    unsigned seed = 1;
    for (int sample = -2; sample < samples; sample++) {
        const int kept = sample < 0 ? 0 : sample;
        /* All ranks draw alike. A fixed order would fall in step with buffers that are used in turn. */
        const int first_side = rand_r(&seed) >> 8 & 1;
        times[LINE][kept] = time_line();
        for (int turn = 0; turn < 2; turn++) {
            const int side = first_side ^ turn;
            for (size_t i = 0; i < room; i++)
                in[i] = (int)((i + sample + rank) & 1023);
            PMPI_Barrier(WORLD);
            const double start = MPI_Wtime();
            call(collective, side, in, out, count);
            times[side][kept] = MPI_Wtime() - start;
            /* On shared cores, a rank that went on would take time from one that is still in the call. */
            PMPI_Barrier(WORLD);
            if (turn == 1 && collective != MEMCPY && memcmp(out, first, room * sizeof *out) != 0)
                errx(EXIT_FAILURE, "rank %d: the results differ at %zu bytes", rank, bytes);
            memcpy(first, out, room * sizeof *out);
        }
    }
    const double ours = median(OURS, samples), native = median(NATIVE, samples), line = median(LINE, samples);
    if (rank == 0)
        printf("%s,%zu,%.3f,%.3f,%.2f,%.0f\n", names[collective], bytes, ours * 1e6, native * 1e6, native / ours,
               line * 1e9);
    free(in), free(out), free(first);
}

/* The calls are empty or local, since the noise of a message would hide some nanoseconds. */
static void compare_passed(const char *name, MPI_Comm comm, int count, MPI_Op op) {
    enum { CALLS = 1000, SAMPLES = 201 };
    int in = 1, out;
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (int side = 0; side < 2; side++) {
            PMPI_Barrier(WORLD);
            const double start = MPI_Wtime();
            for (int i = 0; i < CALLS; i++)
                EITHER(Allreduce)(&in, &out, count, MPI_INT, op, comm);
            times[side][sample] = (MPI_Wtime() - start) / CALLS * 1e9;
        }
    }
    const double ours = median(OURS, SAMPLES), native = median(NATIVE, SAMPLES);
    if (rank == 0)
        printf("%s,%.1f,%.1f,%.1f\n", name, ours, native, ours - native);
}

/* The library defines the PMPI_ names of these too, so MPI's own are looked up in its file. */
#define COUNTED_CALLS(each) each(Iprobe) each(Sendrecv) each(Send) each(Recv) each(Start) each(Wait)
#define POINTER(name) __typeof__(MPI_##name) *name;
static struct { COUNTED_CALLS(POINTER) } sides[2];

static void find_sides(void) {
    Dl_info found;
    void *mpi = dladdr(dlsym(RTLD_NEXT, "PMPI_Comm_rank"), &found) ? dlopen(found.dli_fname, RTLD_LAZY) : NULL;
    if (!mpi)
        errx(EXIT_FAILURE, "cannot find MPI's library");
#define FIND(name) sides[OURS].name = MPI_##name, sides[NATIVE].name = dlsym(mpi, "PMPI_" #name);
    COUNTED_CALLS(FIND)
}

enum pattern { IPROBE, TO_ITSELF, PERSISTENT, PING_PONG };

/* Returns the number of calls that follow one another. In a ping-pong those are of both ranks. */
static int communicate(enum pattern pattern, int side, MPI_Comm comm, int own, MPI_Request *requests) {
    int in = 1, out;
    switch (pattern) {
    case IPROBE: sides[side].Iprobe(own, 1, comm, &out, MPI_STATUS_IGNORE); return 1;
    case TO_ITSELF:
        sides[side].Sendrecv(&in, 1, MPI_INT, own, 0, &out, 1, MPI_INT, own, 0, comm, MPI_STATUS_IGNORE);
        return 1;
    case PERSISTENT:
        for (int i = 0; i < 2; i++)
            sides[side].Start(&requests[i]);
        for (int i = 0; i < 2; i++)
            sides[side].Wait(&requests[i], MPI_STATUS_IGNORE);
        return 4;
    default:
        for (int sender = 0; sender < 2; sender++)
            if (own == sender)
                sides[side].Send(&in, 1, MPI_INT, 1 - own, 0, comm);
            else if (own < 2)
                sides[side].Recv(&out, 1, MPI_INT, 1 - own, 0, comm, MPI_STATUS_IGNORE);
        return 4;
    }
}

/* The communicator is the world backwards, so that its ranks have to be translated. */
static void compare_counted(const char *name, enum pattern pattern) {
    enum { ROUNDS = 1000, SAMPLES = 201 };
    MPI_Comm comm;
    MPI_Request requests[2];
    int own = size - 1 - rank, in = 1, out;
    MPI_Comm_split(WORLD, 0, own, &comm);
    MPI_Recv_init(&out, 1, MPI_INT, own, 0, comm, &requests[0]);
    MPI_Send_init(&in, 1, MPI_INT, own, 0, comm, &requests[1]);
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (int side = 0; side < 2; side++) {
            int calls = 0;
            PMPI_Barrier(WORLD);
            const double start = MPI_Wtime();
            for (int i = 0; i < ROUNDS; i++)
                calls += communicate(pattern, side, comm, own, requests);
            times[side][sample] = (MPI_Wtime() - start) / calls * 1e9;
        }
    }
    const double ours = median(OURS, SAMPLES), native = median(NATIVE, SAMPLES);
    if (rank == 0)
        printf("%s,%.1f,%.1f,%.1f\n", name, ours, native, ours - native);
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]), MPI_Comm_free(&comm);
}

int main(int argc, char **argv) {
    enum collective collective = ALLREDUCE;
    while (argc > 1 && strcmp(names[collective], argv[1]) != 0)
        if (collective++ == COUNTED)
            errx(2, "no collective is called '%s'", argv[1]);
    const size_t most = collective == BARRIER ? 8 : argc > 2 ? strtoull(argv[2], NULL, 10) : 256 << 20;
    const size_t least = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
    const int most_samples = argc > 4 ? atoi(argv[4]) : MOST_SAMPLES;
    if (most_samples < 1)
        errx(2, "there must be a sample");

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (rank == 0)
        puts(collective >= PASSED ? "call,ours_ns,native_ns,extra_ns" : "op,bytes,ours_us,native_us,speedup,line_ns");
    if (collective == PASSED) {
        compare_passed("empty", WORLD, 0, MPI_SUM);
        compare_passed("one rank", MPI_COMM_SELF, 1, MPI_SUM);
        compare_passed("bitwise or", MPI_COMM_SELF, 1, MPI_BOR);
    }
    if (collective == COUNTED) {
        find_sides();
        compare_counted("iprobe", IPROBE);
        compare_counted("sendrecv to itself", TO_ITSELF);
        compare_counted("start and wait", PERSISTENT);
        if (size > 1)
            compare_counted("ping-pong", PING_PONG);
    }
    if (collective < PASSED)
        share_baton();
    for (size_t bytes = 8; collective < PASSED && bytes <= most; bytes *= bytes < 4096 ? 8 : 4) {
        const int samples = bytes <= 1 << 16 ? MOST_SAMPLES : bytes <= 1 << 20 ? 201 : 15;
        if (bytes >= least)
            compare(collective, bytes, samples < most_samples ? samples : most_samples);
    }
    if (baton)
        MPI_Win_free(&window);
    return MPI_Finalize();
}
