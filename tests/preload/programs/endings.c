/* Usage: endings message|collective|thread
 *
 * Unusual ways to end, each of which works without a library in the middle. Needs at least 2 ranks.
 */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static const char *ending;

static int add_ranks(void) {
    int sum = rank_in(MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static void meet(void) {
    const int size = size_of(MPI_COMM_WORLD);
    if (strcmp(ending, "message") != 0)
        CHECK(add_ranks() == size * (size - 1) / 2);
    else if (rank_in(MPI_COMM_WORLD) == 0)
        for (int other = 1; other < size; other++)
            MPI_Ssend(NULL, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int meet_on_delete(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    meet();
    return MPI_SUCCESS;
}

/* Rank 0 meets the others from inside MPI_Finalize, which they have not reached. */
static int meet_while_finalizing(void) {
    int key;
    MPI_Init(NULL, NULL);
    const int is_first = rank_in(MPI_COMM_WORLD) == 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_on_delete, &key, NULL);
    if (is_first)
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    add_ranks();
    if (!is_first) {
        meet();
        puts("all holds");
    }
    return MPI_Finalize();
}

/* The others wait for rank 0 long enough to wonder whether it lives. */
static void *outlive(void *first_thread) {
    int provided;
    pthread_join(*(pthread_t *)first_thread, NULL);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    meet();
    if (rank_in(MPI_COMM_WORLD) == 0)
        usleep(700000);
    meet();
    exit(succeed("all holds"));
}

int main(int argc, char **argv) {
    static pthread_t first, second;
    alarm(PATIENCE);
    ending = argv[argc - 1];
    if (strcmp(ending, "thread") != 0)
        return meet_while_finalizing();
    first = pthread_self();
    if (pthread_create(&second, NULL, outlive, &first) != 0)
        return EXIT_FAILURE;
    pthread_exit(NULL);
}
