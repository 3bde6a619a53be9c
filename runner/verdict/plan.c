#include "runner/verdict/plan.h"

#include <math.h>

#define DEFAULT_WEIGHT 100.0
#define IDLE_WEIGHT (DEFAULT_WEIGHT * 3 / 1024) /* the kernel's WEIGHT_IDLEPRIO */
#define NICE_STEP 1.25

typedef struct {
    double weight;
    guint64 cpus; /* 0 to inherit */
} Wish;

struct Plan {
    const Scenario *scenario;
    GHashTable *wishes; /* by path */
    guint64 online;
    guint steps_done;
    gboolean steady;
};

static guint64 parse_mask(const char *text)
{
    g_autoptr(GArray) cpus = units_parse_cpus(text, NULL);
    guint64 mask = 0;

    for (guint i = 0; cpus && i < cpus->len; i++)
        mask |= G_GUINT64_CONSTANT(1) << g_array_index(cpus, guint, i);
    return mask;
}

static void apply_setting(Plan *plan, const char *path, const Setting *setting)
{
    Wish *wish = g_hash_table_lookup(plan->wishes, path);
    double number = g_ascii_strtod(setting->value, NULL);

    if (!wish) {
        wish = g_new(Wish, 1);
        *wish = (Wish){.weight = DEFAULT_WEIGHT};
        g_hash_table_insert(plan->wishes, (void *)path, wish);
    }
    if (g_str_equal(setting->name, "cpu.weight"))
        wish->weight = number;
    else if (g_str_equal(setting->name, "cpu.weight.nice"))
        wish->weight = DEFAULT_WEIGHT / pow(NICE_STEP, number);
    else if (g_str_equal(setting->name, "cpu.idle"))
        wish->weight = number > 0 ? IDLE_WEIGHT : DEFAULT_WEIGHT;
    else if (g_str_equal(setting->name, "cpuset.cpus"))
        wish->cpus = parse_mask(setting->value);
}

Plan *plan_new(const Scenario *scenario)
{
    Plan *plan = g_new0(Plan, 1);

    plan->scenario = scenario;
    plan->wishes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    plan->online = G_MAXUINT64 >> (64 - vm_shape_cpus(&scenario->machine));
    for (guint i = 0; i < scenario->cgroups->len; i++) {
        const ScenarioCgroup *cgroup = scenario->cgroups->pdata[i];
        for (guint j = 0; j < cgroup->settings->len; j++)
            apply_setting(plan, cgroup->path, &g_array_index(cgroup->settings, Setting, j));
    }
    return plan;
}

void plan_free(Plan *plan)
{
    if (!plan)
        return;
    g_hash_table_unref(plan->wishes);
    g_free(plan);
}

static void apply_step(Plan *plan, const Step *step)
{
    if (step->kind == STEP_SET)
        apply_setting(plan, step->cgroup, &step->setting);
    else if (step->kind == STEP_REMOVE)
        g_hash_table_remove(plan->wishes, step->cgroup);
    else if (step->kind == STEP_OFFLINE)
        plan->online &= ~(G_GUINT64_CONSTANT(1) << step->cpu);
    else if (step->kind == STEP_ONLINE)
        plan->online |= G_GUINT64_CONSTANT(1) << step->cpu;
}

void plan_advance(Plan *plan, guint steps_done, guint64 now_us)
{
    const GPtrArray *steps = plan->scenario->steps;

    plan->steady = plan->steps_done == steps_done;
    while (plan->steps_done < steps_done)
        apply_step(plan, steps->pdata[plan->steps_done++]);
    if (steps_done < steps->len && ((const Step *)steps->pdata[steps_done])->at_us <= now_us)
        plan->steady = FALSE;
}

gboolean plan_is_steady(const Plan *plan)
{
    return plan->steady;
}

double plan_weight(const Plan *plan, const char *path)
{
    const Wish *wish = g_hash_table_lookup(plan->wishes, path);
    return wish ? wish->weight : DEFAULT_WEIGHT;
}

guint64 plan_cpus(const Plan *plan, const char *path)
{
    const Wish *wish = g_hash_table_lookup(plan->wishes, path);
    g_autofree char *parent = g_path_get_dirname(path);
    guint64 inherited = g_str_equal(path, parent) ? plan->online : plan_cpus(plan, parent);

    return wish && (wish->cpus & inherited) ? wish->cpus & inherited : inherited;
}
