/* Decides which runs of two sides are to be held against each other. */
#include "runner/results/compare/comparison.h"

/* Outside a matrix, only the run itself names its axes. A damaged result names none, and a
 * scheduler that was never attached goes by its file's name in place of its own. */
static gboolean is_known(const Cell *cell, Axis axis)
{
    if (cell->fingerprint || !cell->source || cell_is_judged(cell))
        return TRUE;
    return axis == AXIS_KERNEL && !g_str_equal(cell->axes[axis], AXIS_UNKNOWN);
}

static gboolean varies(const GPtrArray *cells, Axis axis)
{
    const char *seen = NULL;
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        if (!is_known(cell, axis))
            continue;
        if (seen && !g_str_equal(seen, cell->axes[axis]))
            return TRUE;
        seen = cell->axes[axis];
    }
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

static void add_side(Comparison *comparison, GHashTable *by_name, const gboolean *keyed, Side side,
                     const GPtrArray *cells)
{
    for (guint i = 0; i < cells->len; i++) {
        Cell *cell = cells->pdata[i];
        g_autofree char *name = group_name(cell, keyed);
        RunGroup *group = g_hash_table_lookup(by_name, name);
        if (!group) {
            group = group_new(name);
            g_hash_table_insert(by_name, group->name, group);
            g_ptr_array_add(comparison->groups, group);
        }
        if (cell->is_left_over)
            comparison_warn(comparison,
                            "%s has runs on the %s side that are left from an earlier matrix",
                            group->name, side_names[side]);
        if (cell_is_judged(cell))
            g_ptr_array_add(group->runs[side], cell);
        else if (cell->verdict == VERDICT_SKIP)
            group->skipped[side]++;
        else
            (cell->source ? group->broken : group->missing)[side]++;
    }
}

static guint count_planned(const RunGroup *group, Side side)
{
    return group->runs[side]->len + group->broken[side] + group->missing[side] +
           group->skipped[side];
}

/* A run with no verdict may be the very one that the change has ruined. */
static void note_gaps(Comparison *comparison, const RunGroup *group)
{
    guint old = group->runs[SIDE_OLD]->len, new = group->runs[SIDE_NEW]->len;
    guint old_lost = group->broken[SIDE_OLD] + group->missing[SIDE_OLD];
    guint broken = group->broken[SIDE_NEW], missing = group->missing[SIDE_NEW];
    guint skipped = group->skipped[SIDE_NEW], planned = count_planned(group, SIDE_NEW);
    if (broken)
        comparison_doubt(comparison, "%s is broken in %u of %u runs on the new side", group->name,
                         broken, planned);
    if (missing)
        comparison_doubt(comparison, "%s is missing in %u of %u runs on the new side", group->name,
                         missing, planned);
    if (old && skipped)
        comparison_doubt(comparison, "%s ran on the old side, but is skipped on the new",
                         group->name);
    if ((old || old_lost) && !planned)
        comparison_doubt(comparison, "%s is missing on the new side", group->name);

    if (new && !old && old_lost)
        comparison_doubt(comparison, "%s is broken or missing on the old side", group->name);
    else if (new && !old)
        comparison_warn(comparison, "%s has a verdict on the new side only", group->name);
    else if (old && old_lost)
        comparison_warn(comparison, "broken or missing runs of %s on the old side are left out: %u",
                        group->name, old_lost);
}

gboolean groups_form(Comparison *comparison, GPtrArray *const cells[SIDE_COUNT], GError **error)
{
    gboolean keyed[AXIS_SCENARIO];
    for (Axis axis = 0; axis < AXIS_SCENARIO; axis++)
        keyed[axis] = varies(cells[SIDE_OLD], axis) || varies(cells[SIDE_NEW], axis);

    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (Side side = 0; side < SIDE_COUNT; side++)
        add_side(comparison, by_name, keyed, side, cells[side]);

    gboolean overlap = FALSE;
    for (guint i = 0; i < comparison->groups->len;) {
        const RunGroup *group = comparison->groups->pdata[i];
        overlap |= count_planned(group, SIDE_OLD) && count_planned(group, SIDE_NEW);
        note_gaps(comparison, group);
        if (group->runs[SIDE_OLD]->len && group->runs[SIDE_NEW]->len)
            i++;
        else
            g_ptr_array_remove_index(comparison->groups, i);
    }
    return overlap || runner_fail(error, RUNNER_ERROR_USAGE,
                                  "the two sides have no scenario in common on the same kernels, "
                                  "schedulers and topologies");
}
