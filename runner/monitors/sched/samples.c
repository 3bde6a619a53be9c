/* The scheduler's global variables as metrics. */
#include "runner/inspect/bpf/map_index.h"
#include "runner/monitors/sched/state.h"

#include <math.h>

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

static void look_up(SchedulerMonitor *sched, const Attachment *attachment)
{
    const Attacher *attacher = sched->attacher;
    g_autoptr(GError) unlisted = NULL;
    g_autoptr(GPtrArray) maps = bpf_view_maps(attacher->bpf, &unlisted);
    while (maps && maps->len && ((const BpfMap *)maps->pdata[0])->id <= attachment->earlier_map)
        g_ptr_array_remove_index(maps, 0);

    for (guint i = 0; i < sched->samples->len; i++) {
        SampledGlobal *sample = &g_array_index(sched->samples, SampledGlobal, i);
        g_autoptr(GError) error = NULL;
        sample_clear(sample);
        sample->global =
            maps ? map_index_read_global(attacher->bpf, maps, sample->path, &error) : NULL;
        const TypedValue *value = sample->global ? &sample->global->value : NULL;
        if (value && !typed_value_number(value, &(double){0})) {
            g_autofree char *type = type_spell(value->types, value->type_id);
            g_set_error(&error, HOST_ERROR, HOST_ERROR_MISSING,
                        "%s, of type %s, is not a number; name a member or an element",
                        sample->path, type);
            sample_clear(sample);
        }
        if (sample->global)
            continue;
        sample->absent = g_strdup_printf("in the scheduler %s, %s", attachment->name,
                                         (error ? error : unlisted)->message);
        if (!attachment->restarts)
            run_warn(attacher->run, "%s cannot be sampled: %s", sample->metric->name,
                     sample->absent);
    }
    sched->sampled_count = attachment->attach_count;
}

void samples_read(SchedulerMonitor *sched, const Attachment *attachment)
{
    if (attachment && sched->samples->len && attachment->attach_count != sched->sampled_count)
        look_up(sched, attachment);
    for (guint i = 0; i < sched->samples->len; i++) {
        SampledGlobal *sample = &g_array_index(sched->samples, SampledGlobal, i);
        sample->fresh = attachment && sample->global &&
                        bpf_global_read(sched->attacher->bpf, sample->global, NULL) &&
                        typed_value_number(&sample->global->value, &sample->value);
    }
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
