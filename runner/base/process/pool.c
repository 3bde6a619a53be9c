#include "runner/base/process/pool.h"

#include "runner/base/error.h"
#include "runner/base/process/signals.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE_US (10 * G_USEC_PER_SEC)
#define TICK_MS 200

typedef struct {
    guint job;
    pid_t pid; /* -1 if it could not be started */
    gint64 started_us;
    gint64 deadline_us;
    gboolean told; /* to end */
    gboolean timed_out;
} RunningJob;

static RunningJob start(const Pool *pool, guint job, Signals *signals)
{
    pid_t parent = getpid();
    if (pool->starting)
        pool->starting(job, pool->data);
    fflush(NULL);
    RunningJob child = {
        .job = job, .pid = fork(), .started_us = g_get_monotonic_time(), .deadline_us = G_MAXINT64};
    if (child.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signals_release(signals);
        int code = getppid() == parent ? pool->run(job, pool->data) : EXIT_BROKEN;
        fflush(NULL);
        _exit(code);
    }
    if (child.pid < 0)
        fprintf(stderr, "coldread: cannot start a process: %s\n", g_strerror(errno));
    gint64 timeout_us = pool->timeout_us ? pool->timeout_us(job, pool->data) : 0;
    if (timeout_us > 0)
        child.deadline_us = child.started_us + timeout_us;
    return child;
}

static void tell(RunningJob *child, int number)
{
    if (child->pid < 0)
        return;
    kill(child->pid, number);
    kill(child->pid, SIGCONT);
    child->told = TRUE;
    child->deadline_us = g_get_monotonic_time() + GRACE_US;
}

/* Fills @end if @child has ended; otherwise enforces its deadline. */
static gboolean has_ended(RunningJob *child, JobEnd *end)
{
    gint64 now_us = g_get_monotonic_time();
    *end = (JobEnd){.status = W_EXITCODE(EXIT_BROKEN, 0),
                    .timed_out = child->timed_out,
                    .elapsed_us = now_us - child->started_us};
    if (child->pid < 0 || waitpid(child->pid, &end->status, WNOHANG) != 0)
        return TRUE;
    if (now_us >= child->deadline_us) {
        child->timed_out |= !child->told;
        tell(child, child->told ? SIGKILL : SIGTERM);
    }
    return FALSE;
}

/* Returns FALSE if no more jobs are wanted. */
static gboolean reap(const Pool *pool, GArray *children)
{
    gboolean more = TRUE;
    for (guint i = children->len; i-- > 0;) {
        RunningJob *child = &g_array_index(children, RunningJob, i);
        JobEnd end;
        if (!has_ended(child, &end))
            continue;
        if (pool->ended && !pool->ended(child->job, &end, pool->data))
            more = FALSE;
        g_array_remove_index(children, i);
    }
    return more;
}

int pool_run(const Pool *pool)
{
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(RunningJob));
    Signals signals;
    signals_catch(&signals, SIGCHLD);
    int interrupt = 0;
    for (guint next = 0; next < pool->job_count || children->len > 0;) {
        while (next < pool->job_count && children->len < MAX(pool->parallel, 1)) {
            RunningJob child = start(pool, next++, &signals);
            g_array_append_val(children, child);
        }
        poll(&(struct pollfd){.fd = signals.fd, .events = POLLIN}, 1, TICK_MS);
        for (int number; (number = signals_take(&signals));) {
            if (number == SIGCHLD)
                continue;
            interrupt = number;
            for (guint i = 0; i < children->len; i++)
                tell(&g_array_index(children, RunningJob, i), number);
        }
        if (!reap(pool, children) || interrupt)
            next = pool->job_count;
        if (pool->tick)
            pool->tick(pool->data);
    }
    signals_release(&signals);
    return interrupt;
}
