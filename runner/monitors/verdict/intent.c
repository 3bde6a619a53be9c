#include "runner/monitors/verdict/intent.h"

#include "runner/machine/topology.h"

#include <math.h>

#define DEFAULT_WEIGHT 100.0
#define IDLE_WEIGHT (DEFAULT_WEIGHT * 3 / 1024) /* the kernel's WEIGHT_IDLEPRIO */
#define NICE_STEP 1.25

typedef struct {
    double weight;
    gboolean idle;
    CpuMask cpus; /* empty to inherit */
} CgroupIntent;

struct Intent {
    const Scenario *scenario;
    GHashTable *cgroups; /* by path */
    CpuMask online;
    guint steps_done;
    gboolean steady;
};

static void apply_setting(Intent *intent, const char *path, const Setting *setting)
{
    CgroupIntent *wanted = g_hash_table_lookup(intent->cgroups, path);
    double number = g_ascii_strtod(setting->value, NULL);

    if (!wanted) {
        wanted = g_new(CgroupIntent, 1);
        *wanted = (CgroupIntent){.weight = DEFAULT_WEIGHT};
        g_hash_table_insert(intent->cgroups, (void *)path, wanted);
    }
    if (g_str_equal(setting->name, "cpu.weight"))
        wanted->weight = number;
    else if (g_str_equal(setting->name, "cpu.weight.nice"))
        wanted->weight = DEFAULT_WEIGHT / pow(NICE_STEP, number);
    else if (g_str_equal(setting->name, "cpuset.cpus"))
        wanted->cpus = topology_parse_mask(setting->value);
    /* The kernel resets the weight only when cpu.idle changes. */
    if (g_str_equal(setting->name, "cpu.idle") && wanted->idle != (number > 0)) {
        wanted->idle = number > 0;
        wanted->weight = wanted->idle ? IDLE_WEIGHT : DEFAULT_WEIGHT;
    }
}

static void take_offline(Intent *intent, guint cpu)
{
    intent->online = cpu_mask_without(intent->online, cpu_mask_range(cpu, cpu + 1));
}

Intent *intent_new(const Scenario *scenario)
{
    Intent *intent = g_new0(Intent, 1);

    intent->scenario = scenario;
    intent->cgroups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    intent->online = cpu_mask_range(0, vm_shape_cpus(&scenario->shape));
    for (guint i = 0; scenario->offline && i < scenario->offline->len; i++)
        take_offline(intent, g_array_index(scenario->offline, guint, i));
    for (guint i = 0; i < scenario->cgroups->len; i++) {
        const ScenarioCgroup *cgroup = scenario->cgroups->pdata[i];
        for (guint j = 0; j < cgroup->settings->len; j++)
            apply_setting(intent, cgroup->path, &g_array_index(cgroup->settings, Setting, j));
    }
    return intent;
}

void intent_free(Intent *intent)
{
    g_hash_table_unref(intent->cgroups);
    g_free(intent);
}

void intent_advance(Intent *intent, guint steps_done, guint64 now_us)
{
    const GPtrArray *steps = intent->scenario->steps;

    intent->steady = intent->steps_done == steps_done;
    while (intent->steps_done < steps_done) {
        const Step *step = steps->pdata[intent->steps_done++];
        if (step->kind == STEP_SET)
            apply_setting(intent, step->cgroup, &step->setting);
        else if (step->kind == STEP_REMOVE)
            g_hash_table_remove(intent->cgroups, step->cgroup);
        else if (step->kind == STEP_OFFLINE)
            take_offline(intent, step->cpu);
        else if (step->kind == STEP_ONLINE)
            cpu_mask_add(&intent->online, step->cpu);
    }
    if (steps_done < steps->len && ((const Step *)steps->pdata[steps_done])->at_us <= now_us)
        intent->steady = FALSE;
}

gboolean intent_is_steady(const Intent *intent)
{
    return intent->steady;
}

double intent_weight(const Intent *intent, const char *path)
{
    const CgroupIntent *wanted = g_hash_table_lookup(intent->cgroups, path);
    return wanted ? wanted->weight : DEFAULT_WEIGHT;
}

CpuMask intent_cpus(const Intent *intent, const char *path)
{
    const CgroupIntent *wanted = g_hash_table_lookup(intent->cgroups, path);
    g_autofree char *parent = g_path_get_dirname(path);
    CpuMask inherited = g_str_equal(path, parent) ? intent->online : intent_cpus(intent, parent);
    CpuMask own = wanted ? cpu_mask_and(wanted->cpus, inherited) : inherited;

    return cpu_mask_count(&own) > 0 ? own : inherited;
}
