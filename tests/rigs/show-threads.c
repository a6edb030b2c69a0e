/* Prints the CPUs of each thread of an OpenMP team, in the order of the threads.
 *
 * The affinity double sees only libc's affinity calls. The OpenMP runtimes also read /sys, count the
 * processors and make raw system calls, so this program stands in for those too: FAKE_SYSFS names a
 * folder that takes the place of /sys/devices/system.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <omp.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

#include "line.h"

#define LIBC(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum { MAX_CPUS = 1024, MAX_THREADS = 1024, SYSCALL_ARGUMENTS = 6 };

FILE *fopen(const char *path, const char *mode) {
    static const char real[] = "/sys/devices/system";
    const char *fake = getenv("FAKE_SYSFS");
    if (!fake || strncmp(path, real, strlen(real)) != 0)
        return LIBC(fopen)(path, mode);
    char moved[PATH_MAX];
    snprintf(moved, sizeof moved, "%s%s", fake, path + strlen(real));
    return LIBC(fopen)(moved, mode);
}

long sysconf(int name) {
    const char *cpus = getenv("FAKE_AFFINITY_CPUS");
    bool counts_cpus = name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN;
    return cpus && counts_cpus ? atol(cpus) : LIBC(sysconf)(name);
}

long syscall(long number, ...) {
    long argument[SYSCALL_ARGUMENTS];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
        argument[i] = va_arg(list, long);
    va_end(list);

    size_t size = (size_t)argument[1];
    cpu_set_t *set = (cpu_set_t *)argument[2];
    /* Unlike libc, the kernel returns the size of its masks. */
    if (number == SYS_sched_getaffinity && set) {
        size = size < sizeof *set ? size : sizeof *set;
        return sched_getaffinity((pid_t)argument[0], size, set) == 0 ? (long)size : -1;
    }
    if (number == SYS_sched_setaffinity && set)
        return sched_setaffinity((pid_t)argument[0], size, set);
    return LIBC(syscall)(number, argument[0], argument[1], argument[2], argument[3], argument[4],
                         argument[5]);
}

int main(void) {
    static cpu_set_t masks[MAX_THREADS];
    int threads = 0;
#pragma omp parallel
    {
        int thread = omp_get_thread_num();
        if (thread >= MAX_THREADS || sched_getaffinity(0, sizeof *masks, &masks[thread]) != 0)
            err(EXIT_FAILURE, "thread %d", thread);
        if (thread == 0)
            threads = omp_get_num_threads();
    }

    struct line line;
    line_begin(&line);
    for (int thread = 0; thread < threads; thread++) {
        bool allowed[MAX_CPUS];
        for (int cpu = 0; cpu < MAX_CPUS; cpu++)
            allowed[cpu] = CPU_ISSET(cpu, &masks[thread]);
        fputs(thread > 0 ? " " : "", line.stream);
        line_append_list(&line, allowed, MAX_CPUS);
    }
    line_end(&line);
    return EXIT_SUCCESS;
}
