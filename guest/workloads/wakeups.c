/* Kinds whose processes wake one another. */
#include "guest/workloads/worker.h"

#include <limits.h>
#include <stdatomic.h>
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
        worker_rouse(worker->team[other]);
        if (write(worker->pipes[other][1], &ball, 1) != 1)
            worker_fail(worker, "cannot write to the pipe");
    }
}

void work_futex_pingpong(Worker *worker)
{
    uint64_t busy_us = worker->values[0];
    uint32_t received = 0;
    for (bool serving = worker->member == 0;; serving = false) {
        if (!serving)
            await_change(worker, &worker->record->word, received++);
        worker_burn(worker, busy_us);
        worker->record->iterations++;
        wake(worker->team[!worker->member]);
    }
}

/* The first member's team_word counts rounds, and the second's counts waiters yet to finish. */
void work_futex_fanout(Worker *worker)
{
    uint64_t waiters = worker->values[0], busy_us = worker->values[1], sleep_us = worker->values[2];
    _Atomic uint32_t *rounds = &worker->team[0]->team_word, *left = &worker->team[1]->team_word;
    for (uint32_t round = 0;; round++) {
        if (worker->member == 0) {
            *left = waiters;
            for (unsigned i = 1; i < worker->team_size; i++)
                worker_rouse(worker->team[i]);
            ++*rounds;
            futex_wake(rounds, INT_MAX);
            await_change(worker, &worker->record->word, round);
            worker_sleep(worker, sleep_us);
        } else {
            await_change(worker, rounds, round);
            worker_burn(worker, busy_us);
            if (--*left == 0)
                wake(worker->team[0]);
        }
        worker->record->iterations++;
    }
}

/* A ticket lock: it is handed to the longest waiter, so the releaser knows whom it wakes. The
 * first member's team_word is the next ticket and the second's is the one being served. A
 * waiter's word is its ticket plus one. */
static uint32_t lock(Worker *worker)
{
    _Atomic uint32_t *serving = &worker->team[1]->team_word, *word = &worker->record->word;
    uint32_t ticket = worker->team[0]->team_word++;
    if (*serving == ticket)
        return ticket;
    worker_will_wait(worker);
    *word = ticket + 1;
    while (*serving != ticket)
        futex_wait(word, ticket + 1);
    worker_woke(worker);
    return ticket;
}

static void unlock(Worker *worker, uint32_t ticket)
{
    uint32_t next = ticket + 1;
    worker->team[1]->team_word = next;
    for (unsigned i = 0; i < worker->team_size; i++) {
        uint32_t expected = next + 1;
        if (atomic_compare_exchange_strong(&worker->team[i]->word, &expected, next)) {
            worker_rouse(worker->team[i]);
            futex_wake(&worker->team[i]->word, 1);
        }
    }
}

void work_mutex(Worker *worker)
{
    uint64_t hold_us = worker->values[1], busy_us = worker->values[2];
    for (;;) {
        uint32_t ticket = lock(worker);
        worker_burn(worker, hold_us);
        unlock(worker, ticket);
        worker_iterate(worker);
        worker_burn(worker, busy_us);
    }
}
