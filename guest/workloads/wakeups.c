/* Kinds whose workers wake one another. */
#include "guest/workloads/worker.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Waits until @word is no longer @value. */
static void await_change(Worker *worker, _Atomic uint32_t *word, uint32_t value)
{
    worker_will_wait(worker);
    while (*word == value)
        futex_wait(word, value);
    worker_woke(worker);
}

static void wake(WorkerRecord *sleeper)
{
    sleeper->word++;
    worker_rouse(sleeper);
    futex_wake(&sleeper->word, 1);
}

void work_pipe_pingpong(Worker *worker)
{
    uint64_t busy_us = worker->values[0];
    unsigned self = worker->member, other = !self;
    char ball = 0;
    for (bool serving = self == 0;; serving = false) {
        if (!serving) {
            worker_will_wait(worker);
            if (read(worker->pipes[self][0], &ball, 1) != 1)
                worker_fail(worker, "cannot read the pipe");
            worker_woke(worker);
        }
        worker_burn(worker, busy_us);
        worker->record->iterations++;
        worker_rouse(worker_mate(worker, other));
        if (write(worker->pipes[other][1], &ball, 1) != 1)
            worker_fail(worker, "cannot write to the pipe");
    }
}

/* Each member wakes the next, and the last wakes the first. */
static _Noreturn void pass_around(Worker *worker, uint64_t busy_us)
{
    uint32_t received = 0;
    for (bool serving = worker->member == 0;; serving = false) {
        if (!serving)
            await_change(worker, &worker->record->word, received++);
        worker_burn(worker, busy_us);
        worker->record->iterations++;
        wake(worker_mate(worker, (worker->member + 1) % worker->team_size));
    }
}

void work_futex_pingpong(Worker *worker)
{
    pass_around(worker, worker->values[0]);
}

void work_wake_chain(Worker *worker)
{
    pass_around(worker, worker->values[1]);
}

/* The first member's team_word counts rounds, and the second's counts waiters yet to finish. */
void work_futex_fanout(Worker *worker)
{
    uint64_t waiters = worker->values[0], busy_us = worker->values[1], sleep_us = worker->values[2];
    _Atomic uint32_t *rounds = &worker_mate(worker, 0)->team_word,
                     *left = &worker_mate(worker, 1)->team_word;
    for (uint32_t round = 0;; round++) {
        if (worker->member == 0) {
            *left = waiters;
            for (unsigned i = 1; i < worker->team_size; i++)
                worker_rouse(worker_mate(worker, i));
            ++*rounds;
            futex_wake(rounds, INT_MAX);
            await_change(worker, &worker->record->word, round);
            worker_sleep(worker, sleep_us);
        } else {
            await_change(worker, rounds, round);
            worker_burn(worker, busy_us);
            if (--*left == 0)
                wake(worker_mate(worker, 0));
        }
        worker->record->iterations++;
    }
}

void work_signal_pingpong(Worker *worker)
{
    uint64_t busy_us = worker->values[0];
    WorkerRecord *other = worker_mate(worker, !worker->member);
    sigset_t ball;
    sigemptyset(&ball);
    sigaddset(&ball, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &ball, NULL);
    /* The signal would kill a mate that had yet to block it. */
    if (worker->member == 0)
        await_change(worker, &worker->record->word, 0);
    else
        wake(other);

    for (bool serving = worker->member == 0;; serving = false) {
        if (!serving) {
            worker_will_wait(worker);
            while (sigwaitinfo(&ball, NULL) < 0)
                continue;
            worker_woke(worker);
        }
        worker_burn(worker, busy_us);
        worker->record->iterations++;
        worker_rouse(other);
        if (syscall(SYS_tkill, other->tid, SIGUSR1) < 0 && errno != ESRCH)
            worker_fail(worker, "cannot send a signal");
    }
}

static _Noreturn void serve_clients(Worker *worker, uint64_t busy_us)
{
    struct epoll_event events[COUNT_OF(worker->pipes)];
    int poller = epoll_create1(0);
    for (size_t i = 0; i < COUNT_OF(worker->pipes); i++) {
        struct epoll_event wanted = {.events = EPOLLIN, .data.fd = worker->pipes[i][0]};
        if (poller < 0 || epoll_ctl(poller, EPOLL_CTL_ADD, wanted.data.fd, &wanted) < 0)
            worker_fail(worker, "cannot set up epoll");
    }
    for (;;) {
        /* A request that is there already has roused nobody, and is no wake-up. */
        worker_will_wait(worker);
        int ready = epoll_wait(poller, events, COUNT_OF(events), -1);
        worker_woke(worker);
        for (int i = 0; i < ready; i++) {
            unsigned client;
            if (read(events[i].data.fd, &client, sizeof client) != sizeof client)
                worker_fail(worker, "cannot read a request");
            worker_burn(worker, busy_us);
            worker_iterate(worker);
            wake(worker_mate(worker, client));
        }
    }
}

/* The first member is the server. A request is its client's number, written to one of the pipes. */
void work_epoll(Worker *worker)
{
    uint64_t busy_us = worker->values[1], sleep_us = worker->values[2];
    unsigned self = worker->member;
    if (self == 0)
        serve_clients(worker, busy_us);
    for (uint32_t answers = 0;; answers++) {
        worker_rouse(worker_mate(worker, 0));
        if (write(worker->pipes[self % COUNT_OF(worker->pipes)][1], &self, sizeof self) !=
            sizeof self)
            worker_fail(worker, "cannot write a request");
        await_change(worker, &worker->record->word, answers);
        worker->record->iterations++;
        worker_sleep(worker, sleep_us);
    }
}
