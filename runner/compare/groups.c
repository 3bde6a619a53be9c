#include "runner/compare/groups.h"

#include <math.h>

#define BUSY_HOST_SHARE 0.25

const char *const side_names[SIDE_COUNT] = {"old", "new"};

/* Takes @text. Many groups give rise to the same one. */
static void warn_once(Comparison *comparison, char *text)
{
    if (g_ptr_array_find_with_equal_func(comparison->warnings, text, g_str_equal, NULL))
        g_free(text);
    else
        g_ptr_array_add(comparison->warnings, text);
}

static gboolean varies(const GPtrArray *cells, Axis axis)
{
    for (guint i = 1; i < cells->len; i++)
        if (!g_str_equal(((Cell *)cells->pdata[i])->axes[axis],
                         ((Cell *)cells->pdata[0])->axes[axis]))
            return TRUE;
    return FALSE;
}

static char *group_name(const Cell *cell, const gboolean *keyed)
{
    GString *name = g_string_new("");
    for (Axis axis = 0; axis < AXIS_SCENARIO; axis++)
        if (keyed[axis])
            g_string_append_printf(name, "%s/", cell->axes[axis]);
    return g_string_free(g_string_append(name, cell->axes[AXIS_SCENARIO]), FALSE);
}

void group_free(Group *group)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        g_ptr_array_unref(group->runs[side]);
    g_free(group->name);
    g_free(group);
}

static void add_side(Comparison *comparison, GHashTable *by_name, const gboolean *keyed, Side side,
                     const GPtrArray *cells)
{
    guint unusable = 0;
    for (guint i = 0; i < cells->len; i++) {
        Cell *cell = cells->pdata[i];
        g_autofree char *name = group_name(cell, keyed);
        Group *group = g_hash_table_lookup(by_name, name);
        if (!group) {
            group = g_new(Group, 1);
            *group = (Group){g_steal_pointer(&name), {g_ptr_array_new(), g_ptr_array_new()}};
            g_hash_table_insert(by_name, group->name, group);
            g_ptr_array_add(comparison->groups, group);
        }
        if (cell->verdict == VERDICT_PASS || cell->verdict == VERDICT_FAIL)
            g_ptr_array_add(group->runs[side], cell);
        unusable += cell->verdict == VERDICT_BROKEN;
    }
    if (unusable)
        warn_once(comparison, g_strdup_printf("broken runs on the %s side are left out: %u",
                                              side_names[side], unusable));
}

static void drop_unmatched(Comparison *comparison)
{
    for (guint i = 0; i < comparison->groups->len;) {
        const Group *group = comparison->groups->pdata[i];
        guint old = group->runs[SIDE_OLD]->len, new = group->runs[SIDE_NEW]->len;
        if (old && new) {
            i++;
            continue;
        }
        if (old || new)
            warn_once(comparison, g_strdup_printf("%s has a verdict on the %s side only",
                                                  group->name, side_names[new > 0]));
        g_ptr_array_remove_index(comparison->groups, i);
    }
}

static gboolean share_a_scenario(GPtrArray *const cells[SIDE_COUNT], const gboolean *keyed)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < cells[SIDE_OLD]->len; i++)
        g_hash_table_add(names, group_name(cells[SIDE_OLD]->pdata[i], keyed));
    for (guint i = 0; i < cells[SIDE_NEW]->len; i++) {
        g_autofree char *name = group_name(cells[SIDE_NEW]->pdata[i], keyed);
        if (g_hash_table_contains(names, name))
            return TRUE;
    }
    return FALSE;
}

gboolean groups_form(Comparison *comparison, GPtrArray *const cells[SIDE_COUNT], GError **error)
{
    gboolean keyed[AXIS_SCENARIO];
    for (Axis axis = 0; axis < AXIS_SCENARIO; axis++)
        keyed[axis] = varies(cells[SIDE_OLD], axis) || varies(cells[SIDE_NEW], axis);
    if (!share_a_scenario(cells, keyed))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "the two sides have no scenario in common on the same kernels, "
                           "schedulers and topologies");

    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (Side side = 0; side < SIDE_COUNT; side++)
        add_side(comparison, by_name, keyed, side, cells[side]);
    drop_unmatched(comparison);
    return TRUE;
}

static char *describe_accelerator(JsonObject *head)
{
    const char *accel = json_in_string(head, "accel");
    return accel ? g_strconcat(accel, json_in_bool(head, "icount") ? " with icount" : "", NULL)
                 : NULL;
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

static const struct {
    const char *plural;
    char *(*describe)(JsonObject *head);
} labels[] = {{"accelerators", describe_accelerator}, {"topologies", describe_topology}};

struct Conditions {
    GPtrArray *seen[G_N_ELEMENTS(labels)][SIDE_COUNT]; /* strings, each once */
    Moments duration_us[SIDE_COUNT];
    Moments wait_share[SIDE_COUNT];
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

void conditions_add(Conditions *conditions, Side side, JsonObject *head)
{
    for (guint i = 0; i < G_N_ELEMENTS(labels); i++) {
        GPtrArray *seen = conditions->seen[i][side];
        g_autofree char *text = labels[i].describe(head);
        if (text && !g_ptr_array_find_with_equal_func(seen, text, g_str_equal, NULL))
            g_ptr_array_add(seen, g_steal_pointer(&text));
    }
    moments_add(&conditions->duration_us[side], json_in_number(head, "duration_us"));
    moments_add(&conditions->wait_share[side],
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
            warn_once(comparison, g_strdup_printf("the %s differ: old has %s, new has %s",
                                                  labels[i].plural, old, new));
    }
    const Moments *duration = conditions->duration_us, *wait = conditions->wait_share;
    if (fabs(log(duration[SIDE_NEW].mean / duration[SIDE_OLD].mean)) > 0.1)
        warn_once(comparison, g_strdup("the runs' durations differ, and so will their counts"));
    if (fabs(wait[SIDE_NEW].mean - wait[SIDE_OLD].mean) > BUSY_HOST_SHARE)
        warn_once(comparison,
                  g_strdup_printf("the host was much busier during the %s side's runs",
                                  side_names[wait[SIDE_NEW].mean > wait[SIDE_OLD].mean]));
}
