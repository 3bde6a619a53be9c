/* Emulated vCPUs take turns on one host thread, for about a tick each, while the guest's clock runs
 * on. With many of them, every wait and every step takes longer in proportion. */
#include "runner/scenario/expectation.h"
#include "runner/scenario/load/loader.h"

/* Times that suit a small machine hold up to this many. */
#define CPUS_FOR_EACH_STRETCH 4

static void stretch_bound(Bound *bound, guint factor)
{
    if (bound->quantity.kind == QUANTITY_DURATION && !bound->per_cpu)
        bound->quantity.value *= factor;
}

gboolean load_stretch(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    Scenario *scenario = loader->scenario;
    guint slowdown = MAX(1, vm_shape_cpus(&scenario->shape) / CPUS_FOR_EACH_STRETCH);
    gboolean wanted = FALSE;

    if (!yaml_bool(node, &wanted, error))
        return FALSE;
    scenario->differs_when_emulated |= slowdown > 1;
    scenario->slowdown = loader->emulated ? slowdown : 1;
    guint factor = scenario->stretch = wanted ? scenario->slowdown : 1;

    scenario->duration_us *= factor;
    if (scenario->stall_after_us != G_MAXUINT64)
        scenario->stall_after_us *= factor;
    for (guint i = 0; i < scenario->steps->len; i++)
        ((Step *)scenario->steps->pdata[i])->at_us *= factor;
    for (guint i = 0; i < scenario->work->len; i++)
        ((Work *)scenario->work->pdata[i])->for_us *= factor;
    for (guint i = 0; i < scenario->expect->len; i++) {
        Expectation *expectation = &g_array_index(scenario->expect, Expectation, i);
        expectation->window_us *= factor;
        stretch_bound(&expectation->min, factor);
        stretch_bound(&expectation->max, factor);
    }
    return TRUE;
}
