/* Preloaded, this makes MPICH and its relatives yield the core when a look at the network finds
 * nothing. Otherwise, with more ranks than cores, each message waits for a whole time slice.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <sys/epoll.h>

unsigned ucp_worker_progress(void *worker) {
    static unsigned (*next)(void *);
    if (!next)
        next = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), __func__);
    const unsigned events = next(worker);
    if (events == 0)
        sched_yield();
    return events;
}

/* libfabric's TCP provider looks in this way. */
int epoll_wait(int set, struct epoll_event *events, int room, int timeout) {
    const int found = epoll_pwait(set, events, room, timeout, NULL);
    if (found == 0 && timeout == 0)
        sched_yield();
    return found;
}
