#include "runner/monitors/watch/watch.h"

#include "host/scx/scx.h"
#include "host/tasks/cputime.h"

/* No watchdog is looked up for the sake of a shorter wait. */
#define WATCHDOG_MATTERS_NS 50000000

typedef struct {
    Watch latest; /* first: it is the state that others see */
    Metric *usage, *throttled, *wait, *length;
    RunqueueReader *runqueues;
    TaskReader *tasks;
    RunnableReader *runnable;
    CputimeReader *cputime;

    ScxView *scx;

    /* The latest freeze. Where one of these could not be read, an error says why. */
    const GArray *cgroup_cpu;
    guint64 machine_usage_ns;

    GError *cputime_error, *machine_error;
} WatchMonitor;

static gboolean watch_open(const RunView *run, void **state, G_GNUC_UNUSED GError **error)
{
    WatchMonitor *watcher = *state = g_new0(WatchMonitor, 1);
    Ledger *ledger = run->ledger;
    watcher->usage = ledger_declare(ledger, "cpu.usage", METRIC_SHARE, "us", BETTER_NEITHER);
    watcher->throttled = ledger_declare(ledger, "cpu.throttled", METRIC_SHARE, "us", BETTER_LOWER);
    watcher->wait = ledger_declare(ledger, "wait.longest", METRIC_LEVEL, "us", BETTER_LOWER);
    watcher->length = ledger_declare(ledger, "rq.length", METRIC_LEVEL, "", BETTER_NEITHER);
    return TRUE;
}

static void watch_close(void *state)
{
    WatchMonitor *watcher = state;
    g_clear_pointer(&watcher->latest.stalls, stalls_free);
    g_clear_pointer(&watcher->runnable, runnable_reader_free);
    g_clear_pointer(&watcher->tasks, task_reader_free);
    g_clear_pointer(&watcher->runqueues, runqueue_reader_free);
    g_clear_pointer(&watcher->cputime, cputime_reader_free);
    g_clear_pointer(&watcher->scx, scx_view_free);
    g_clear_error(&watcher->latest.runqueues_error);
    g_clear_error(&watcher->latest.tasks_error);
    g_clear_error(&watcher->cputime_error);
    g_clear_error(&watcher->machine_error);
    g_free(watcher);
}

/* A step may run a command outside the workload, where the agent is process 1. */
static gboolean is_own_work(const Task *task, void *data)
{
    const RunView *run = data;
    if (cgroup_tree_find(run->freeze->tree, task->cgroup))
        return TRUE;
    for (guint i = 0; i < run->scenario->work->len && !task->kernel_thread && task->tgid != 1; i++)
        if (!((const Work *)run->scenario->work->pdata[i])->cgroup)
            return TRUE;
    return FALSE;
}

/* A kernel that lacks a field loses the metrics that need it, and the run goes on. */
static gboolean watch_prepare(const RunView *run, void *state, G_GNUC_UNUSED GError **error)
{
    WatchMonitor *watcher = state;
    Target *target = run->target;
    watcher->scx = scx_view_new(target, NULL);
    watcher->runqueues = runqueue_reader_new(target, &watcher->latest.runqueues_error);
    if (!watcher->runqueues)
        metric_set_absent(watcher->length, watcher->latest.runqueues_error->message);

    watcher->tasks = task_reader_new(target, &watcher->latest.tasks_error);
    if (watcher->tasks) {
        watcher->runnable = runnable_reader_new(watcher->tasks);
        watcher->latest.stalls =
            stalls_new(watcher->tasks, run->ledger->planned_interval_us, is_own_work, (void *)run);
        if (task_reader_caveat(watcher->tasks))
            run_warn(run, "%s", task_reader_caveat(watcher->tasks));
    } else {
        metric_set_absent(watcher->wait, watcher->latest.tasks_error->message);
    }

    watcher->cputime = cputime_reader_new(target, &watcher->cputime_error);
    if (!watcher->cputime) {
        metric_set_absent(watcher->usage, watcher->cputime_error->message);
        metric_set_absent(watcher->throttled, watcher->cputime_error->message);
    } else if (cputime_reader_throttling_absent(watcher->cputime)) {
        metric_set_absent(watcher->throttled, cputime_reader_throttling_absent(watcher->cputime));
    }
    return TRUE;
}

static guint64 read_watchdog_us(const WatchMonitor *watcher)
{
    const GArray *runnable = watcher->latest.runnable;
    for (guint i = 0; i < runnable->len && watcher->scx; i++) {
        const Task *task = &g_array_index(runnable, Task, i);
        if (task->sched_class == TASK_CLASS_EXT && task->wait_ns > WATCHDOG_MATTERS_NS) {
            g_auto(ScxStatus) status = {0};
            return scx_read_status(watcher->scx, &status, NULL) ? status.timeout_us : 0;
        }
    }
    return 0;
}

static void watch_read(const RunView *run, void *state)
{
    WatchMonitor *watcher = state;
    Watch *latest = &watcher->latest;
    guint64 clock_ns = run->freeze->clock_ns;
    if (watcher->runqueues) {
        g_clear_error(&latest->runqueues_error);
        latest->runqueues = runqueue_reader_read(watcher->runqueues, &latest->runqueues_error);
    }
    if (watcher->runnable) {
        g_clear_error(&latest->tasks_error);
        latest->runnable = runnable_reader_read(watcher->runnable, clock_ns, &latest->tasks_error);
    }
    if (latest->runnable) {
        stalls_update(latest->stalls, latest->runnable, latest->runqueues, clock_ns);
        latest->watchdog_us = read_watchdog_us(watcher);
    }
    if (!watcher->cputime)
        return;
    g_clear_error(&watcher->cputime_error);
    g_clear_error(&watcher->machine_error);
    const GArray *activity = watcher->runnable ? runnable_reader_activity(watcher->runnable) : NULL;
    watcher->cgroup_cpu = cputime_reader_read(watcher->cputime, run->freeze->walk, activity,
                                              clock_ns, &watcher->cputime_error);
    if (!cputime_reader_machine(watcher->cputime, &watcher->machine_usage_ns,
                                &watcher->machine_error))
        watcher->machine_usage_ns = 0;
}

static void fold_cputime(const RunView *run, const WatchMonitor *watcher)
{
    Ledger *ledger = run->ledger;
    for (guint i = 0; i < run->freeze->walk->len; i++) {
        Subject *subject =
            ledger_find_addr(ledger, ((const Cgroup *)run->freeze->walk->pdata[i])->addr);
        if (!subject || !watcher->cgroup_cpu)
            continue;
        const CgroupCpu *cpu = &g_array_index(watcher->cgroup_cpu, CgroupCpu, i);
        guint64 usage_us = cpu->usage_ns / 1000, throttled_us = cpu->subtree_throttled_ns / 1000;
        ledger_put(ledger, subject, watcher->usage, (double)usage_us);
        if (!watcher->throttled->absent)
            ledger_put(ledger, subject, watcher->throttled, (double)throttled_us);
    }
    guint64 machine_us = watcher->machine_usage_ns / 1000;
    if (watcher->machine_error)
        ledger_put_absent(ledger->machine, watcher->usage, watcher->machine_error->message);
    else
        ledger_put(ledger, ledger->machine, watcher->usage, (double)machine_us);
}

static void fold_waits(const RunView *run, const WatchMonitor *watcher)
{
    Ledger *ledger = run->ledger;
    const GArray *runnable = watcher->latest.runnable;
    g_autoptr(GHashTable) longest = g_hash_table_new(NULL, NULL); /* by Subject */
    guint64 machine_us = 0;
    for (guint i = 0; i < runnable->len; i++) {
        const Task *task = &g_array_index(runnable, Task, i);
        guint64 wait_us = ledger_counted_wait_us(ledger, task->wait_ns / 1000);
        machine_us = MAX(machine_us, wait_us);
        /* It counts in its cgroup and in those above. */
        Subject *subject = ledger_find_addr(ledger, task->cgroup);
        while (subject && wait_us > GPOINTER_TO_SIZE(g_hash_table_lookup(longest, subject))) {
            g_hash_table_insert(longest, subject, GSIZE_TO_POINTER(wait_us));
            g_autofree char *parent = g_path_get_dirname(subject->path);
            subject = ledger_find_path(ledger, parent);
        }
    }
    for (guint i = 0; i < ledger->live->len; i++) {
        Subject *subject = ledger->live->pdata[i];
        ledger_put(ledger, subject, watcher->wait,
                   (double)GPOINTER_TO_SIZE(g_hash_table_lookup(longest, subject)));
    }
    ledger_put(ledger, ledger->machine, watcher->wait, (double)machine_us);
}

/* A freeze can fall inside an update, so a metric may miss a few. Missing more makes it absent. */
static void put_absent(const Ledger *ledger, Subject *subject, const Metric *metric,
                       const GError *failure)
{
    const Series *series = ledger_series(subject, metric);
    if (!metric->absent && (!series || ledger->now_us - series->put_us > UNREAD_MAX_US))
        ledger_put_absent(subject, metric, failure->message);
}

static void put_absent_in_cgroups(Ledger *ledger, const Metric *metric, const GError *failure)
{
    for (guint i = 0; i < ledger->live->len; i++)
        put_absent(ledger, ledger->live->pdata[i], metric, failure);
}

static void watch_fold(const RunView *run, void *state)
{
    const WatchMonitor *watcher = state;
    Ledger *ledger = run->ledger;
    const GArray *runqueues = watcher->latest.runqueues;
    guint longest = 0;
    for (guint cpu = 0; runqueues && cpu < runqueues->len; cpu++)
        longest = MAX(longest, g_array_index(runqueues, Runqueue, cpu).length);
    if (runqueues)
        ledger_put(ledger, ledger->machine, watcher->length, longest);
    else if (watcher->latest.runqueues_error)
        put_absent(ledger, ledger->machine, watcher->length, watcher->latest.runqueues_error);

    if (watcher->latest.runnable) {
        fold_waits(run, watcher);
    } else if (watcher->latest.tasks_error) {
        put_absent(ledger, ledger->machine, watcher->wait, watcher->latest.tasks_error);
        put_absent_in_cgroups(ledger, watcher->wait, watcher->latest.tasks_error);
    }

    if (watcher->cputime)
        fold_cputime(run, watcher);
    if (watcher->cputime_error) {
        put_absent_in_cgroups(ledger, watcher->usage, watcher->cputime_error);
        put_absent_in_cgroups(ledger, watcher->throttled, watcher->cputime_error);
    }
}

static void watch_write_sample(const RunView *run, void *state, JsonOut *out)
{
    const GArray *runqueues = ((const WatchMonitor *)state)->latest.runqueues;
    if (!runqueues) {
        json_out_null(out, "cpus");
        return;
    }
    json_out_array(out, "cpus");
    for (guint cpu = 0; cpu < runqueues->len; cpu++) {
        const Runqueue *rq = &g_array_index(runqueues, Runqueue, cpu);
        json_out_object(out, NULL);
        json_out_bool(out, "online", rq->online);
        json_out_uint(out, "length", rq->length);
        json_out_int(out, "pid", rq->current_pid);
        json_out_string(out, "name", rq->current_name);
        json_out_int(out, "clock_us", (gint64)(rq->clock_ns - run->freeze->baseline_ns) / 1000);
        json_out_end(out);
    }
    json_out_end(out);
}

const Monitor watch_monitor = {
    .name = WATCH_MONITOR,
    .open = watch_open,
    .prepare = watch_prepare,
    .read = watch_read,
    .fold = watch_fold,
    .write_sample = watch_write_sample,
    .close = watch_close,
};
