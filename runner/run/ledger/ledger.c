/* The ledger's metrics, subjects and phases. series.c holds the figures. */
#include "runner/run/ledger/ledger.h"

#include "runner/base/text.h"
#include "runner/run/ledger/series.h"

/* How much longer than planned an interval may be before it is a gap. */
#define LATE_FREEZE_US G_USEC_PER_SEC

static void metric_free(void *data)
{
    Metric *metric = data;
    g_free(metric->name);
    g_free(metric->absent);
    g_free(metric);
}

static Subject *subject_new(void)
{
    Subject *subject = g_new0(Subject, 1);
    subject->alive = subject->complete = TRUE;
    subject->series = g_ptr_array_new_with_free_func(series_free);
    return subject;
}

static void subject_free(void *data)
{
    Subject *subject = data;
    g_ptr_array_unref(subject->series);
    g_free(subject->psi);
    g_free(subject->path);
    g_free(subject);
}

static void phase_free(void *data)
{
    g_free(((Phase *)data)->name);
    g_free(data);
}

Ledger *ledger_new(void)
{
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){
        .metrics = g_ptr_array_new_with_free_func(metric_free),
        .cgroups = g_ptr_array_new_with_free_func(subject_free),
        .live = g_ptr_array_new(),
        .machine = subject_new(),
        .phases = g_ptr_array_new_with_free_func(phase_free),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .by_path = g_hash_table_new(g_str_hash, g_str_equal),
        .by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .by_addr = g_hash_table_new(g_int64_hash, g_int64_equal),
    };
    ledger_enter_phase(ledger, "start");
    for (PsiMetric metric = 0; metric < PSI_METRIC_COUNT; metric++)
        ledger_declare(ledger, psi_metric_name(metric), METRIC_SHARE, "us", BETTER_LOWER);
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_hash_table_unref(ledger->by_addr);
    g_hash_table_unref(ledger->by_id);
    g_hash_table_unref(ledger->by_path);
    g_hash_table_unref(ledger->by_name);
    g_ptr_array_unref(ledger->phases);
    subject_free(ledger->machine);
    g_ptr_array_unref(ledger->live);
    g_ptr_array_unref(ledger->cgroups);
    g_ptr_array_unref(ledger->metrics);
    g_free(ledger);
}

Metric *ledger_declare(Ledger *ledger, const char *name, MetricKind kind, const char *unit,
                       Better better)
{
    Metric *metric = ledger_metric(ledger, name);
    if (metric)
        return metric;
    metric = g_new(Metric, 1);
    *metric = (Metric){.name = g_strdup(name),
                       .kind = kind,
                       .unit = unit,
                       .better = better,
                       .index = ledger->metrics->len};
    g_ptr_array_add(ledger->metrics, metric);
    g_hash_table_insert(ledger->by_name, metric->name, metric);
    return metric;
}

Metric *ledger_metric(const Ledger *ledger, const char *name)
{
    return g_hash_table_lookup(ledger->by_name, name);
}

void metric_set_absent(Metric *metric, const char *reason)
{
    g_autofree char *previous = metric->absent;
    metric->absent = g_strdup(reason);
}

Subject *ledger_find_path(const Ledger *ledger, const char *path)
{
    return g_hash_table_lookup(ledger->by_path, path);
}

Subject *ledger_find_id(const Ledger *ledger, guint64 id)
{
    return g_hash_table_lookup(ledger->by_id, &id);
}

Subject *ledger_find_addr(const Ledger *ledger, VirtAddr addr)
{
    return g_hash_table_lookup(ledger->by_addr, &addr.value);
}

int ledger_find_phase(const Ledger *ledger, const char *name)
{
    for (guint i = 0; i < ledger->phases->len; i++) {
        if (g_str_equal(((Phase *)ledger->phases->pdata[i])->name, name))
            return (int)i;
    }
    return -1;
}

guint64 ledger_next_multiple_us(guint64 us, guint64 every_us)
{
    return every_us ? ((us + every_us / 4) / every_us + 1) * every_us : us;
}

static void close_window_of(const Ledger *ledger, Subject *subject)
{
    if (subject->psi)
        psi_fold_close_window(subject->psi);
    for (guint i = 0; i < subject->series->len; i++)
        if (subject->series->pdata[i])
            series_close_window(ledger, subject->series->pdata[i], ledger->metrics->pdata[i]);
}

void ledger_close_window(Ledger *ledger)
{
    close_window_of(ledger, ledger->machine);
    for (guint i = 0; i < ledger->live->len; i++)
        close_window_of(ledger, ledger->live->pdata[i]);
    ledger->window_end_us = ledger_next_multiple_us(ledger->now_us, ledger->window_us);
}

void ledger_enter_phase(Ledger *ledger, const char *name)
{
    ledger_close_window(ledger);
    if (ledger_find_phase(ledger, name) < 0) {
        Phase *phase = g_new0(Phase, 1);
        phase->name = g_strdup(name);
        g_ptr_array_add(ledger->phases, phase);
    }
    ledger->phase = ledger_find_phase(ledger, name);
}

void ledger_begin_freeze(Ledger *ledger, guint64 now_us)
{
    ledger->freeze++;
    ledger->left_out = FALSE;
    ledger->interval_us = now_us - ledger->now_us;
    ledger->now_us = ledger->machine->seen_us = now_us;
    ((Phase *)ledger->phases->pdata[ledger->phase])->observed_us += ledger->interval_us;
    Steering *steering = &ledger->steering;
    if (!steering->only_looks) {
        steering->count++;
        steering->interval_us = now_us - steering->at_us;
        steering->at_us = now_us;
        steering->delayed = FALSE;
    }
    ledger->window_ends = now_us >= ledger->window_end_us || ledger->freeze == 1;
    if (ledger->window_ends)
        ledger->window_end_us = ledger_next_multiple_us(now_us, ledger->window_us);

    guint64 interval_us = ledger->interval_us, planned_us = ledger->planned_interval_us;
    if (interval_us > PSI_FOLD_MAX_INTERVAL_NS / 1000)
        ledger->gap = GAP_LONG;
    else
        ledger->gap =
            planned_us && interval_us > planned_us + LATE_FREEZE_US ? GAP_SHORT : GAP_NONE;
    if (!ledger->gap || interval_us <= ledger->longest_gap_us)
        return;
    g_autofree char *length = text_duration((double)interval_us);
    g_autofree char *start = text_duration((double)(now_us - interval_us));
    g_autofree char *reason = g_strdup_printf(
        "the host held the runner up, which left a gap of %s in the samples at %s", length, start);
    ledger->gap_reason = g_intern_string(reason);
    ledger->longest_gap_us = interval_us;
}

void ledger_leave_out(Ledger *ledger)
{
    ledger->left_out = TRUE;
    ledger->left_out_us += ledger->interval_us;
    ledger->counts_from_us = ledger->now_us;
    ((Phase *)ledger->phases->pdata[ledger->phase])->observed_us -= ledger->interval_us;
    if (!ledger->steering.only_looks) {
        ledger->steering.delayed = TRUE;
        ledger->steering.delay_us += ledger->steering.interval_us;
    }
}

guint64 ledger_scenario_us(const Ledger *ledger)
{
    return ledger->now_us - ledger->left_out_us;
}

guint64 ledger_schedule_us(const Ledger *ledger)
{
    return ledger->steering.at_us - ledger->steering.delay_us;
}

guint64 ledger_due_us(const Ledger *ledger, guint64 scenario_us)
{
    const Steering *steering = &ledger->steering;
    if (scenario_us == G_MAXUINT64)
        return scenario_us;
    guint64 due_us = scenario_us + steering->delay_us;
    guint64 interval_us = steering->every_us ? steering->every_us : ledger->planned_interval_us;
    /* A time that lies just ahead of a clock that stands still would be looked for without pause.
     */
    return steering->delayed && due_us > steering->at_us
               ? MAX(due_us, steering->at_us + interval_us)
               : due_us;
}

guint64 ledger_counted_wait_us(const Ledger *ledger, guint64 wait_us)
{
    return ledger->left_out_us ? MIN(wait_us, ledger->now_us - ledger->counts_from_us) : wait_us;
}

static void remove_if_mapped(GHashTable *table, const void *key, const Subject *subject)
{
    if (g_hash_table_lookup(table, key) == subject)
        g_hash_table_remove(table, key);
}

static Subject *see(Ledger *ledger, const Cgroup *cgroup)
{
    Subject *subject = ledger_find_addr(ledger, cgroup->addr);
    if (!subject || subject->serial != cgroup->serial) {
        subject = subject_new();
        subject->path = g_strdup(cgroup->path);
        subject->addr = cgroup->addr;
        subject->serial = cgroup->serial;
        subject->id = cgroup->id;
        subject->leaf = TRUE;
        subject->born_us = ledger->now_us - ledger->interval_us;
        g_ptr_array_add(ledger->cgroups, subject);
        g_hash_table_replace(ledger->by_path, subject->path, subject);
        g_hash_table_replace(ledger->by_id, &subject->id, subject);
        g_hash_table_replace(ledger->by_addr, &subject->addr.value, subject);
    }
    subject->leaf &= cgroup->leaf;
    subject->complete &= ledger->gap != GAP_LONG;
    subject->seen_us = ledger->now_us;
    subject->alive = TRUE;
    return subject;
}

void ledger_see_cgroups(Ledger *ledger, const GPtrArray *cgroups)
{
    g_autoptr(GPtrArray) before = ledger->live;
    for (guint i = 0; i < before->len; i++)
        ((Subject *)before->pdata[i])->alive = FALSE;
    ledger->live = g_ptr_array_sized_new(cgroups->len);
    for (guint i = 0; i < cgroups->len; i++)
        g_ptr_array_add(ledger->live, see(ledger, cgroups->pdata[i]));
    for (guint i = 0; i < before->len; i++) {
        Subject *subject = before->pdata[i];
        if (subject->alive)
            continue;
        close_window_of(ledger, subject);
        subject->complete &= subject->retired;
        remove_if_mapped(ledger->by_path, subject->path, subject);
        remove_if_mapped(ledger->by_id, &subject->id, subject);
        remove_if_mapped(ledger->by_addr, &subject->addr.value, subject);
    }
}
