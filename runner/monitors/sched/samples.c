#include "runner/monitors/sched/samples.h"
#include "runner/inspect/bpf/map_index.h"

#include <math.h>

typedef struct {
    const char *path; /* the end of its metric's name */
    const Metric *metric;
    BpfGlobal *global; /* NULL if the attached scheduler has no such number */
    char *absent;      /* and why */
    gboolean fresh;    /* @value is this freeze's */
    double value;
} SampledGlobal;

struct Samples {
    Ledger *ledger;
    GArray *all;          /* SampledGlobal */
    guint64 attach_count; /* of the scheduler whose variables have been looked up */
};

static void sample_clear(void *pointer)
{
    SampledGlobal *sample = pointer;
    g_clear_pointer(&sample->global, bpf_global_free);
    g_clear_pointer(&sample->absent, g_free);
}

Samples *samples_new(Ledger *ledger)
{
    Samples *samples = g_new0(Samples, 1);
    samples->ledger = ledger;
    samples->all = g_array_new(FALSE, FALSE, sizeof(SampledGlobal));
    g_array_set_clear_func(samples->all, sample_clear);
    return samples;
}

void samples_free(Samples *samples)
{
    g_array_unref(samples->all);
    g_free(samples);
}

void samples_add(Samples *samples, const char *path)
{
    g_autofree char *name = g_strconcat(SAMPLES_PREFIX, path, NULL);
    if (ledger_metric(samples->ledger, name))
        return;
    const Metric *metric = ledger_declare(samples->ledger, name, METRIC_LEVEL, "", BETTER_NEITHER);
    SampledGlobal sample = {metric->name + strlen(SAMPLES_PREFIX), metric, .value = NAN};
    g_array_append_val(samples->all, sample);
}

static void look_up(Samples *samples, const Attacher *attacher, const Attachment *attachment)
{
    g_autoptr(GError) unlisted = NULL;
    g_autoptr(GPtrArray) maps = bpf_view_maps(attacher->bpf, &unlisted);
    while (maps && maps->len && ((const BpfMap *)maps->pdata[0])->id <= attachment->earlier_map)
        g_ptr_array_remove_index(maps, 0);

    for (guint i = 0; i < samples->all->len; i++) {
        SampledGlobal *sample = &g_array_index(samples->all, SampledGlobal, i);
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
    samples->attach_count = attachment->attach_count;
}

void samples_read(Samples *samples, const Attacher *attacher, const Attachment *attachment)
{
    if (attachment && samples->all->len && attachment->attach_count != samples->attach_count)
        look_up(samples, attacher, attachment);
    for (guint i = 0; i < samples->all->len; i++) {
        SampledGlobal *sample = &g_array_index(samples->all, SampledGlobal, i);
        sample->fresh = attachment && sample->global &&
                        bpf_global_read(attacher->bpf, sample->global, NULL) &&
                        typed_value_number(&sample->global->value, &sample->value);
    }
}

void samples_fold(Samples *samples)
{
    Ledger *ledger = samples->ledger;
    for (guint i = 0; i < samples->all->len; i++) {
        const SampledGlobal *sample = &g_array_index(samples->all, SampledGlobal, i);
        if (sample->fresh)
            ledger_put(ledger, ledger->machine, sample->metric, sample->value);
        else if (isnan(sample->value))
            ledger_put_absent(ledger->machine, sample->metric,
                              sample->absent ? sample->absent : "no scheduler is attached");
    }
}

void samples_write(const Samples *samples, JsonOut *out, const char *key)
{
    json_out_object(out, key);
    for (guint i = 0; i < samples->all->len; i++) {
        const SampledGlobal *sample = &g_array_index(samples->all, SampledGlobal, i);
        json_out_number(out, sample->path, sample->value);
    }
    json_out_end(out);
}
