/* Usage: intrusions [--single] CHECK...
 *
 * Programs that a library in the middle could disturb. Each works without one. Needs at least 2 ranks.
 * With --single, MPI is not asked to allow threads.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD
enum { MIB = 1 << 20, MOMENT = 100000 };

static int rank, size;

static void count_members(MPI_Comm comm) {
    int one = 1, sum = 0;
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == size_of(comm));
}

static MPI_Comm copy_of(MPI_Comm comm) {
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    return copy;
}

static int count_on_free(MPI_Comm comm, int key, void *value, void *state) {
    (void)key, (void)value, (void)state;
    count_members(comm);
    return MPI_SUCCESS;
}

/* Rank 0's attribute is older than the first collective and rank 1's younger. The rest have none. */
static void callbacks(void) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_on_free, &key, NULL);
    MPI_Comm comm = copy_of(WORLD);
    if (rank == 0)
        MPI_Comm_set_attr(comm, key, NULL);
    count_members(comm);
    if (rank == 1)
        MPI_Comm_set_attr(comm, key, NULL);
    if (rank > 1)
        count_members(comm);
    MPI_Comm_free(&comm);
    MPI_Comm_split(WORLD, rank % 2, 0, &comm);
    count_members(comm);
    MPI_Comm_free(&comm);
}

/* Rank 0 frees a communicator while its receive is pending, so MPICH runs its callback later. */
static void postponed(void) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_on_free, &key, NULL);
    for (int was_used = 0; was_used < 2; was_used++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Comm comm = copy_of(WORLD);
        MPI_Comm_set_attr(comm, key, NULL);
        if (was_used)
            count_members(comm);
        if (rank == 0)
            MPI_Irecv(NULL, 0, MPI_INT, 1, 0, comm, &request);
        if (rank == 1) {
            usleep(MOMENT);
            MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
        }
        MPI_Comm_free(&comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm_split(WORLD, rank % 2, 0, &comm);
        count_members(comm);
        MPI_Comm_free(&comm);
    }
}

/* Rank 0 is still handling messages when the others are in their callbacks. */
static void straggler(void) {
    int key, found;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_on_free, &key, NULL);
    MPI_Comm comm = copy_of(WORLD);
    MPI_Comm_set_attr(comm, key, NULL);
    for (int i = 0; rank == 0 && i < 100; i++) {
        usleep(MOMENT / 100);
        MPI_Iprobe(1, 0, WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&comm);
    count_members(WORLD);
}

static int refuse_once(MPI_Comm comm, int key, void *value, void *has_refused) {
    (void)comm, (void)key, (void)value;
    return (*(int *)has_refused)++ ? MPI_SUCCESS : MPI_ERR_OTHER;
}

static void refusal(void) {
    int key, has_refused = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, refuse_once, &key, &has_refused);
    MPI_Comm comm = copy_of(WORLD);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    count_members(comm);
    if (rank == 0) {
        MPI_Comm_set_attr(comm, key, NULL);
        CHECK(MPI_Comm_free(&comm) != MPI_SUCCESS);
    }
    count_members(comm);
}

static void *copy_world(void *nothing) {
    MPI_Comm copy = copy_of(WORLD);
    MPI_Comm_free(&copy);
    return nothing;
}

/* A thread of rank 0 is making a communicator, which the others join only after a first collective. */
static void threads(void) {
    pthread_t thread;
    MPI_Comm comm = copy_of(WORLD);
    if (rank == 0)
        CHECK(pthread_create(&thread, NULL, copy_world, NULL) == 0);
    usleep(MOMENT);
    count_members(comm);
    if (rank == 0)
        pthread_join(thread, NULL);
    else
        copy_world(NULL);
    MPI_Comm_free(&comm);
}

/* The last rank has begun a duplicate, which the others begin only after a first collective. */
static void idup(void) {
    MPI_Request request;
    MPI_Comm parent = copy_of(WORLD), busy = copy_of(WORLD), child;
    for (int turn = 0; turn < 2; turn++) {
        if (turn == (rank < size - 1))
            MPI_Comm_idup(parent, &child, &request);
        count_members(busy);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    count_members(child);
    MPI_Comm_free(&child);
    MPI_Comm_free(&busy);
    MPI_Comm_free(&parent);
}

/* One rank has gone further with a duplicate of the very communicator that a call is on. */
static void idup_of_the_same(void) {
    enum { LONG = 17 << 20 };
    static char data[LONG];
    for (int call = 0; call < 2; call++) {
        MPI_Request request;
        MPI_Comm parent = copy_of(WORLD), child;
        MPI_Comm_idup(parent, &child, &request);
        if (rank == 1) {
            usleep(100000);
            MPI_Send(NULL, 0, MPI_INT, 0, 0, parent);
        } else if (rank == 0) {
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, parent, MPI_STATUS_IGNORE);
        }
        if (call == 0)
            count_members(parent);
        else
            MPI_Bcast(data, LONG, MPI_CHAR, 0, parent);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        count_members(child);
        MPI_Comm_free(&child);
        MPI_Comm_free(&parent);
    }
}

/* In place, a reduce-scatter leaves all but the first part as it was. */
static void tail(void) {
    enum { PART = 3 };
    long data[size][PART];
    for (int i = 0; i < size * PART; i++)
        data[i / PART][i % PART] = i;
    MPI_Reduce_scatter_block(MPI_IN_PLACE, data, PART, MPI_LONG, MPI_SUM, WORLD);
    for (int i = 0; i < size * PART; i++)
        CHECK(data[i / PART][i % PART] == (i < PART ? size * (rank * PART + i) : i));
}

/* Every rank gets the error, and none is left waiting for the root. */
static void uncommitted(void) {
    short data[2] = {0};
    int class;
    MPI_Datatype padded;
    MPI_Comm comm = copy_of(WORLD);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){sizeof *data}, MPI_SHORT, &padded);
    MPI_Error_class(MPI_Bcast(data, 1, padded, size - 1, comm), &class);
    CHECK(class == MPI_ERR_TYPE);
    count_members(comm);
    MPI_Comm_free(&comm);
}

/* Not legal, but harmless in Open MPI on two ranks. */
static void roomy(void) {
    enum { ROOM = 20 * MIB };
    char *own = allocate(ROOM), *all = allocate((size_t)ROOM * size);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_CHAR, 0, 2, &spaced);
    MPI_Type_commit(&spaced);
    for (int sent = 6; sent < MIB; sent += 100000) {
        memset(own, rank + 1, ROOM);
        MPI_Bcast(own, rank == 0 ? sent : ROOM, MPI_CHAR, 0, WORLD);
        CHECK(own[sent - 1] == 1 && own[sent] == rank + 1);
        memset(all, 9, ROOM);
        MPI_Scatter(all, sent, MPI_CHAR, rank == 0 ? MPI_IN_PLACE : own, ROOM, MPI_CHAR, 0, WORLD);
        CHECK(rank == 0 || (own[sent - 1] == 9 && own[sent] == rank + 1));
        count_members(WORLD);
    }
    memset(own, rank + 1, ROOM);
    MPI_Bcast(own, rank == 0 ? 6 : 100, spaced, 0, WORLD);
    CHECK(own[10] == 1 && own[12] == rank + 1);
    memset(own, rank + 1, ROOM);
    MPI_Gather(rank == 0 ? MPI_IN_PLACE : own, 6, MPI_CHAR, all, 100000, MPI_CHAR, 0, WORLD);
    CHECK(rank != 0 || all[100005] == 2);
    free(own);
    free(all);
}

/* The root of a short broadcast goes on before the others have come. */
static void eager(void) {
    int value = rank;
    MPI_Comm comm = copy_of(WORLD);
    for (int round = 0; round < 2; round++) {
        if (rank == 1)
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Bcast(&value, 1, MPI_INT, 0, comm);
        if (rank == 0)
            MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
        CHECK(value == 0);
        count_members(comm);
    }
    MPI_Comm_free(&comm);
}

/* Rank 0's buffer has room for one round, and only a collective comes between the rounds. The first
 * allreduces come while no message has been received. */
static void send_buffered(bool is_persistent) {
    enum { MESSAGES = 100, BYTES = 64 << 10 };
    static char message[BYTES], buffer[MESSAGES * (BYTES + MPI_BSEND_OVERHEAD) + BYTES / 2];
    MPI_Request request;
    if (rank == 0)
        MPI_Buffer_attach(buffer, sizeof buffer);
    if (rank == 0 && is_persistent)
        MPI_Bsend_init(message, BYTES, MPI_BYTE, 1, 0, WORLD, &request);
    for (int round = 0; round < 6; round++) {
        for (int i = 0; rank == 0 && i < MESSAGES; i++)
            if (is_persistent)
                MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);
            else
                MPI_Bsend(message, BYTES, MPI_BYTE, 1, 0, WORLD);
        for (int i = 0; i < 12 * (round == 0); i++)
            count_members(WORLD);
        for (int i = 0; rank == 1 && i < MESSAGES; i++)
            MPI_Recv(message, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank == 0)
            usleep(MOMENT);
        if (round % 2)
            MPI_Barrier(WORLD);
        else
            count_members(WORLD);
    }
    if (rank == 0 && is_persistent)
        MPI_Request_free(&request);
    if (rank == 0)
        MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    count_members(WORLD);
}

static void buffered(void) {
    send_buffered(false);
}

static void persistent(void) {
    send_buffered(true);
}

static void idle_buffer(void) {
    static char buffer[1000];
    MPI_Buffer_attach(buffer, sizeof buffer);
    count_members(WORLD);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

/* Not legal, but harmless in Open MPI. */
static void roomy_broadcast(void) {
    char text[256] = "";
    MPI_Bcast(rank == 0 ? strcpy(text, "ten chars") : text, rank == 0 ? 10 : sizeof text, MPI_CHAR, 0, WORLD);
    CHECK(strcmp(text, "ten chars") == 0);
}

/* A communicator that is used often gets lanes, which go when it does. MPI gives out the lowest free handle. */
static void lanes(void) {
    MPI_Fint last[2];
    for (int round = 0; round < 2; round++) {
        MPI_Comm comms[] = {copy_of(WORLD), copy_of(WORLD), copy_of(WORLD)};
        last[round] = MPI_Comm_c2f(comms[2]);
        MPI_Comm_free(&comms[2]), MPI_Comm_free(&comms[1]);
        for (int call = 0; call < 1100; call++)
            count_members(comms[0]);
        MPI_Comm_free(&comms[0]);
    }
    CHECK(last[0] == last[1]);
}

static long peak_mib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
}

/* One element with gaps: on all ranks, and then against plain bytes on the root. */
static void gaps(void) {
    enum { BLOCK = 4096, BLOCKS = 12288, BYTES = BLOCK * BLOCKS };
    char *data = memset(allocate(2 * BYTES), rank + 1, 2 * BYTES);
    MPI_Datatype spaced;
    MPI_Type_vector(BLOCKS, BLOCK, 2 * BLOCK, MPI_BYTE, &spaced);
    MPI_Type_commit(&spaced);
    const long before = peak_mib();
    for (int root = 0; root < 2; root++) {
        const bool is_plain = root == 1 && rank == root;
        memset(data, rank + 1, 2 * BYTES);
        MPI_Bcast(data, is_plain ? BYTES : 1, is_plain ? MPI_BYTE : spaced, root, WORLD);
        CHECK(data[2 * BYTES - BLOCK - 1] == root + 1 && data[BLOCK] == rank + 1);
    }
    CHECK(peak_mib() - before < BYTES / MIB * 3 / 4);
    free(data);
}

static void large_elements(void) {
    enum { ELEMENT = 4 * MIB, COUNT = 12, BYTES = COUNT * ELEMENT };
    char *data = memset(allocate(BYTES), rank + 1, BYTES);
    MPI_Datatype element;
    MPI_Type_contiguous(ELEMENT / sizeof(float), MPI_FLOAT, &element);
    MPI_Type_commit(&element);
    const long before = peak_mib();
    MPI_Bcast(data, COUNT, element, 1, WORLD);
    CHECK(data[0] == 2 && data[BYTES - 1] == 2 && peak_mib() - before < BYTES / MIB * 3 / 4);
    free(data);
}

static void unordered(void) {
    enum { COUNT = 5000 };
    static float own[COUNT], ours[COUNT], theirs[COUNT];
    for (int round = 0; round < 4 * size; round++) {
        memset(own, 0, sizeof own);
        own[COUNT - 1] = round / 4 != rank ? 0 : round % 2 ? NAN : -0.0;
        const MPI_Op op = round % 4 < 2 ? MPI_MIN : MPI_MAX;
        memcpy(ours, own, sizeof own);
        memcpy(theirs, own, sizeof own);
        MPI_Allreduce(MPI_IN_PLACE, ours, COUNT, MPI_FLOAT, op, WORLD);
        PMPI_Allreduce(MPI_IN_PLACE, theirs, COUNT, MPI_FLOAT, op, WORLD);
        CHECK(memcmp(ours, theirs, sizeof ours) == 0);
    }
}

static size_t bytes_mapped_by_rankplan(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    size_t start, end, bytes = 0;
    char rest[4096];
    while (fscanf(maps, "%zx-%zx%4095[^\n]", &start, &end, rest) == 3)
        if (strstr(rest, ":rankplan-") || strstr(rest, "shm/rankplan-"))
            bytes += end - start;
    fclose(maps);
    return bytes;
}

static void budget(void) {
    MPI_Comm comms[40];
    for (int i = 0; i < LENGTH(comms); i++)
        count_members(comms[i] = copy_of(WORLD));
    /* Each rank maps the memory of all, with padding between that takes none. */
    CHECK(bytes_mapped_by_rankplan() / size <= 6 * MIB);
    CHECK((bytes_mapped_by_rankplan() > 0) == (getenv("RANKPLAN_PRELOAD_TAKE") != NULL));
    for (int i = 0; i < LENGTH(comms); i++)
        MPI_Comm_free(&comms[i]);
    CHECK(bytes_mapped_by_rankplan() / size <= 2 * MIB);
}

/* For a /dev/shm of 64 MiB, half of which the program wants for itself. */
static void room(void) {
    const int bytes = 32 * MIB / size;
    char *own;
    MPI_Win window;
    for (int i = 0; i < 40; i++)
        count_members(copy_of(WORLD));
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, WORLD, &own, &window);
    memset(own, 1, bytes);
    count_members(WORLD);
    MPI_Win_free(&window);
}

static void limit(void) {
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    MPI_Comm comm = copy_of(WORLD);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){rank == 0 ? usual.rlim_cur : 100000, usual.rlim_max});
    count_members(comm);
    setrlimit(RLIMIT_FSIZE, &usual);
    MPI_Comm_free(&comm);
}

#if MPI_VERSION < 4
int MPI_Gather_c(void) __attribute__((weak));
#endif

static void symbols(void) {
#if MPI_VERSION < 4
    CHECK(!MPI_Gather_c == !dlsym(RTLD_DEFAULT, "PMPI_Gather_c"));
#endif
    CHECK(!dlsym(RTLD_DEFAULT, "MPI_Allreduce_c") == !dlsym(RTLD_DEFAULT, "PMPI_Allreduce_c"));
    /* The library defines both names of these, and has no `MPI_Pack_c`. */
    CHECK(!dlsym(RTLD_DEFAULT, "MPI_Send_c") == !dlsym(RTLD_DEFAULT, "MPI_Pack_c"));
    CHECK(!dlsym(RTLD_DEFAULT, "PMPI_Isendrecv") == !dlsym(RTLD_DEFAULT, "MPI_Pack_c"));
}

int main(int argc, char **argv) {
#define NAMED(check) {#check, check}
    const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {
        NAMED(callbacks), NAMED(postponed), NAMED(straggler), NAMED(refusal),        NAMED(threads),
        NAMED(idup),      NAMED(tail),      NAMED(roomy),     NAMED(uncommitted),    NAMED(eager),
        NAMED(idup_of_the_same),
        NAMED(gaps),      NAMED(unordered), NAMED(budget),    NAMED(large_elements), NAMED(room),
        NAMED(limit),     NAMED(symbols),   NAMED(buffered),  NAMED(persistent),     NAMED(lanes),
        NAMED(idle_buffer), NAMED(roomy_broadcast),
    };
    const bool is_single = argc > 1 && strcmp(argv[1], "--single") == 0;
    int provided, found = is_single;
    alarm(PATIENCE);
    MPI_Init_thread(&argc, &argv, is_single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    rank = rank_in(WORLD);
    size = size_of(WORLD);
    for (int argument = 1; argument < argc; argument++)
        for (int i = 0; i < LENGTH(checks); i++)
            if (strcmp(argv[argument], checks[i].name) == 0)
                checks[i].run(), found++;
    CHECK(found == argc - 1);
    return succeed("all holds");
}
