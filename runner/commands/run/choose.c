#include "runner/commands/run/choose.h"

#include "runner/base/error.h"

#include <fnmatch.h>

static char *file_of(const char *what)
{
    g_autofree char *path = scenario_find_file(what, NULL);
    return path ? g_canonicalize_filename(path, NULL) : NULL;
}

static gboolean is_named(const char *const *operands, const char *member)
{
    g_autofree char *file = file_of(member);
    for (; *operands; operands++) {
        g_autofree char *named = scenario_is_suite(*operands) ? NULL : file_of(*operands);
        if (named && g_strcmp0(named, file) == 0)
            return TRUE;
    }
    return FALSE;
}

/* Adds to @used the globs that match. */
static gboolean is_excluded(const char *name, const char *const *excluded, GHashTable *used)
{
    gboolean matched = FALSE;
    for (; excluded && *excluded; excluded++) {
        if (fnmatch(*excluded, name, 0) != 0)
            continue;
        g_hash_table_add(used, (char *)*excluded);
        matched = TRUE;
    }
    return matched;
}

/* A glob that takes nothing away is a slip, which would otherwise cost a whole suite to notice. */
static gboolean check_exclusions(const GPtrArray *chosen, const char *const *excluded,
                                 GHashTable *used, GError **error)
{
    for (; excluded && *excluded; excluded++) {
        if (!g_hash_table_contains(used, *excluded))
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "--exclude: \"%.80s\" matches none of the scenarios", *excluded);
    }
    return chosen->len > 0 ||
           runner_fail(error, RUNNER_ERROR_USAGE, "--exclude leaves no scenario to run");
}

GPtrArray *choose_scenarios(const char *const *operands, const char *const *excluded,
                            const ScenarioOverrides *overrides, GError **error)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func((GDestroyNotify)scenario_free);
    g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *const *operand = operands; *operand; operand++) {
        g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
        gboolean is_suite = scenario_is_suite(*operand);
        if (!scenario_expand(*operand, found, error))
            return NULL;
        for (guint i = 0; i < found->len; i++) {
            /* By its file's name first, so that one which cannot be loaded can be left out. */
            g_autofree char *stem = scenario_name_of_file(found->pdata[i]);
            if (is_excluded(stem, excluded, used) ||
                (is_suite && is_named(operands, found->pdata[i])))
                continue;
            g_autoptr(Scenario) scenario = scenario_load(found->pdata[i], overrides, error);
            if (!scenario)
                return NULL;
            scenario->in_suite = is_suite;
            if (!is_excluded(scenario->name, excluded, used))
                g_ptr_array_add(chosen, g_steal_pointer(&scenario));
        }
    }
    return check_exclusions(chosen, excluded, used, error) ? g_steal_pointer(&chosen) : NULL;
}
