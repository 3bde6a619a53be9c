/* Kinds that need only a CPU and a clock. */
#include "guest/workloads/worker.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#define INTERRUPT_TIMERS 256

void work_spin(Worker *worker)
{
    for (;;) {
        worker_compute(worker);
        worker_iterate(worker);
    }
}

void work_yield(Worker *worker)
{
    uint64_t busy_us = worker->values[0];
    for (;;) {
        worker_burn(worker, busy_us);
        sched_yield();
        worker_iterate(worker);
    }
}

void work_bursty(Worker *worker)
{
    uint64_t busy_us = worker->values[0], sleep_us = worker->values[1];
    for (;;) {
        worker_burn(worker, busy_us);
        worker_iterate(worker);
        worker_sleep(worker, sleep_us);
    }
}

/* Periods that it missed are skipped, so one long delay is one late wake-up. */
void work_timer(Worker *worker)
{
    uint64_t period_ns = worker->values[0] * NS_PER_US, start_ns = worker_progress(worker);
    for (;;) {
        uint64_t periods = (worker_progress(worker) - start_ns) / period_ns + 1;
        worker_sleep_until(worker, start_ns + periods * period_ns);
        worker_iterate(worker);
    }
}

static int watch(Worker *worker, int poller, int fd)
{
    if (poller < 0 || fd < 0 ||
        epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) < 0)
        worker_fail(worker, "cannot set up its timers");
    return fd;
}

/* A bare timer interrupt is too brief to show beside the tick. The kernel notifies each epoll
 * instance that watches a timer from within the handler, so these lengthen it and wake nobody. */
static void make_timers(Worker *worker, int *timers, uint64_t waiters)
{
    int hub = epoll_create1(0);
    for (uint64_t i = 0; i < waiters; i++)
        watch(worker, epoll_create1(0), hub);
    for (size_t i = 0; i < INTERRUPT_TIMERS; i++) {
        timers[i] = watch(worker, hub, timerfd_create(CLOCK_MONOTONIC, 0));
        worker_progress(worker);
    }
}

/* A timer fires on the CPU that armed it. Many are armed ahead, so that interrupts go on landing
 * on whichever task has the CPU; the worker stays runnable, so that it gets its own share. */
void work_interrupts(Worker *worker)
{
    uint64_t period_ns = worker->values[0] * NS_PER_US, last_ns = 0;
    uint64_t expiries_ns[INTERRUPT_TIMERS] = {0};
    int timers[INTERRUPT_TIMERS];
    make_timers(worker, timers, worker->values[1]);

    for (size_t i = 0;; i = (i + 1) % INTERRUPT_TIMERS) {
        uint64_t now;
        while ((now = worker_progress(worker)) < expiries_ns[i])
            worker_compute(worker);
        worker->record->iterations += expiries_ns[i] != 0;
        last_ns = expiries_ns[i] = (last_ns > now ? last_ns : now) + period_ns;
        struct itimerspec expiry = {.it_value = timespec_of(last_ns)};
        if (timerfd_settime(timers[i], TFD_TIMER_ABSTIME, &expiry, NULL) < 0)
            worker_fail(worker, "cannot arm a timer");
    }
}
