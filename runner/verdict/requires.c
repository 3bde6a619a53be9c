/* The part of a run that skips it if the kernel or the machine lacks what `requires` lists. */
#include "runner/run/part.h"

static gboolean check_name(const Scenario *scenario, const char *feature, GError **error)
{
    if (g_str_has_prefix(feature, "CONFIG_") || g_strv_contains(kernel_feature_names(), feature))
        return TRUE;

    guint i = 0;
    while (!g_str_equal(yaml_item(scenario->requires_node, i)->text, feature))
        i++;
    return yaml_fail_unknown(yaml_item(scenario->requires_node, i), "feature", feature,
                             kernel_feature_names(), error);
}

static gboolean requires_open(Run *run, G_GNUC_UNUSED void **state, GError **error)
{
    const Scenario *scenario = run->scenario;

    for (const char *const *feature = scenario->requires; *feature; feature++)
        if (!check_name(scenario, *feature, error))
            return FALSE;
    if (!run->kernel)
        return TRUE;
    if (scenario->unmet)
        return runner_fail(error, RUNNER_ERROR_SKIP, "%s", scenario->unmet);
    for (const char *const *feature = scenario->requires; *feature; feature++) {
        g_autofree char *why = NULL;
        if (!kernel_has_feature(run->kernel, *feature, &why))
            return runner_fail(error, RUNNER_ERROR_SKIP, "the scenario requires %s: %s", *feature,
                               why);
    }
    return TRUE;
}

const RunPart requires_part = {.open = requires_open};
