/* keep-busy THREADS [CPU]: a rank for `rankplan inspect` to look at.
 *
 * It has that many busy threads and one that sleeps. With a CPU, it first moves itself there.
 * Once all run, it makes the file `ready.PID`. It ends when there is a file `stop`.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_CPUS = 8192, MAX_SECONDS = 100 };

static pthread_barrier_t started;

static void *compute(void *unused) {
    pthread_barrier_wait(&started);
    for (;;) {
    }
    return unused;
}

static int move_to(int cpu) {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S(cpu, sizeof sets, sets);
    return sched_setaffinity(0, sizeof sets, sets);
}

int main(int count, char **arguments) {
    if (count < 2 || (count > 2 && move_to(atoi(arguments[2])) != 0))
        return EXIT_FAILURE;
    alarm(MAX_SECONDS);

    int threads = atoi(arguments[1]);
    pthread_barrier_init(&started, NULL, threads + 1);
    for (pthread_t thread; threads > 0; threads--)
        if (pthread_create(&thread, NULL, compute, NULL) != 0)
            return EXIT_FAILURE;
    pthread_barrier_wait(&started);

    char name[32];
    snprintf(name, sizeof name, "ready.%d", getpid());
    if (!fopen(name, "w"))
        return EXIT_FAILURE;
    while (access("stop", F_OK) != 0)
        usleep(200000);
}
