/* Kinds whose workers contend for a lock. */
#include "guest/workloads/worker.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A ticket lock: it is handed to the longest waiter, so the releaser knows whom it wakes. The
 * first member's team_word is the next ticket and the second's is the one being served. A
 * waiter's word is its ticket plus one. */
static uint32_t lock(Worker *worker)
{
    _Atomic uint32_t *serving = &worker_mate(worker, 1)->team_word, *word = &worker->record->word;
    uint32_t ticket = worker_mate(worker, 0)->team_word++;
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
    worker_mate(worker, 1)->team_word = next;
    for (unsigned i = 0; i < worker->team_size; i++) {
        uint32_t expected = next + 1;
        if (atomic_compare_exchange_strong(&worker_mate(worker, i)->word, &expected, next)) {
            worker_rouse(worker_mate(worker, i));
            futex_wake(&worker_mate(worker, i)->word, 1);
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

/* The kernel lends the priority of its waiters to whoever holds this one. */
static void operate_inheriting_lock(Worker *worker, int operation)
{
    while (syscall(SYS_futex, &worker_mate(worker, 0)->team_word, operation, 0, NULL, NULL, 0) <
           0) {
        if (errno != EINTR && errno != EAGAIN)
            worker_fail(worker, "cannot use a priority-inheriting futex");
    }
}

static void hold_lock(Worker *worker, bool inherits, uint64_t hold_us)
{
    uint32_t ticket = 0;
    if (inherits)
        operate_inheriting_lock(worker, FUTEX_LOCK_PI);
    else
        ticket = lock(worker);
    worker_burn(worker, hold_us);
    if (inherits)
        operate_inheriting_lock(worker, FUTEX_UNLOCK_PI);
    else
        unlock(worker, ticket);
}

/* The first member has the work's own policy, and needs the lock for an instant now and then. The
 * second is a humble task that holds it nearly all the time. */
void work_inversion(Worker *worker)
{
    uint64_t hold_us = worker->values[0], sleep_us = worker->values[1];
    bool inherits = worker->values[2];
    SchedAttributes humble = {.policy = SCHED_OTHER, .nice = (int32_t)worker->values[3]};
    if (worker->member == 1 && !sched_apply(0, humble))
        worker_fail(worker, "cannot lower its priority");
    /* Holds that serve nobody else are no progress, so it counts its handovers. */
    while (worker->member == 1) {
        hold_lock(worker, inherits, hold_us);
        worker->record->iterations = worker_mate(worker, 0)->iterations;
    }
    for (;;) {
        worker_sleep(worker, sleep_us);
        hold_lock(worker, inherits, 0);
        worker_iterate(worker);
    }
}
