#include "runner/run/sampler.h"

#include <math.h>

#define PREFETCH_AHEAD 4

Sampler *sampler_new(Target *target, const char *root, GError **error)
{
    g_autoptr(Sampler) sampler = g_new0(Sampler, 1);
    sampler->target = target;
    sampler->readings = g_ptr_array_new_with_free_func(g_free);
    sampler->machine = psi_reading_new(target->cpu_count);
    sampler->tree = cgroup_tree_new(target, root, error);
    if (!sampler->tree || !guest_clock_init(&sampler->clock, target, error))
        return NULL;
    g_autoptr(GError) absent = NULL;
    sampler->psi = psi_reader_new(target, &absent);
    if (absent && absent->code != HOST_ERROR_MISSING) {
        g_propagate_error(error, g_steal_pointer(&absent));
        return NULL;
    }
    sampler->psi_absent = absent ? g_strdup(absent->message) : NULL;
    return g_steal_pointer(&sampler);
}

void sampler_free(Sampler *sampler)
{
    g_clear_pointer(&sampler->psi, psi_reader_free);
    g_clear_pointer(&sampler->tree, cgroup_tree_free);
    g_ptr_array_unref(sampler->readings);
    g_free(sampler->machine);
    g_free(sampler->psi_absent);
    g_free(sampler);
}

static const char *absent_reason(const Sampler *sampler, PsiMetric metric, gboolean machine)
{
    return sampler->psi ? psi_reader_absent(sampler->psi, metric, machine) : sampler->psi_absent;
}

void sampler_declare_absent(const Sampler *sampler, Ledger *ledger)
{
    for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
        metric_set_absent(ledger->metrics->pdata[m], absent_reason(sampler, m, FALSE));
        if (absent_reason(sampler, m, TRUE))
            ledger_put_absent(ledger->machine, ledger->metrics->pdata[m],
                              absent_reason(sampler, m, TRUE));
    }
}

static gboolean has_cgroup_pressure(const Sampler *sampler)
{
    return !absent_reason(sampler, PSI_CPU_SOME, FALSE);
}

static gboolean read_group(Sampler *sampler, VirtAddr cgroup, PsiReading *reading, GError **error)
{
    if (!psi_reader_read(sampler->psi, cgroup, reading, error))
        return FALSE;
    sampler->torn |= reading->state == PSI_READ_TORN;
    sampler->clock_ns = MAX(sampler->clock_ns, reading->latest_ns);
    return TRUE;
}

/* Our own records first, since they say where the guest's are. */
static void prefetch_after(const Sampler *sampler, guint index)
{
    guint count = MIN(sampler->walk->len, sampler->readings->len);
    guint near = index + PREFETCH_AHEAD, far = near + PREFETCH_AHEAD;
    if (far < count) {
        view_prefetch(sampler->walk->pdata[far], sizeof(Cgroup));
        view_prefetch(sampler->readings->pdata[far], sizeof(PsiReading));
    }
    if (near < count)
        psi_reader_prefetch(sampler->psi, ((const Cgroup *)sampler->walk->pdata[near])->addr,
                            sampler->readings->pdata[near]);
}

gboolean sampler_read(Sampler *sampler, guint64 at_least_ns, GError **error)
{
    sampler->torn = FALSE;
    sampler->walk = cgroup_tree_walk(sampler->tree, error);
    if (!sampler->walk || !guest_clock_read(&sampler->clock, &sampler->clock_ns, error))
        return FALSE;
    sampler->clock_ns = MAX(sampler->clock_ns, at_least_ns);
    if (!sampler->psi)
        return TRUE;
    if (!psi_reader_begin(sampler->psi, sampler->clock_ns, error) ||
        !read_group(sampler, virt(0), sampler->machine, error))
        return FALSE;

    for (guint i = 0; i < sampler->walk->len && has_cgroup_pressure(sampler); i++) {
        const Cgroup *cgroup = sampler->walk->pdata[i];
        if (i == sampler->readings->len)
            g_ptr_array_add(sampler->readings, psi_reading_new(sampler->target->cpu_count));
        prefetch_after(sampler, i);
        if (!read_group(sampler, cgroup->addr, sampler->readings->pdata[i], error)) {
            g_prefix_error(error, "cgroup %s: ", cgroup->path);
            return FALSE;
        }
    }
    return TRUE;
}

static void fold_group(const Sampler *sampler, Ledger *ledger, Subject *subject,
                       const PsiReading *reading, guint64 previous_ns, guint64 duration_us)
{
    if (!subject->psi)
        subject->psi = psi_fold_new(reading->cpu_count, previous_ns);
    if (ledger->freeze == 1)
        psi_fold_rebase(subject->psi, reading, sampler->clock_ns);
    psi_fold_add(subject->psi, reading, sampler->clock_ns, sampler->target->facts.hz);
    if (ledger->window_ends)
        psi_fold_close_window(subject->psi);
    double highest = 0;
    for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
        const Metric *metric = ledger->metrics->pdata[m];
        if (absent_reason(sampler, m, subject == ledger->machine))
            continue;
        if (subject->psi->was_disabled) {
            ledger_put_absent(subject, metric, "cgroup.pressure is 0 in this cgroup");
            continue;
        }
        /* In whole microseconds, and never rounded to more than the interval. */
        const Series *before = ledger_series(subject, metric);
        double most_us = (before ? before->value : 0) + (double)ledger->interval_us;
        ledger_put(ledger, subject, metric, MIN(floor(subject->psi->stall_ns[m] / 1000), most_us));
        highest = MAX(highest, ledger_series(subject, metric)->latest);
    }
    if (!subject->psi->was_disabled && ledger->gap != GAP_LONG)
        trend_add(&subject->trend, duration_us, ledger->now_us - ledger->interval_us,
                  ledger->now_us, highest);
}

void sampler_fold(Sampler *sampler, Ledger *ledger, guint64 previous_ns, guint64 duration_us)
{
    ledger_see_cgroups(ledger, sampler->walk);
    if (!sampler->psi)
        return;
    /* A figure that stopped growing part of the way through would pass for a low one. */
    for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
        Metric *metric = ledger->metrics->pdata[m];
        const char *reason = absent_reason(sampler, m, FALSE);
        if (!reason || metric->absent)
            continue;
        metric_set_absent(metric, reason);
        ledger_put_absent(ledger->machine, metric, reason);
        for (guint i = 0; i < ledger->cgroups->len; i++)
            ledger_put_absent(ledger->cgroups->pdata[i], metric, reason);
    }
    fold_group(sampler, ledger, ledger->machine, sampler->machine, previous_ns, duration_us);
    for (guint i = 0; i < ledger->live->len && has_cgroup_pressure(sampler); i++)
        fold_group(sampler, ledger, ledger->live->pdata[i], sampler->readings->pdata[i],
                   previous_ns, duration_us);
}
