/* The part of a run that skips it if the kernel or the machine lacks what `requires` lists. */
#include "runner/run/monitor.h"

static gboolean requires_open(Run *run, G_GNUC_UNUSED void **state, GError **error)
{
    const Scenario *scenario = run->scenario;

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

const Monitor requires_monitor = {.open = requires_open};
