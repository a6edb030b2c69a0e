/* Usage: show-affinity [VARIABLE]...
 *
 * Prints `RANK HOST CPULIST`, then ` VARIABLE=value` for each of the variables that is set.
 */
#define _GNU_SOURCE
#include <limits.h>
#include <sched.h>

#include "line.h"

enum { MAX_CPUS = 8192 }; /* The most that Linux can be built for. */

/* Slurm comes last: under mpirun in a job, SLURM_PROCID numbers the daemons, not the ranks. */
static const char *rank(void) {
    const char *names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i]))
            return getenv(names[i]);
    return "0";
}

static void append_affinity(struct line *line) {
    cpu_set_t mask[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mask, mask) != 0)
        err(EXIT_FAILURE, "sched_getaffinity");
    bool allowed[MAX_CPUS];
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        allowed[cpu] = CPU_ISSET_S(cpu, sizeof mask, mask);
    line_append_list(line, allowed, MAX_CPUS);
}

int main(int argc, char **argv) {
    char host[HOST_NAME_MAX + 1];
    if (gethostname(host, sizeof host) != 0)
        err(EXIT_FAILURE, "gethostname");

    struct line line;
    line_begin(&line);
    fprintf(line.stream, "%s %s ", rank(), host);
    append_affinity(&line);
    for (int i = 1; i < argc; i++)
        if (getenv(argv[i]))
            fprintf(line.stream, " %s=%s", argv[i], getenv(argv[i]));
    line_end(&line);

    /* Hydra can die of a broken pipe when its ranks exit at once. */
    const char *linger_ms = getenv("SHOW_AFFINITY_LINGER_MS");
    if (linger_ms)
        usleep(1000 * atoi(linger_ms));
    return EXIT_SUCCESS;
}
