/* Usage: slow-links MICROSECONDS MEGABITS NAME...
 *
 * Makes the interfaces NAMEa and NAMEb for each name, and carries frames between the two with that
 * delay and that many megabits a second in each direction. It stands in for netem, which some kernels lack.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_FRAME = 1 << 17 };

struct frame {
    struct frame *next;
    double due;
    size_t bytes;
    char data[];
};

struct direction {
    struct frame *first, *last;
    double busy_until;
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* With the offloads, a frame is up to 64 KiB long, which spares the cores that the ranks need. */
static int open_end(const char *name, char end) {
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s%c", name, end);
    const int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (tap < 0 || ioctl(tap, TUNSETIFF, &request) || ioctl(tap, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4))
        err(EXIT_FAILURE, "cannot make %s", request.ifr_name);
    return tap;
}

static void take_frames(int tap, struct direction *way, double delay, double bytes_per_second) {
    static char data[LONGEST_FRAME];
    for (ssize_t bytes; (bytes = read(tap, data, sizeof data)) > 0;) {
        struct frame *frame = malloc(sizeof *frame + bytes);
        if (!frame)
            err(EXIT_FAILURE, "cannot hold a frame");
        const double time = now();
        way->busy_until = (way->busy_until > time ? way->busy_until : time) + bytes / bytes_per_second;
        *frame = (struct frame){.due = way->busy_until + delay, .bytes = bytes};
        memcpy(frame->data, data, bytes);
        way->last = *(way->first ? &way->last->next : &way->first) = frame;
    }
}

static void give_frames(int tap, struct direction *way) {
    for (struct frame *frame; (frame = way->first) && frame->due <= now(); free(frame)) {
        way->first = frame->next;
        if (write(tap, frame->data, frame->bytes) < 0)
            warn("a frame is lost");
    }
}

int main(int argc, char **argv) {
    if (argc < 4 || atof(argv[2]) <= 0)
        errx(2, "usage: slow-links MICROSECONDS MEGABITS NAME...");
    const double delay = atof(argv[1]) * 1e-6, bytes_per_second = atof(argv[2]) * 1e6 / 8;
    const int count = 2 * (argc - 3);
    struct pollfd ends[count];
    struct direction ways[count];
    memset(ways, 0, sizeof ways);
    for (int i = 0; i < count; i++)
        ends[i] = (struct pollfd){.fd = open_end(argv[3 + i / 2], "ab"[i % 2]), .events = POLLIN};

    for (;;) {
        double next = now() + 0.5;
        for (int i = 0; i < count; i++) {
            if (ends[i].revents)
                take_frames(ends[i].fd, &ways[i], delay, bytes_per_second);
            give_frames(ends[i ^ 1].fd, &ways[i]);
            if (ways[i].first && ways[i].first->due < next)
                next = ways[i].first->due;
        }
        const double wait = next - now();
        ppoll(ends, count, &(struct timespec){.tv_nsec = wait > 0 ? wait * 1e9 : 0}, NULL);
    }
}
