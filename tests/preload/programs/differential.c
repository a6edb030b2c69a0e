/* Usage: differential SEED ROUNDS [plain]
 *
 * Makes random collectives twice, as MPI_ and as PMPI_ calls, on equal copies of the buffers. Every
 * byte must come out the same: results, inputs, gaps and margins. With `plain`, all ranks describe
 * their buffers alike.
 */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "check.h"

/* MPICH 4.0's own reduce is no reference: it crashes in place unless the root is 0, and across hosts
 * gives wrong data if rank 0 is alone on its host. */
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
#define HAS_FAULTY_REDUCE true
#else
#define HAS_FAULTY_REDUCE false
#endif

enum collective { BARRIER, BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, REDUCE, ALLREDUCE, REDUCE_SCATTER };
enum { COLLECTIVES = REDUCE_SCATTER + 1, MARGIN = 64, PENDING_BYTES = 300000 };
enum kind { SIGNED, UNSIGNED, REAL, COMPLEX, OPAQUE };
enum layout { PLAIN, PAIRS, SWAPPED_PAIRS, SPACED, ONE_ELEMENT, LAYOUTS };

/* All ranks draw the same numbers from the first, and each its own from the second. */
static uint64_t common, own;
static bool is_all_plain;

static int below(uint64_t *state, int limit) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state >> 33) % limit;
}

static const struct type {
    MPI_Datatype handle;
    enum kind kind;
} types[] = {
    {MPI_DOUBLE, REAL},        {MPI_FLOAT, REAL},           {MPI_LONG_DOUBLE, REAL},
    {MPI_REAL, REAL},          {MPI_DOUBLE_PRECISION, REAL}, {MPI_INT, SIGNED},
    {MPI_LONG, SIGNED},        {MPI_SHORT, SIGNED},         {MPI_INT8_T, SIGNED},
    {MPI_INTEGER, SIGNED},     {MPI_UNSIGNED, UNSIGNED},    {MPI_UINT64_T, UNSIGNED},
    {MPI_UINT16_T, UNSIGNED},  {MPI_UINT8_T, UNSIGNED},     {MPI_C_DOUBLE_COMPLEX, COMPLEX},
    {MPI_COMPLEX, COMPLEX},    {MPI_BYTE, OPAQUE},          {MPI_2INT, OPAQUE},
};

static int bytes_of(MPI_Datatype type) {
    int size;
    MPI_Type_size(type, &size);
    return size;
}

/* An operation whose order matters, which must reach MPI. */
static void keep_first(void *in, void *inout, int *count, MPI_Datatype *type) {
    memcpy(inout, in, (size_t)*count * bytes_of(*type));
}
static MPI_Op user_op;

static MPI_Op choose_op(enum kind kind) {
    const MPI_Op ops[] = {user_op, MPI_SUM, MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_BXOR};
    const int allowed[] = {[SIGNED] = 7, [UNSIGNED] = 7, [REAL] = 6, [COMPLEX] = 3, [OPAQUE] = 1};
    return ops[below(&common, allowed[kind])];
}

/* Small whole numbers, which no order of operations rounds or overflows. */
static void fill_numbers(char *to, struct type type, size_t count) {
    const int halves = type.kind == COMPLEX ? 2 : 1, size = bytes_of(type.handle) / halves;
    const bool is_real = type.kind == REAL || type.kind == COMPLEX;
    for (size_t i = 0; i < count * halves; i++) {
        const int64_t whole = type.kind == UNSIGNED ? below(&own, 3) : below(&own, 5) - 2;
        const float single = whole;
        const double wide = whole;
        long double widest;
        memset(&widest, 0, sizeof widest);
        widest = whole;
        const void *real = size == 4 ? (void *)&single : size == 8 ? (void *)&wide : (void *)&widest;
        memcpy(to + i * size, is_real ? real : (void *)&whole, size);
    }
}

/* One buffer in two copies: for the call under test, and for the reference. */
struct buffer {
    char *copies[2];
    size_t bytes, offset;
    MPI_Datatype type;
    int count;
    bool owns_type;
};

static void describe(struct buffer *buffer, MPI_Datatype base, int count, enum layout layout) {
    const int size = bytes_of(base);
    *buffer = (struct buffer){.type = base, .count = count};
    if (layout == PLAIN || count == 0 || (count % 2 && (layout == PAIRS || layout == SWAPPED_PAIRS)))
        return;
    if (layout == PAIRS)
        MPI_Type_contiguous(2, base, &buffer->type);
    else if (layout == SWAPPED_PAIRS)
        MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, base, &buffer->type);
    else if (layout == SPACED)
        MPI_Type_create_resized(base, 0, 2 * size, &buffer->type);
    else
        MPI_Type_contiguous(count, base, &buffer->type);
    MPI_Type_commit(&buffer->type);
    buffer->count = (size_t)count * size / bytes_of(buffer->type);
    buffer->owns_type = true;
}

static struct buffer make(struct type type, int count, int parts, bool is_reduced) {
    struct buffer buffer;
    const bool is_plain = is_reduced || is_all_plain || below(&own, 4) > 0;
    describe(&buffer, type.handle, count, is_plain ? PLAIN : below(&own, LAYOUTS));
    const int size = bytes_of(type.handle);
    buffer.offset = MARGIN + (is_reduced ? size * below(&own, 3) : below(&own, 8));
    buffer.bytes = buffer.offset + 2 * (size_t)count * parts * size + MARGIN;
    char *first = buffer.copies[0] = allocate(buffer.bytes);
    for (size_t i = 0; i < buffer.bytes; i++)
        first[i] = below(&own, 256);
    if (is_reduced && type.kind != OPAQUE)
        fill_numbers(first + buffer.offset, type, (size_t)count * parts);
    buffer.copies[1] = memcpy(allocate(buffer.bytes), first, buffer.bytes);
    return buffer;
}

static void release(struct buffer *buffer) {
    free(buffer->copies[0]);
    free(buffer->copies[1]);
    if (buffer->owns_type)
        MPI_Type_free(&buffer->type);
}

struct call {
    enum collective collective;
    MPI_Comm comm;
    MPI_Op op;
    int root;
    bool in_place;
    struct buffer send, receive;
};

/* PMPI_Bcast is no reference for ranks with different datatypes: that is the fault being corrected. */
static int bcast_by_sends(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    if (rank_in(comm) != root)
        return PMPI_Recv(data, count, type, root, 0, comm, MPI_STATUS_IGNORE);
    for (int rank = 0; rank < size_of(comm); rank++)
        if (rank != root)
            PMPI_Send(data, count, type, rank, 0, comm);
    return MPI_SUCCESS;
}

static int perform(const struct call *call, bool is_reference) {
#define EITHER(name) (is_reference ? PMPI_##name : MPI_##name)
    const struct buffer *s = &call->send, *r = &call->receive;
    void *from = s->copies[is_reference] + s->offset, *to = r->copies[is_reference] + r->offset;
    const int root = call->root;
    const MPI_Comm comm = call->comm;
    if (call->in_place)
        *(call->collective == SCATTER ? &to : &from) = MPI_IN_PLACE;
    switch (call->collective) {
    case BARRIER:
        return EITHER(Barrier)(comm);
    case BCAST:
        return (is_reference ? bcast_by_sends : MPI_Bcast)(to, r->count, r->type, root, comm);
    case GATHER:
        return EITHER(Gather)(from, s->count, s->type, to, r->count, r->type, root, comm);
    case SCATTER:
        return EITHER(Scatter)(from, s->count, s->type, to, r->count, r->type, root, comm);
    case ALLGATHER:
        return EITHER(Allgather)(from, s->count, s->type, to, r->count, r->type, comm);
    case ALLTOALL:
        return EITHER(Alltoall)(from, s->count, s->type, to, r->count, r->type, comm);
    case REDUCE:
        return EITHER(Reduce)(from, to, r->count, r->type, call->op, root, comm);
    case ALLREDUCE:
        return EITHER(Allreduce)(from, to, r->count, r->type, call->op, comm);
    default:
        return EITHER(Reduce_scatter_block)(from, to, r->count, r->type, call->op, comm);
    }
}

/* The sender enters the collective only when its receiver, who waits inside, has taken the message. */
static int perform_with_pending_send(const struct call *call) {
    static char message[PENDING_BYTES];
    const int rank = rank_in(call->comm), size = size_of(call->comm), mark = below(&common, 100);
    const int sender = below(&common, size), receiver = (sender + 1) % size;
    MPI_Request request = MPI_REQUEST_NULL;
    memset(message, rank == sender ? mark : -1, sizeof message);
    if (rank == receiver)
        MPI_Irecv(message, sizeof message, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, call->comm, &request);
    if (rank == sender)
        MPI_Ssend(message, sizeof message, MPI_CHAR, receiver, 7, call->comm);
    const int code = perform(call, false);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(rank != receiver || (message[0] == mark && message[PENDING_BYTES - 1] == mark));
    /* The receive takes any tag, so it must be over before the reference sends. */
    PMPI_Barrier(call->comm);
    return code;
}

static void play_round(int round, MPI_Comm comm) {
    const enum collective collective = below(&common, 4) ? below(&common, COLLECTIVES) : ALLREDUCE;
    if (collective == REDUCE && HAS_FAULTY_REDUCE)
        comm = MPI_COMM_WORLD;
    const int rank = rank_in(comm), size = size_of(comm);
    const bool reduces = collective >= REDUCE;
    struct type type = types[below(&common, LENGTH(types))];
    /* MPI need not keep the padding of a long double, which the comparison would see. */
    if (type.handle == MPI_LONG_DOUBLE && collective != BCAST)
        type = types[0];
    const int most_bytes[] = {16, 100, 3000, 40000, 400000};
    const int count = below(&common, 2 + most_bytes[below(&common, 5)] / bytes_of(type.handle));

    struct call call = {.collective = collective, .comm = comm, .op = choose_op(type.kind)};
    call.root = collective == REDUCE && HAS_FAULTY_REDUCE ? 0 : below(&common, size);
    const bool is_rooted = collective == GATHER || collective == SCATTER || collective == REDUCE;
    const bool is_in_place = below(&common, 3) == 0;
    call.in_place = is_in_place && (!is_rooted || rank == call.root);
    call.send = make(type, count, size, reduces);
    call.receive = make(type, count, size, reduces);

    const bool has_pending = below(&common, 4) == 0 && size > 1;
    CHECK((has_pending ? perform_with_pending_send(&call) : perform(&call, false)) == MPI_SUCCESS);
    CHECK(perform(&call, true) == MPI_SUCCESS);

    /* In place, only the rank's own part of a reduce-scatter is defined. */
    if (collective == REDUCE_SCATTER && call.in_place)
        call.receive.bytes = call.receive.offset + (size_t)count * bytes_of(type.handle);
    const bool is_same = !memcmp(call.send.copies[0], call.send.copies[1], call.send.bytes) &&
                         !memcmp(call.receive.copies[0], call.receive.copies[1], call.receive.bytes);
    if (!is_same)
        fprintf(stderr, "round %d, rank %d of %d: collective %d, count %d, root %d, in place %d\n",
                round, rank, size, collective, count, call.root, is_in_place);
    CHECK(is_same);
    release(&call.send);
    release(&call.receive);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(argc >= 3);
    is_all_plain = argc > 3;
    const int seed = atoi(argv[1]), rounds = atoi(argv[2]);
    own = seed * 1000 + rank_in(MPI_COMM_WORLD);
    MPI_Op_create(keep_first, false, &user_op);

    MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_NULL, MPI_COMM_NULL};
    for (int round = 0; round < rounds; round++) {
        /* Afresh, since ranks of different sub-communicators draw different amounts. */
        common = ((uint64_t)seed << 32 | round) * 0x9e3779b97f4a7c15u;
        const int chosen = below(&common, LENGTH(comms));
        MPI_Comm *comm = &comms[chosen];
        if (below(&common, 10) == 0 && chosen > 0 && *comm != MPI_COMM_NULL)
            MPI_Comm_free(comm);
        if (*comm == MPI_COMM_NULL)
            MPI_Comm_split(MPI_COMM_WORLD, below(&own, chosen), below(&own, 100), comm);
        play_round(round, *comm);
    }
    return succeed("every round agrees");
}
