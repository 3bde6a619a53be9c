/* Reads what built-in workers record about themselves, from the frozen guest's memory. */
#include "runner/monitors/workers/progress.h"
#include "runner/run/ledger/write.h"
#include "runner/run/monitor.h"

#include <math.h>
#include <string.h>

#define NO_ADDRESS "the kernel does not tell where a page is (CONFIG_PROC_PAGE_MONITOR)"
#define UNREADABLE "a worker's record could not be read from the guest's memory"

enum { ITERATIONS, CPU_TIME, MIGRATIONS, LONGEST_GAP, WAKEUP, METRIC_TOTAL };

static const struct {
    const char *name, *unit;
    MetricKind kind;
    Better better;
} metric_rows[METRIC_TOTAL] = {
    [ITERATIONS] = {"work.iterations", "", METRIC_COUNT, BETTER_HIGHER},
    [CPU_TIME] = {"work.cpu_time", "us", METRIC_SHARE, BETTER_NEITHER},
    [MIGRATIONS] = {"work.migrations", "", METRIC_COUNT, BETTER_NEITHER},
    [LONGEST_GAP] = {"work.longest_gap", "us", METRIC_LEVEL, BETTER_LOWER},
    [WAKEUP] = {"work.wakeup", "us", METRIC_HISTOGRAM, BETTER_LOWER},
};

typedef struct {
    const Work *work;
    SpawnTask task;
    const char *cgroup; /* where it was last seen; interned */
    Subject *subject;
    const char *absent;
    WorkerRecord copy; /* from the latest freeze */
    WorkerTrack track;
} TrackedWorker;

/* Of a cgroup and all below it, or of the machine. Its gap and its open wake-ups are those
 * of the latest interval. */
typedef struct {
    Progress progress;
    const char *absent;
} ProgressSum;

typedef struct {
    Metric *metrics[METRIC_TOTAL];
    GPtrArray *all, *running; /* TrackedWorker */
    GHashTable *totals;       /* ProgressSum, by Subject */
} WorkersMonitor;

static gboolean workers_open(const RunView *run, void **state, G_GNUC_UNUSED GError **error)
{
    WorkersMonitor *workers = *state = g_new0(WorkersMonitor, 1);
    workers->all = g_ptr_array_new_with_free_func(g_free);
    workers->running = g_ptr_array_new();
    workers->totals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    gboolean wanted = FALSE;
    for (guint i = 0; i < run->scenario->work->len; i++)
        wanted |= ((const Work *)run->scenario->work->pdata[i])->kind != NULL;
    for (guint i = 0; i < METRIC_TOTAL; i++) {
        workers->metrics[i] = ledger_declare(run->ledger, metric_rows[i].name, metric_rows[i].kind,
                                             metric_rows[i].unit, metric_rows[i].better);
        if (!wanted)
            metric_set_absent(workers->metrics[i], "the scenario has no built-in work");
    }
    return TRUE;
}

static void workers_close(void *state)
{
    WorkersMonitor *workers = state;
    g_ptr_array_unref(workers->running);
    g_ptr_array_unref(workers->all);
    g_hash_table_unref(workers->totals);
    g_free(workers);
}

static void workers_work_started(const RunView *run, void *state, const Work *work, guint32 spawn)
{
    WorkersMonitor *workers = state;
    const GArray *tasks = work->kind ? agent_spawn_tasks(run->agent, spawn) : NULL;
    for (guint i = 0; tasks && i < tasks->len; i++) {
        TrackedWorker *worker = g_new0(TrackedWorker, 1);
        worker->work = work;
        worker->task = g_array_index(tasks, SpawnTask, i);
        worker->cgroup = g_intern_string(work->cgroup);
        worker->absent = worker->task.record.value ? NULL : NO_ADDRESS;
        g_ptr_array_add(workers->all, worker);
        g_ptr_array_add(workers->running, worker);
    }
}

static void workers_read(const RunView *run, void *state)
{
    WorkersMonitor *workers = state;
    Memory *memory = run->target->memory;
    for (guint i = 0; i < workers->running->len; i++) {
        const TrackedWorker *worker = workers->running->pdata[i];
        if (!worker->absent)
            view_prefetch(memory_view(memory, worker->task.record, sizeof worker->copy),
                          sizeof worker->copy);
    }
    for (guint i = 0; i < workers->running->len; i++) {
        TrackedWorker *worker = workers->running->pdata[i];
        if (!worker->absent &&
            (!memory_read(memory, worker->task.record, &worker->copy, sizeof worker->copy, NULL) ||
             worker->copy.magic != WORKER_RECORD_MAGIC))
            worker->absent = UNREADABLE;
    }
}

static void credit_one(WorkersMonitor *workers, Subject *subject, const Progress *progress,
                       const char *absent)
{
    ProgressSum *totals = g_hash_table_lookup(workers->totals, subject);
    if (!totals) {
        totals = g_new0(ProgressSum, 1);
        g_hash_table_insert(workers->totals, subject, totals);
    }
    progress_add(&totals->progress, progress);
    if (absent)
        totals->absent = absent;
}

/* A worker counts in its cgroup, in those above it, and in the machine. */
static void credit(WorkersMonitor *workers, Ledger *ledger, const TrackedWorker *worker,
                   const Progress *progress)
{
    credit_one(workers, ledger->machine, progress, worker->absent);
    g_autofree char *copy = g_strdup(worker->cgroup);
    for (const char *path = copy;;) {
        Subject *subject = ledger_find_path(ledger, path);
        if (subject)
            credit_one(workers, subject, progress, worker->absent);
        if (g_str_equal(path, "."))
            break;
        /* The path is from the guest's memory. Cutting it ends whatever it looks like. */
        char *slash = strrchr(copy, '/');
        if (slash)
            *slash = '\0';
        else
            path = ".";
    }
}

static void put_totals(const WorkersMonitor *workers, Ledger *ledger, Subject *subject,
                       ProgressSum *totals)
{
    Metric *const *metrics = workers->metrics;
    Progress *progress = &totals->progress;
    if (totals->absent) {
        for (guint i = 0; i < METRIC_TOTAL; i++)
            ledger_put_absent(subject, metrics[i], totals->absent);
        return;
    }
    ledger_put(ledger, subject, metrics[ITERATIONS], (double)progress->iterations);
    ledger_put(ledger, subject, metrics[CPU_TIME], (double)progress->cpu_ns / 1000);
    ledger_put(ledger, subject, metrics[MIGRATIONS], (double)progress->migrations);
    ledger_put(ledger, subject, metrics[LONGEST_GAP],
               (double)ledger_counted_wait_us(ledger, progress->gap_ns / 1000));
    ledger_put_histogram(ledger, subject, metrics[WAKEUP], &progress->wakeups);
    ledger_put_unfinished(ledger, subject, metrics[WAKEUP], &progress->open_wakeups);
    progress->gap_ns = 0;
    progress->open_wakeups = (Histogram){0};
}

static void workers_fold(const RunView *run, void *state)
{
    WorkersMonitor *workers = state;
    guint64 known_ns = 0;
    for (guint i = 0; i < workers->running->len; i++) {
        const TrackedWorker *worker = workers->running->pdata[i];
        guint64 time_ns = worker->absent ? 0 : worker_record_time_ns(&worker->copy);
        known_ns = MAX(known_ns, time_ns);
    }
    for (guint i = workers->running->len; i-- > 0;) {
        TrackedWorker *worker = workers->running->pdata[i];
        Progress interval = {0};
        if (!worker->absent) {
            Subject *subject = ledger_find_id(run->ledger, worker->copy.cgroup_id);
            if (subject && subject != worker->subject) {
                worker->subject = subject;
                worker->cgroup = g_intern_string(subject->path);
            }
            worker_track_update(&worker->track, &worker->copy, run->freeze->clock_ns, known_ns,
                                &interval);
        }
        credit(workers, run->ledger, worker, &interval);
        if (worker->absent || worker->copy.ended_ns)
            g_ptr_array_remove_index_fast(workers->running, i);
    }

    GHashTableIter iter;
    g_hash_table_iter_init(&iter, workers->totals);
    for (void *key, *totals; g_hash_table_iter_next(&iter, &key, &totals);) {
        Subject *subject = key;
        if (subject->path && !subject->alive)
            g_hash_table_iter_remove(&iter);
        else
            put_totals(workers, run->ledger, subject, totals);
    }
}

static void write_figures(JsonOut *out, const TrackedWorker *worker)
{
    static const char *const members[] = {"ended", "iterations",     "cpu_time_us", "migrations",
                                          "cpus",  "longest_gap_us", "open_gap_us", "wakeup_us"};
    const WorkerTrack *track = &worker->track;
    const WorkerRecord *record = &track->last;
    if (worker->absent || !record->magic) {
        for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
            json_out_null(out, members[i]);
        json_out_string(out, "absent",
                        worker->absent ? worker->absent : "no freeze came after its start");
        return;
    }
    json_out_bool(out, "ended", record->ended_ns != 0);
    json_out_uint(out, "iterations", record->iterations);
    json_out_uint(out, "cpu_time_us", record->cpu_ns / 1000);
    json_out_uint(out, "migrations", record->migrations);
    json_out_array(out, "cpus");
    for (guint cpu = 0; cpu < AGENT_MAX_CPUS; cpu++)
        if (record->cpus[cpu / 64] >> (cpu % 64) & 1)
            json_out_uint(out, NULL, cpu);
    json_out_end(out);
    json_out_uint(out, "longest_gap_us", track->longest_gap_ns / 1000);
    json_out_uint(out, "open_gap_us", track->open_gap_ns / 1000);

    Histogram wakeups;
    for (guint i = 0; i < HISTOGRAM_BUCKETS; i++)
        wakeups.counts[i] = track->last.wakeups[i];
    worker_track_add_open_wakeup(track, &wakeups);
    json_out_object(out, "wakeup_us");
    histogram_write(&wakeups, out);
    json_out_end(out);
}

static void workers_write_result(G_GNUC_UNUSED const RunView *run, void *state, JsonOut *out)
{
    WorkersMonitor *workers = state;
    json_out_array(out, "workers");
    for (guint i = 0; i < workers->all->len; i++) {
        const TrackedWorker *worker = workers->all->pdata[i];
        json_out_object(out, NULL);
        json_out_string(out, "name", worker->work->name);
        json_out_string(out, "kind", worker->work->kind);
        json_out_string(out, "cgroup", worker->cgroup);
        guint tid = worker->work->threads ? worker->track.last.tid : worker->task.pid;
        json_out_uint(out, "pid", worker->task.pid);
        json_out_number(out, "tid", tid ? (double)tid : NAN);
        write_figures(out, worker);
        json_out_end(out);
    }
    json_out_end(out);
}

const Monitor workers_monitor = {
    .name = "workers",
    .open = workers_open,
    .work_started = workers_work_started,
    .read = workers_read,
    .fold = workers_fold,
    .write_result = workers_write_result,
    .close = workers_close,
};
