/* The scheduler's variables and maps, and the kernel's event counters, as metrics. */
#include "host/base/suggest.h"
#include "runner/inspect/bpf/map_index.h"
#include "runner/monitors/sched/state.h"

#include <math.h>

#define EVENT_PREFIX "SCX_EV_"

void sample_clear(void *pointer)
{
    SampledGlobal *sample = pointer;
    g_clear_pointer(&sample->global, bpf_global_free);
    g_clear_pointer(&sample->absent, g_free);
}

void samples_add(SchedulerMonitor *sched, const char *path)
{
    Ledger *ledger = sched->attacher->run->ledger;
    g_autofree char *name = g_strconcat(SAMPLES_PREFIX, path, NULL);
    if (ledger_metric(ledger, name))
        return;
    const Metric *metric = ledger_declare(ledger, name, METRIC_LEVEL, "", BETTER_NEITHER);
    SampledGlobal sample = {
        .path = metric->name + strlen(SAMPLES_PREFIX), .metric = metric, .value = NAN};
    g_array_append_val(sched->samples, sample);
}

static gboolean read_event(const Attacher *attacher, SampledGlobal *sample, GError **error)
{
    g_autoptr(GPtrArray) events = scx_read_events(attacher->scx, error);
    if (!events)
        return FALSE;
    g_autofree const char **names = g_new0(const char *, events->len + 1);
    for (guint i = 0; i < events->len; i++) {
        const ScxEvent *event = events->pdata[i];
        if (g_str_equal(event->name, sample->path)) {
            sample->value = (double)event->count;
            return TRUE;
        }
        names[i] = event->name;
    }
    g_autofree char *hint = suggest(sample->path, names, NULL);
    return host_fail(error, HOST_ERROR_MISSING, "the kernel counts no event \"%s\"%s", sample->path,
                     hint);
}

static gboolean read_variable(const Attacher *attacher, const Attachment *attachment,
                              SampledGlobal *sample, GError **error)
{
    if (!sample->global || sample->global->moves) {
        g_clear_pointer(&sample->global, bpf_global_free);
        g_autoptr(GPtrArray) maps = bpf_view_maps(attacher->bpf, error);
        while (maps && maps->len && ((const BpfMap *)maps->pdata[0])->id <= attachment->earlier_map)
            g_ptr_array_remove_index(maps, 0);
        if (maps)
            sample->global = map_index_find_global(attacher->bpf, maps, sample->path, error);
    }
    return sample->global &&
           bpf_global_read_number(attacher->bpf, sample->global, &sample->value, error);
}

static void read_sample(const Attacher *attacher, const Attachment *attachment,
                        SampledGlobal *sample)
{
    g_autoptr(GError) error = NULL;
    sample->fresh = g_str_has_prefix(sample->path, EVENT_PREFIX)
                        ? read_event(attacher, sample, &error)
                        : read_variable(attacher, attachment, sample, &error);
    g_clear_pointer(&sample->absent, g_free);
    if (sample->fresh)
        return;
    sample->absent = g_strdup_printf("in the scheduler %s, %s", attachment->name, error->message);
    /* A key that is not in its map may yet be added, and a NULL pointer set. */
    sample->hopeless = !g_error_matches(error, HOST_ERROR, HOST_ERROR_FAULT);
    if (sample->hopeless && !attachment->restarts)
        run_warn(attacher->run, "%s cannot be sampled: %s", sample->metric->name, sample->absent);
}

void samples_read(SchedulerMonitor *sched, const Attachment *attachment)
{
    for (guint i = 0; i < sched->samples->len; i++) {
        SampledGlobal *sample = &g_array_index(sched->samples, SampledGlobal, i);
        if (attachment && attachment->attach_count != sched->sampled_count) {
            sample_clear(sample);
            sample->hopeless = FALSE;
        }
        sample->fresh = FALSE;
        if (attachment && !sample->hopeless)
            read_sample(sched->attacher, attachment, sample);
    }
    if (attachment)
        sched->sampled_count = attachment->attach_count;
}

void sched_fold(const RunView *run, void *state)
{
    const SchedulerMonitor *sched = state;
    Ledger *ledger = run->ledger;
    for (guint i = 0; i < sched->samples->len; i++) {
        const SampledGlobal *sample = &g_array_index(sched->samples, SampledGlobal, i);
        if (sample->fresh)
            ledger_put(ledger, ledger->machine, sample->metric, sample->value);
        else if (isnan(sample->value))
            ledger_put_absent(ledger->machine, sample->metric,
                              sample->absent ? sample->absent : "no scheduler is attached");
    }
}
