#include "runner/results/compare/comparison.h"

#include "runner/base/text.h"

const char *const side_names[SIDE_COUNT] = {"old", "new"};

RunGroup *group_new(const char *name)
{
    RunGroup *group = g_new(RunGroup, 1);
    *group = (RunGroup){.name = g_strdup(name), .runs = {g_ptr_array_new(), g_ptr_array_new()}};
    return group;
}

void group_free(RunGroup *group)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        g_ptr_array_unref(group->runs[side]);
    g_free(group->name);
    g_free(group);
}

void comparison_free(Comparison *comparison)
{
    g_ptr_array_unref(comparison->changes);
    g_ptr_array_unref(comparison->groups);
    group_free(comparison->together);
    g_ptr_array_unref(comparison->warnings);
    g_ptr_array_unref(comparison->doubts);
    g_free(comparison);
}

void comparison_warn(Comparison *comparison, const char *format, ...)
{
    g_autofree char *text = TEXT_FORMAT_REST(format);
    if (!g_ptr_array_find_with_equal_func(comparison->warnings, text, g_str_equal, NULL))
        g_ptr_array_add(comparison->warnings, g_steal_pointer(&text));
}

void comparison_doubt(Comparison *comparison, const char *format, ...)
{
    g_ptr_array_add(comparison->doubts, TEXT_FORMAT_REST(format));
}

Verdict comparison_verdict(const Comparison *comparison)
{
    if (comparison->counts[CHANGE_REGRESSION])
        return VERDICT_FAIL;
    return comparison->doubts->len || comparison->least_runs < STATS_MIN_COUNT ? VERDICT_SKIP
                                                                               : VERDICT_PASS;
}
