/* The monitor that skips a run if the kernel or the machine lacks what `requires` lists. */
#include "runner/run/monitor.h"

static gboolean requires_open(const RunView *run, G_GNUC_UNUSED void **state, GError **error)
{
    const Scenario *scenario = run->scenario;

    if (!run->kernel)
        return TRUE;
    if (scenario->unmet)
        return reason_fail(error, REASON_REQUIREMENT_UNMET, "machine", "%s", scenario->unmet);
    for (const char *const *feature = scenario->requires; *feature; feature++) {
        g_autofree char *why = NULL;
        if (!kernel_has_feature(run->kernel, *feature, &why))
            return reason_fail(error, REASON_REQUIREMENT_UNMET, *feature,
                               "the scenario requires %s: %s", *feature, why);
    }
    return TRUE;
}

const Monitor requires_monitor = {.name = "requires", .open = requires_open};
