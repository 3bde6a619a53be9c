#include "host/vm/qemu/module/quiet.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#define NS_PER_S 1000000000

/* <poll.h> and <sys/time.h> are left out, because they may define these inline. */
struct pollfd;
typedef int Ppoll(struct pollfd *, unsigned long, const struct timespec *, const sigset_t *);
__attribute__((visibility("default"))) Ppoll ppoll;
__attribute__((visibility("default"))) int gettimeofday(struct timeval *time, void *zone);

/* The main thread holds it, except while its loop sleeps. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local const Qemu *main_thread_of;
static _Thread_local Ppoll *real_ppoll;
static _Thread_local int64_t own_time_ns = -1;

void quiet_start(const Qemu *qemu)
{
    pthread_mutex_lock(&turn);
    main_thread_of = qemu;
}

bool quiet_stop_main_loop(int timeout_us)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += timeout_us * 1000L;
    deadline.tv_sec += deadline.tv_nsec / NS_PER_S;
    deadline.tv_nsec %= NS_PER_S;
    return pthread_mutex_clocklock(&turn, CLOCK_MONOTONIC, &deadline) == 0;
}

void quiet_release_main_loop(void)
{
    pthread_mutex_unlock(&turn);
}

/* The main loop is the only place where that thread sleeps here without the big lock. */
int ppoll(struct pollfd *fds, unsigned long count, const struct timespec *timeout,
          const sigset_t *signals)
{
    if (!real_ppoll)
        *(void **)&real_ppoll = dlsym(RTLD_NEXT, "ppoll");
    if (!main_thread_of || main_thread_of->has_lock())
        return real_ppoll(fds, count, timeout, signals);
    pthread_mutex_unlock(&turn);
    int ready = real_ppoll(fds, count, timeout, signals), cause = errno;
    pthread_mutex_lock(&turn);
    errno = cause;
    return ready;
}

void quiet_set_time(int64_t now_ns)
{
    own_time_ns = now_ns;
}

int gettimeofday(struct timeval *time, G_GNUC_UNUSED void *zone)
{
    struct timespec now = {.tv_sec = own_time_ns / NS_PER_S, .tv_nsec = own_time_ns % NS_PER_S};
    if (own_time_ns < 0)
        clock_gettime(CLOCK_REALTIME, &now);
    *time = (struct timeval){.tv_sec = now.tv_sec, .tv_usec = now.tv_nsec / 1000};
    return 0;
}
