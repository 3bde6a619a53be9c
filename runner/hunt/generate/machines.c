/* The machines to hunt on. They are a fixed set, so that each has a saved VM after its first use.
 */
#include "runner/hunt/generate/private.h"

#include <math.h>

#define DEFAULT_MACHINE "2"

/* A large machine is slow under emulation, so it has to wait for its turn. */
#define FIRST_CPU_LIMIT 6
#define SCENARIOS_FOR_EACH_CPU 20
#define CHEAP_CPUS 4.0

/* Beside the presets, which have one oddity each. */
static const char *const odd_machines[] = {
    "3",
    "{nodes: 2, threads: 2, memoryless_nodes: 1, cpuless_nodes: 1, possible_cpus: 8}",
    "{nodes: 2, cores: [2, 1], possible_cpus: 8}",
    "{cpus: 2, possible_cpus: 72, memory: 512M}",
};

static GArray *features_of(Generator *generator, const VmShape *shape)
{
    guint cpus = vm_shape_cpus(shape), possible = vm_shape_possible_cpus(shape);
    const struct {
        const char *name;
        gboolean holds;
    } traits[] = {
        {"1 CPU", cpus == 1},
        {"2 CPUs", cpus == 2},
        {"3 to 7 CPUs", cpus >= 3 && cpus < 8},
        {"8 or more CPUs", cpus >= 8},
        {"SMT", shape->threads > 1},
        {"several LLCs", shape->llcs > 1},
        {"uneven LLCs", shape->llc_cores[0] != 0},
        {"several nodes", shape->nodes > 1},
        {"a node without memory", shape->memoryless_nodes > 0},
        {"a node without CPUs", shape->cpuless_nodes > 0},
        {"absent CPUs", possible > cpus},
        {"over 64 possible CPUs", possible > 64},
    };
    GArray *features = features_new();
    for (guint i = 0; i < G_N_ELEMENTS(traits); i++)
        if (traits[i].holds)
            features_add(features, generator_declare(generator, "machine with %s", traits[i].name));
    return features;
}

static void machine_clear(void *element)
{
    MachineOption *machine = element;
    g_free(machine->text);
    g_array_unref(machine->features);
}

static void add_machine(Generator *generator, const char *text)
{
    g_autofree char *yaml = g_strdup_printf("machine: %s\ncgroups: {}", text);
    g_autoptr(Scenario) scenario = scenario_parse("machine", yaml, NULL, NULL);
    const VmShape *shape = &scenario->shape;
    for (guint i = 0; i < generator->machines->len; i++)
        if (memcmp(&g_array_index(generator->machines, MachineOption, i).shape, shape,
                   offsetof(VmShape, memory_bytes)) == 0)
            return;
    if (shape->nodes > 1 && !generator->settings.machine &&
        !generator_kernel_has(generator, "numa"))
        return;
    MachineOption machine = {
        .text = g_strdup(text), .shape = *shape, .features = features_of(generator, shape)};
    g_array_append_val(generator->machines, machine);
}

void machines_declare(Generator *generator)
{
    const char *only = generator->settings.machine;
    generator->machines = g_array_new(FALSE, FALSE, sizeof(MachineOption));
    g_array_set_clear_func(generator->machines, machine_clear);
    add_machine(generator, only ? only : DEFAULT_MACHINE);
    g_auto(GStrv) presets = shape_presets();
    for (char **preset = presets; !only && *preset; preset++)
        add_machine(generator, *preset);
    for (guint i = 0; !only && i < G_N_ELEMENTS(odd_machines); i++)
        add_machine(generator, odd_machines[i]);
}

/* A trait that has seldom been tried counts most. */
static double odds_of(const Generator *generator, const MachineOption *machine)
{
    guint cpus = vm_shape_cpus(&machine->shape);
    if (cpus > FIRST_CPU_LIMIT + generator->count / SCENARIOS_FOR_EACH_CPU)
        return 0;
    double rarity = 0;
    for (guint i = 0; i < machine->features->len; i++) {
        GQuark feature = g_array_index(machine->features, GQuark, i);
        rarity += 1.0 / (1 + coverage_count(generator->coverage, feature, feature));
    }
    /* Most features mean little on one CPU. */
    double worth = cpus == 1 ? 0.25 : pow(MIN(1, CHEAP_CPUS / cpus), 3);
    return rarity * rarity * worth / (1 + machine->batches);
}

MachineOption *machines_draw(Generator *generator)
{
    MachineOption *chosen = &g_array_index(generator->machines, MachineOption, 0);
    double total = 0;
    for (guint i = 0; generator->count > 0 && i < generator->machines->len; i++) {
        MachineOption *machine = &g_array_index(generator->machines, MachineOption, i);
        double odds = odds_of(generator, machine);
        total += odds;
        if (g_rand_double(generator->random) * total < odds)
            chosen = machine;
    }
    chosen->batches++;
    return chosen;
}
