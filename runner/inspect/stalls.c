#include "runner/inspect/stalls.h"

#define MS_IN_NS G_GUINT64_CONSTANT(1000000)

/* Shorter waits, which are nearly all of them, are not followed. */
#define FOLLOW_AFTER_NS (10 * MS_IN_NS)
#define SHARE_GOOD_FOR_NS (500 * MS_IN_NS)
#define LATE_FREEZE_NS (500 * MS_IN_NS)
#define FULL_SHARE 0.25

typedef struct {
    VirtAddr task; /* first, as the key */
    gint32 pid;
    guint64 switches;
    guint64 seen_ns;
    guint64 unexcused_ns, behind_own_work_ns;
    gboolean throttled;
    double share;
    guint64 share_read_ns;
} TrackedWait;

struct Stalls {
    TaskReader *tasks;
    StallsIsOwnWork is_own_work;
    void *data;
    guint64 longest_interval_ns;
    guint64 now_ns;
    GHashTable *waits;
};

Stalls *stalls_new(TaskReader *tasks, guint64 interval_us, StallsIsOwnWork is_own_work, void *data)
{
    Stalls *stalls = g_new0(Stalls, 1);
    stalls->tasks = tasks;
    stalls->is_own_work = is_own_work;
    stalls->data = data;
    stalls->longest_interval_ns = interval_us * 1000 + LATE_FREEZE_NS;
    stalls->waits = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return stalls;
}

void stalls_free(Stalls *stalls)
{
    g_hash_table_unref(stalls->waits);
    g_free(stalls);
}

double stalls_fair_weight(double share)
{
    return MIN(1, share / FULL_SHARE);
}

static TrackedWait *find_wait(Stalls *stalls, const Task *task, guint64 now_ns)
{
    TrackedWait *wait = g_hash_table_lookup(stalls->waits, &task->addr.value);
    if (wait && wait->pid == task->pid && wait->switches == task->switches)
        return wait;
    TrackedWait fresh = {.task = task->addr,
                         .pid = task->pid,
                         .switches = task->switches,
                         .seen_ns = now_ns - task->wait_ns};
    if (wait)
        *wait = fresh;
    else
        g_hash_table_add(stalls->waits, wait = g_memdup2(&fresh, sizeof fresh));
    return wait;
}

static gboolean outranks(const Task *holder, const Task *task)
{
    if (holder->sched_class == TASK_CLASS_REALTIME && task->sched_class == TASK_CLASS_REALTIME)
        return holder->rt_priority >= task->rt_priority;
    return (holder->sched_class == TASK_CLASS_REALTIME ||
            holder->sched_class == TASK_CLASS_DEADLINE) &&
           holder->sched_class <= task->sched_class;
}

static gboolean has_idle_cpu(const Task *task, const GArray *runqueues)
{
    for (guint i = 0; runqueues && i < runqueues->len; i++) {
        const Runqueue *runqueue = &g_array_index(runqueues, Runqueue, i);
        if (runqueue->online && runqueue->idle && cpu_mask_has(&task->allowed, runqueue->cpu))
            return TRUE;
    }
    return FALSE;
}

/* @holder is the task that has its CPU, or NULL. */
static void follow(Stalls *stalls, const Task *task, const Task *holder, const GArray *runqueues,
                   guint64 now_ns)
{
    gboolean cpu_serves_fair = holder && holder->sched_class == TASK_CLASS_FAIR;
    TrackedWait *wait = find_wait(stalls, task, now_ns);
    double weight = task->throttled || wait->throttled ? 0 : 1;
    if (weight > 0 && task->sched_class == TASK_CLASS_FAIR && cpu_serves_fair) {
        if (!wait->share_read_ns || now_ns - wait->share_read_ns > SHARE_GOOD_FOR_NS) {
            wait->share = task_reader_fair_share(stalls->tasks, task);
            wait->share_read_ns = now_ns;
        }
        weight = stalls_fair_weight(wait->share);
    }
    guint64 interval_ns = MIN(now_ns - wait->seen_ns, stalls->longest_interval_ns);
    guint64 unexcused_ns = (guint64)(weight * (double)interval_ns);
    wait->unexcused_ns += unexcused_ns;
    if (holder && outranks(holder, task) && stalls->is_own_work(holder, stalls->data) &&
        !has_idle_cpu(task, runqueues))
        wait->behind_own_work_ns += unexcused_ns;
    wait->throttled = task->throttled;
    wait->seen_ns = now_ns;
}

static gboolean is_over(G_GNUC_UNUSED void *key, void *wait, void *stalls)
{
    return ((TrackedWait *)wait)->seen_ns != ((Stalls *)stalls)->now_ns;
}

void stalls_update(Stalls *stalls, const GArray *runnable, const GArray *runqueues, guint64 now_ns)
{
    const Task *holders[CPU_MASK_MAX] = {0};
    for (guint i = 0; i < runnable->len; i++) {
        const Task *task = &g_array_index(runnable, Task, i);
        if (task->running)
            holders[task->cpu] = task;
    }
    for (guint i = 0; i < runnable->len; i++) {
        const Task *task = &g_array_index(runnable, Task, i);
        if (task->wait_ns >= FOLLOW_AFTER_NS)
            follow(stalls, task, holders[task->cpu], runqueues, now_ns);
    }
    stalls->now_ns = now_ns;
    g_hash_table_foreach_remove(stalls->waits, is_over, stalls);
}

guint64 stalls_unexcused_ns(const Stalls *stalls, const Task *task)
{
    const TrackedWait *wait = g_hash_table_lookup(stalls->waits, &task->addr.value);
    return wait && !task->throttled ? wait->unexcused_ns : 0;
}

guint64 stalls_behind_own_work_ns(const Stalls *stalls, const Task *task)
{
    const TrackedWait *wait = g_hash_table_lookup(stalls->waits, &task->addr.value);
    return wait ? wait->behind_own_work_ns : 0;
}
