#include "runner/results/compare/conditions.h"

#include <math.h>

#include "runner/base/text.h"

/* Differences beyond these get a warning. */
#define BUSY_HOST_SHARE 0.25
#define DURATION_LOG_RATIO 0.1

static char *describe_accelerator(JsonObject *head)
{
    const char *accel = json_in_string(head, "accel");
    const char *clock = json_in_object(head, "exact")  ? " with a seed"
                        : json_in_bool(head, "icount") ? " with icount"
                                                       : "";
    return accel ? g_strconcat(accel, clock, NULL) : NULL;
}

static char *describe_topology(JsonObject *head)
{
    JsonObject *machine = json_in_object(head, "machine");
    if (!machine)
        return NULL;
    return g_strdup_printf("nodes=%g,llcs=%g,cores=%g,threads=%g with %.0f MiB",
                           json_in_number(machine, "nodes"), json_in_number(machine, "llcs"),
                           json_in_number(machine, "cores"), json_in_number(machine, "threads"),
                           json_in_number(machine, "memory_bytes") / 0x1p20);
}

static char *describe_psi_window(JsonObject *head)
{
    double window_us = json_in_number(head, "psi_window_us");
    return isnan(window_us) ? NULL : text_duration(window_us);
}

static const struct {
    const char *plural;
    char *(*describe)(JsonObject *head);
} labels[] = {{"accelerators", describe_accelerator},
              {"topologies", describe_topology},
              {"PSI windows", describe_psi_window}};

struct Conditions {
    GPtrArray *seen[G_N_ELEMENTS(labels)][SIDE_COUNT]; /* strings, each once */
    SampleStats duration_us[SIDE_COUNT];
    SampleStats wait_share[SIDE_COUNT];
};

Conditions *conditions_new(void)
{
    Conditions *conditions = g_new0(Conditions, 1);
    for (guint i = 0; i < G_N_ELEMENTS(labels); i++)
        for (Side side = 0; side < SIDE_COUNT; side++)
            conditions->seen[i][side] = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    return conditions;
}

void conditions_free(Conditions *conditions)
{
    for (guint i = 0; i < G_N_ELEMENTS(labels); i++)
        for (Side side = 0; side < SIDE_COUNT; side++)
            g_ptr_array_unref(conditions->seen[i][side]);
    g_free(conditions);
}

static void add_if_known(SampleStats *sample, double value)
{
    if (!isnan(value))
        sample_add(sample, value);
}

static gboolean both_known(const SampleStats *sides)
{
    return sides[SIDE_OLD].count && sides[SIDE_NEW].count;
}

void conditions_add(Conditions *conditions, Side side, JsonObject *head)
{
    for (guint i = 0; i < G_N_ELEMENTS(labels); i++) {
        GPtrArray *seen = conditions->seen[i][side];
        g_autofree char *text = labels[i].describe(head);
        if (text && !g_ptr_array_find_with_equal_func(seen, text, g_str_equal, NULL))
            g_ptr_array_add(seen, g_steal_pointer(&text));
    }
    add_if_known(&conditions->duration_us[side], json_in_number(head, "duration_us"));
    if (!json_in_object(head, "exact"))
        add_if_known(&conditions->wait_share[side],
                     json_in_number(json_in_object(head, "host"), "vcpu_wait_share"));
}

void conditions_warn(const Conditions *conditions, Comparison *comparison)
{
    for (guint i = 0; i < G_N_ELEMENTS(labels); i++) {
        GPtrArray *const *seen = conditions->seen[i];
        if (!seen[SIDE_OLD]->len || !seen[SIDE_NEW]->len)
            continue;
        g_autofree char *old = g_strjoinv(" and ", (char **)seen[SIDE_OLD]->pdata);
        g_autofree char *new = g_strjoinv(" and ", (char **)seen[SIDE_NEW]->pdata);
        if (seen[SIDE_OLD]->len > 1 || !g_str_equal(old, new))
            comparison_warn(comparison, "the %s differ: old has %s, new has %s", labels[i].plural,
                            old, new);
    }
    const SampleStats *duration = conditions->duration_us, *wait = conditions->wait_share;
    if (both_known(duration) &&
        fabs(log(duration[SIDE_NEW].mean / duration[SIDE_OLD].mean)) > DURATION_LOG_RATIO)
        comparison_warn(comparison, "the runs' durations differ, and so will their counts");
    if (both_known(wait) && fabs(wait[SIDE_NEW].mean - wait[SIDE_OLD].mean) > BUSY_HOST_SHARE)
        comparison_warn(comparison, "the host was much busier during the %s side's runs",
                        side_names[wait[SIDE_NEW].mean > wait[SIDE_OLD].mean]);
}
