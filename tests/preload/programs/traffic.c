/* Sends in many ways, and prints the matrix of what arrived. Every byte that a rank sends is its rank
 * in the world, so the receivers count without knowing about communicators or datatypes.
 */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { RANKS = 4, ROOM = 4096, UNTOUCHED = 255, THREADS = 3 };

static int rank;
static unsigned char own[ROOM];
static _Thread_local unsigned char room[ROOM];
static _Atomic long arrived[RANKS];
/* The world backwards, so that no rank has its own number. */
static MPI_Comm reversed;

static void clear(void) { memset(room, UNTOUCHED, ROOM); }

static void count_arrivals(void) {
    for (int i = 0; i < ROOM; i++)
        if (room[i] != UNTOUCHED)
            arrived[room[i]]++;
    clear();
}

static int next_in(MPI_Comm comm) { return (rank_in(comm) + 1) % size_of(comm); }

static void pass_on(MPI_Comm comm, int count, MPI_Datatype type, int tag) {
    MPI_Sendrecv(own, count, type, next_in(comm), tag, room, ROOM, MPI_BYTE, MPI_ANY_SOURCE, tag, comm, IGNORE);
    count_arrivals();
}

static void sends(void) {
    int (*const blocking[])(const void *, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Ssend, PMPI_Send};
    for (int i = 0; i < LENGTH(blocking); i++) {
        MPI_Request request;
        MPI_Irecv(room, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
        blocking[i](own, 10 + rank + i, MPI_INT, next_in(WORLD), 0, WORLD);
        MPI_Wait(&request, IGNORE);
        count_arrivals();
        MPI_Barrier(WORLD);
    }
    MPI_Send(own, 100, MPI_INT, MPI_PROC_NULL, 0, reversed);
    pass_on(MPI_COMM_SELF, 100, MPI_INT, 0);
#if MPI_VERSION >= 4
    MPI_Sendrecv_c(own, 77, MPI_BYTE, next_in(reversed), 0, room, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, reversed, IGNORE);
    count_arrivals();
#endif
}

static void datatypes(void) {
    for (int blocks = 2; blocks < 4; blocks++) {
        MPI_Datatype gaps;
        MPI_Type_vector(blocks, 3, 7, MPI_DOUBLE, &gaps);
        MPI_Type_commit(&gaps);
        pass_on(reversed, 2, gaps, 0);
        MPI_Type_free(&gaps);
    }
}

/* Each gets the handle of the one before, and has other neighbours. */
static void communicators(void) {
    for (int round = 0; round < 2; round++) {
        MPI_Comm half;
        MPI_Comm_split(WORLD, round ? rank % 2 : rank / 2, 0, &half);
        pass_on(half, 200 + round, MPI_BYTE, 0);
        MPI_Comm_free(&half);
    }
    MPI_Comm half, both;
    MPI_Comm_split(WORLD, rank / 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 5, &both);
    pass_on(both, 300, MPI_BYTE, 0);
    MPI_Alltoall(own, 11, MPI_BYTE, room, 11, MPI_BYTE, half);
    count_arrivals();
    MPI_Request request;
    MPI_Ialltoall(own, 13, MPI_BYTE, room, 13, MPI_BYTE, both, &request);
    MPI_Wait(&request, IGNORE);
    count_arrivals();
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

/* In the second round a receive gets the handle of the send. */
static void persistent_requests(void) {
    for (int round = 0; round < 2; round++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        for (int i = 0; i < 2; i++)
            if (i == round)
                MPI_Send_init(own, 50 + round, MPI_INT, next_in(reversed), 1, reversed, &requests[i]);
            else
                MPI_Recv_init(room, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 1, reversed, &requests[i]);
        for (int start = 0; start < 3; start++) {
            if (start == 0)
                MPI_Start(&requests[0]), MPI_Start(&requests[1]);
            else
                MPI_Startall(2, requests);
            MPI_Waitall(2, requests, statuses);
            count_arrivals();
        }
        MPI_Request_free(&requests[1]);
        MPI_Request_free(&requests[0]);
    }
}

static void *exchange(void *tag) {
    clear();
    for (int i = 0; i < 5; i++)
        pass_on(reversed, 17, MPI_BYTE, (int)(size_t)tag);
    return NULL;
}

static void threads(void) {
    for (int round = 0; round < 2; round++) {
        pthread_t all[THREADS];
        for (size_t i = 0; i < THREADS; i++)
            CHECK(pthread_create(&all[i], NULL, exchange, (void *)(10 + i)) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(all[i], NULL);
    }
}

static void collectives(void) {
    const int me = rank_in(reversed);
    int sent[RANKS], received[RANKS], alike[RANKS], places[RANKS];
    MPI_Datatype sent_types[RANKS], received_types[RANKS];
    for (int peer = 0; peer < RANKS; peer++) {
        sent[peer] = 3 * me + peer, received[peer] = 3 * peer + me, alike[peer] = me + peer;
        sent_types[peer] = peer % 2 ? MPI_INT : MPI_SHORT, received_types[peer] = me % 2 ? MPI_INT : MPI_SHORT;
        places[peer] = 64 * peer;
    }
    MPI_Alltoallv(own, sent, places, MPI_INT, room, received, places, MPI_INT, reversed);
    count_arrivals();
    MPI_Alltoallw(own, sent, places, sent_types, room, received, places, received_types, reversed);
    count_arrivals();
    for (int peer = 0; peer < RANKS; peer++)
        memset(room + places[peer], rank, alike[peer]);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, room, alike, places, MPI_BYTE, reversed);
    count_arrivals();

    /* These are not in the matrix, nor are the messages that carry them. */
    MPI_Alltoall(own, 9, MPI_BYTE, room, 9, MPI_BYTE, WORLD);
    MPI_Bcast(room, 9, MPI_BYTE, 1, reversed);
    MPI_Allgatherv(own, rank + 1, MPI_BYTE, room, (int[]){1, 2, 3, 4}, places, MPI_BYTE, WORLD);
    clear();
}

static void neighbourhoods(void) {
    MPI_Comm line, ring, star;
    MPI_Cart_create(reversed, 1, (int[]){RANKS}, (int[]){0}, 0, &line);
    const int places[] = {0, 100};
    MPI_Neighbor_alltoallv(own, (int[]){21, 34}, places, MPI_BYTE, room, (int[]){34, 21}, places, MPI_BYTE, line);
    count_arrivals();

    const int next = next_in(reversed), previous = (next + RANKS - 2) % RANKS, weight = 1;
    MPI_Dist_graph_create_adjacent(reversed, 1, &previous, &weight, 1, &next, &weight, MPI_INFO_NULL, 0, &ring);
    MPI_Neighbor_alltoall(own, 19, MPI_INT, room, 19, MPI_INT, ring);
    count_arrivals();

    MPI_Graph_create(reversed, RANKS, (int[]){3, 4, 5, 6}, (int[]){1, 2, 3, 0, 0, 0}, 0, &star);
    MPI_Neighbor_allgather(own, 23, MPI_BYTE, room, 23, MPI_BYTE, star);
    count_arrivals();
}

static void windows(void) {
    MPI_Win window;
    unsigned char *memory;
    MPI_Win_allocate(2 * ROOM, 1, MPI_INFO_NULL, reversed, &memory, &window);
    memset(memory, rank, ROOM), memset(memory + ROOM, UNTOUCHED, ROOM);
    MPI_Win_fence(0, window);
    MPI_Put(own, 31, MPI_INT, next_in(reversed), ROOM, 31, MPI_INT, window);
    MPI_Get(room, 41 + rank, MPI_INT, next_in(reversed), 0, 41 + rank, MPI_INT, window);
    MPI_Win_fence(0, window);
    count_arrivals();
    memcpy(room, memory + ROOM, ROOM);
    count_arrivals();
    MPI_Win_free(&window);
}

int main(int argc, char **argv) {
    int provided;
    alarm(PATIENCE);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE && size_of(WORLD) == RANKS && chdir("/") == 0);
    rank = rank_in(WORLD);
    memset(own, rank, ROOM), clear();
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    sends(), datatypes(), communicators(), persistent_requests(), threads(), collectives(), neighbourhoods(), windows();

    long from_each[RANKS], all[RANKS][RANKS];
    for (int from = 0; from < RANKS; from++)
        from_each[from] = arrived[from];
    MPI_Gather(from_each, RANKS, MPI_LONG, all, RANKS, MPI_LONG, 0, WORLD);
    if (rank == 0) {
        puts("from,to,bytes");
        for (int from = 0; from < RANKS; from++)
            for (int to = 0; to < RANKS; to++)
                if (from != to && all[to][from] > 0)
                    printf("%d,%d,%ld\n", from, to, all[to][from]);
    }
    return MPI_Finalize();
}
