#include "runner/monitors/trace/results/misses.h"

struct Misses {
    const Plan *plan;
    guint max_ftrace_offset;
    GArray *counters; /* MissCounter */
    gboolean has_baseline;
    guint64 totals[MISS_KINDS];
    guint8 *functions; /* for each, a bit for each MissKind that it may have had */
};

Misses *misses_new(Target *target, BpfView *view, const Plan *plan, GError **error)
{
    GArray *counters =
        miss_counters_find(view, plan_has_kprobes(plan) && !plan->header.multi, error);
    if (!counters)
        return NULL;
    Misses *misses = g_new(Misses, 1);
    *misses = (Misses){.plan = plan,
                       .max_ftrace_offset = target->arch->abi->max_ftrace_offset,
                       .counters = counters,
                       .functions = g_new0(guint8, plan->functions->len)};
    return misses;
}

void misses_free(Misses *misses)
{
    g_array_unref(misses->counters);
    g_free(misses->functions);
    g_free(misses);
}

static gboolean counts_for(const Misses *misses, const MissCounter *counter, const TraceSite *site)
{
    if (!counter->probed.value)
        return site->program == counter->program;
    return site->kind ==
               (counter->kind == MISS_RETURN ? TRACE_SITE_KRETPROBE : TRACE_SITE_KPROBE) &&
           counter->probed.value - site->target <= misses->max_ftrace_offset;
}

/* Returns FALSE for a kprobe that is not the plan's. */
static gboolean mark_functions(Misses *misses, const MissCounter *counter)
{
    const GArray *sites = misses->plan->tables[TRACE_TABLE_SITES];
    gboolean is_ours = !counter->probed.value;
    for (guint i = 0; i < sites->len; i++) {
        const TraceSite *site = &g_array_index(sites, TraceSite, i);
        if (!counts_for(misses, counter, site))
            continue;
        is_ours = TRUE;
        const TraceProbe *probe =
            &g_array_index(misses->plan->tables[TRACE_TABLE_PROBES], TraceProbe, site->first_probe);
        do
            misses->functions[probe->function] |= 1U << counter->kind;
        while (!probe++->last);
    }
    return is_ours;
}

void misses_read(Misses *misses, Reader *reader)
{
    for (guint i = 0; i < misses->counters->len; i++) {
        MissCounter *counter = &g_array_index(misses->counters, MissCounter, i);
        guint32 growth = miss_counter_read(counter, reader);
        if (growth && misses->has_baseline && !reader->error && mark_functions(misses, counter))
            misses->totals[counter->kind] += growth;
    }
    misses->has_baseline = TRUE;
}

guint64 misses_total(const Misses *misses, MissKind kind)
{
    return misses->totals[kind];
}

gboolean misses_may_include(const Misses *misses, MissKind kind, guint function)
{
    return misses->functions[function] >> kind & 1;
}
