/* What a kind of work is written with. A kind is a function that never returns, and a row in
 * kinds.c. It says when it has done an iteration, and sleeps and wakes through these calls, so
 * that waiting by choice is told from being kept waiting. It has no heap, so it gets memory from
 * worker_map() and forks with _Fork(). */
#pragma once

#include "guest/system.h"
#include "guest/workloads/kinds.h"
#include "guest/workloads/record.h"

/* Work that the agent has not stopped this long after its lifetime is halted without the agent. */
#define WORK_OVERTIME_NS (100 * NS_PER_MS)

struct Worker {
    const uint64_t *values; /* of the kind's parameters */
    WorkerRecord *record;
    WorkerRecord *team; /* the first member's; the others follow it */
    unsigned member, team_size;
    int pipes[2][2]; /* the team's, for a kind that uses them */

    const void *vdso;       /* its ELF header, or NULL */
    int cpu;                /* that it was last seen on, or -1 */
    uint64_t cpu_read_ns;   /* when its CPU time was last read */
    uint64_t cpu_before_ns; /* what it had used before its work began */
    uint64_t halt_ns;       /* the end of its overtime, or 0 */
    uint64_t random;
};

/* The first member of a team that has no records or pipes yet. */
Worker worker_new(const WorkKind *kind, const uint64_t *values);

static inline WorkerRecord *worker_mate(const Worker *worker, unsigned member)
{
    return worker_record_at(worker->team, member);
}

/* Takes now the faults on pages that it shares with other workers: the program, the vDSO and its
 * team's records. Such a fault locks the page, and the kernel counts a wait for that lock as I/O
 * pressure. */
void worker_map_shared_pages(const Worker *worker);

/* Leaves the cause of a failure in errno. */
bool worker_open_pipes(Worker *worker);

/* Before the gate, and after it. A @lifetime_ns of 0 has no end. */
void worker_prepare(Worker *worker);
_Noreturn void worker_run(Worker *worker, const WorkKind *kind, uint64_t lifetime_ns);

/* For the agent: removes what the worker @pid, which has ended in @cgroup, may have left there. */
void worker_tidy(const char *cgroup, pid_t pid);

/* A sign of life. Returns the time. */
uint64_t worker_progress(Worker *worker);

/* A sign of life that ends an iteration. */
void worker_iterate(Worker *worker);

/* Computes for a few microseconds. */
void worker_compute(Worker *worker);

/* Computes until it has used this much more CPU time. */
void worker_burn(Worker *worker, uint64_t cpu_us);

/* These record the wake-up's latency. */
void worker_sleep(Worker *worker, uint64_t duration_us);
void worker_sleep_until(Worker *worker, uint64_t time_ns);

/* Waiting for a team mate: say so before looking at what is awaited, block in any way, and then
 * say that it is over. The mate calls worker_rouse() just before its wake-up call. */
void worker_will_wait(Worker *worker);
void worker_woke(Worker *worker);
void worker_rouse(WorkerRecord *sleeper);

uint64_t worker_random(Worker *worker);

/* Anonymous memory. */
char *worker_map(Worker *worker, size_t size);

/* Puts the folder of the cgroup that it is in now into @path, of PATH_MAX bytes. */
void worker_find_cgroup(Worker *worker, char *path);

/* Ends the work with "@what: " and errno's text as its problem. */
_Noreturn void worker_fail(Worker *worker, const char *what);

typedef void WorkFunction(Worker *worker);

WorkFunction work_spin, work_yield, work_bursty, work_timer, work_interrupts;
WorkFunction work_pipe_pingpong, work_futex_pingpong, work_futex_fanout, work_wake_chain;
WorkFunction work_signal_pingpong, work_epoll, work_mutex, work_inversion, work_stop_continue;
WorkFunction work_fork, work_affinity_churn, work_nice_churn, work_policy_churn, work_cgroup_churn;
WorkFunction work_cache, work_page_fault, work_memory, work_io;
