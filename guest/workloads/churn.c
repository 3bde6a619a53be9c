/* Kinds that keep changing what the scheduler has to keep track of. */
#include "guest/workloads/worker.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHURN_CGROUP "churn-%d"
#define FORK_RETRY_US 1000

void work_fork(Worker *worker)
{
    for (;;) {
        pid_t child = _Fork();
        if (child == 0)
            _exit(0);
        if (child > 0) {
            waitpid(child, NULL, 0);
            worker_iterate(worker);
        } else if (errno == EAGAIN) { /* at pids.max */
            worker_sleep(worker, FORK_RETRY_US);
        } else {
            worker_fail(worker, "cannot fork");
        }
    }
}

/* The child has to be given a CPU before it can stop. */
void work_stop_continue(Worker *worker)
{
    uint64_t sleep_us = worker->values[0];
    pid_t child = _Fork();
    if (child < 0)
        worker_fail(worker, "cannot fork");
    if (child == 0) {
        for (;;)
            worker_compute(worker);
    }
    for (;;) {
        int status = 0;
        worker_sleep(worker, sleep_us);
        if (kill(child, SIGSTOP) < 0 || waitpid(child, &status, WUNTRACED) < 0)
            worker_fail(worker, "cannot stop its child");
        /* Whatever has killed the child is meant for the work as a whole. */
        if (WIFSIGNALED(status))
            kill(getpid(), SIGKILL);
        kill(child, SIGCONT);
        worker_iterate(worker);
    }
}

/* It keeps to the CPUs that it began with. If none of those will have it any more, because its
 * cpuset changed or they went offline, it starts over with all that will. */
void work_affinity_churn(Worker *worker)
{
    uint64_t busy_us = worker->values[0];
    cpu_set_t allowed, one;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        worker_fail(worker, "cannot read its affinity");
    for (int cpu = sched_getcpu(), refusals = 0;;) {
        do
            cpu = (cpu + 1) % CPU_SETSIZE;
        while (!CPU_ISSET(cpu, &allowed));
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (sched_setaffinity(0, sizeof one, &one) == 0) {
            refusals = 0;
            worker_iterate(worker);
            worker_burn(worker, busy_us);
        } else if (errno != EINVAL) {
            worker_fail(worker, "cannot change its affinity");
        } else if (++refusals >= CPU_COUNT(&allowed)) {
            memset(&allowed, 0xff, sizeof allowed);
            sched_setaffinity(0, sizeof allowed, &allowed);
            sched_getaffinity(0, sizeof allowed, &allowed);
        }
    }
}

/* From -5 to 5: at the extremes it would starve its neighbours, or itself. */
static int random_nice(Worker *worker)
{
    return (int)(worker_random(worker) % 11) - 5;
}

void work_nice_churn(Worker *worker)
{
    uint64_t busy_us = worker->values[0];
    for (;;) {
        if (setpriority(PRIO_PROCESS, 0, random_nice(worker)) < 0)
            worker_fail(worker, "cannot change its nice value");
        worker_iterate(worker);
        worker_burn(worker, busy_us);
    }
}

void work_policy_churn(Worker *worker)
{
    static const SchedAttributes policies[] = {
        {.policy = SCHED_OTHER},
        {.policy = SCHED_BATCH},
        {.policy = SCHED_IDLE},
        {.policy = SCHED_FIFO, .priority = 1},
        {.policy = SCHED_RR, .priority = 1},
    };
    uint64_t busy_us = worker->values[0], realtime = worker->values[1];
    for (size_t i = 0;; i = (i + 1) % COUNT_OF(policies)) {
        SchedAttributes attributes = policies[i];
        if (attributes.priority && !realtime)
            continue;
        attributes.nice = random_nice(worker);
        if (!sched_apply(0, attributes))
            worker_fail(worker, "cannot change its policy");
        worker_iterate(worker);
        worker_burn(worker, busy_us);
    }
}

static void enter(Worker *worker, const char *cgroup)
{
    char path[PATH_MAX];
    if (!path_join(path, cgroup, "cgroup.procs") || !file_write(path, "0", 1))
        worker_fail(worker, "cannot enter a cgroup");
}

/* A cgroup that has tasks cannot hand the cpu controller down, so a scheduler is told only of a
 * sibling. */
void work_cgroup_churn(Worker *worker)
{
    uint64_t busy_us = worker->values[0];
    bool sibling = worker->values[1];
    char name[32], home[PATH_MAX], child[PATH_MAX], now_in[PATH_MAX];
    snprintf(name, sizeof name, "%s" CHURN_CGROUP, sibling ? "../" : "", getpid());
    for (;;) {
        worker_find_cgroup(worker, home);
        if (!path_join(child, home, name) || mkdir(child, 0755) < 0)
            worker_fail(worker, "cannot make a cgroup");
        enter(worker, child);
        worker_burn(worker, busy_us);
        /* A step may have moved it meanwhile. */
        worker_find_cgroup(worker, now_in);
        if (strcmp(basename(now_in), basename(name)) == 0)
            enter(worker, home);
        if (rmdir(child) < 0)
            worker_fail(worker, "cannot remove a cgroup");
        worker_iterate(worker);
    }
}

void worker_tidy(const char *cgroup, pid_t pid)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" CHURN_CGROUP, cgroup, pid);
    rmdir(path);
    snprintf(path, sizeof path, "%s/../" CHURN_CGROUP, cgroup, pid);
    rmdir(path);
}
