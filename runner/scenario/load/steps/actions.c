/* What a step can do. Each action is checked against the state that those before it leave. */
#include "runner/scenario/load/loader.h"

#include "runner/base/text.h"

#define PAUSE_MAX_US (G_GUINT64_CONSTANT(3600) * G_USEC_PER_SEC)
#define UNUSED_STEP G_GNUC_UNUSED const YamlNode *step

static gboolean load_phase(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    Step phase = {STEP_PHASE, .node = value};

    if (!yaml_string(value, &phase.name, error))
        return FALSE;
    g_hash_table_add(loader->phases, (void *)phase.name);
    if (!*phase.name || g_hash_table_size(loader->phases) > SCENARIO_MAX_PHASES)
        return yaml_fail(value, error, "a phase needs a name, and there may be %d names at most",
                         SCENARIO_MAX_PHASES);
    phase.text = loader_format(loader, "phase %s", phase.name);
    return loader_add_step(loader, phase, error);
}

typedef gboolean (*CgroupLoad)(Loader *loader, Planned *cgroup, const YamlNode *node, Copy copy,
                               GError **error);

/* @map has globs for keys. Each match is read as a copy, so $i counts through them. */
static gboolean load_for_matches(Loader *loader, const YamlNode *map, CgroupLoad load,
                                 GError **error)
{
    if (!yaml_check_map(map, NULL, error))
        return FALSE;
    for (guint i = 0; i < map->count; i++) {
        g_autoptr(GPtrArray) cgroups = planned_match(loader, map->keys[i], FALSE, error);
        if (!cgroups)
            return FALSE;
        for (guint j = 0; j < cgroups->len; j++)
            if (!load(loader, cgroups->pdata[j], map->items[i], (Copy){j, cgroups->len}, error))
                return FALSE;
    }
    return TRUE;
}

static gboolean load_set(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    return load_for_matches(loader, value, load_settings, error);
}

static gboolean load_create(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    return load_cgroups(loader, value, error);
}

static gboolean load_remove(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    g_autoptr(GPtrArray) cgroups = planned_match(loader, value, FALSE, error);

    for (guint i = 0; cgroups && i < cgroups->len; i++) {
        Planned *cgroup = cgroups->pdata[i];
        if (!cgroup->removed && !planned_remove(loader, cgroup, value, error))
            return FALSE;
    }
    return cgroups != NULL;
}

/* The Work that the scenario calls by the name at @node, or NULL. */
static const GPtrArray *find_work(const Loader *loader, const YamlNode *node)
{
    return g_hash_table_lookup(loader->by_name, node->text);
}

static gboolean start_named(Loader *loader, const YamlNode *node, GError **error)
{
    const GPtrArray *named = find_work(loader, node);
    gboolean started = FALSE;

    if (!named) {
        g_autofree void *names = g_hash_table_get_keys_as_array(loader->by_name, NULL);
        return yaml_fail_unknown(node, "name of work", node->text, names, error);
    }
    for (guint i = 0; i < named->len; i++) {
        const Work *work = named->pdata[i];
        const Planned *home = loader->homes->pdata[work->index];
        if (!home->removed && !work_start(loader, work, node, error))
            return FALSE;
        started |= !home->removed;
    }
    if (!started)
        return yaml_fail(node, error, "the cgroup of \"%s\" has been removed by this point",
                         node->text);
    return loader_spend(loader, node, named->len, error);
}

static gboolean load_start(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    if (value->kind == YAML_MAP)
        return load_for_matches(loader, value, load_work, error);
    for (guint i = 0; i < yaml_length(value); i++)
        if (!start_named(loader, yaml_item(value, i), error))
            return FALSE;
    return TRUE;
}

/* Takes the work of @named out of whichever cgroups it runs in, and puts it in @to unless that is
 * NULL. Fails if none of it runs. */
static gboolean relocate(Loader *loader, const GPtrArray *named, const YamlNode *node, Planned *to,
                         GError **error)
{
    const char *name = ((const Work *)named->pdata[0])->name;
    g_autoptr(GPtrArray) taken = g_ptr_array_new();

    if (!loader_spend(loader, node, loader->planned->len + loader->scenario->work->len, error))
        return FALSE;
    for (guint i = 0; i < loader->planned->len; i++) {
        GPtrArray *running = ((Planned *)loader->planned->pdata[i])->running;
        for (guint j = running->len; j-- > 0;)
            if (g_str_equal(((const Work *)running->pdata[j])->name, name))
                g_ptr_array_add(taken, g_ptr_array_remove_index_fast(running, j));
    }
    if (to)
        g_ptr_array_extend(to->running, taken, NULL, NULL);
    return taken->len > 0 || yaml_fail(node, error, "\"%s\" is not running at this point", name);
}

static gboolean stop_target(Loader *loader, const YamlNode *node, GError **error)
{
    const GPtrArray *named = find_work(loader, node);

    if (named) {
        for (guint i = 0; i < named->len; i++)
            if (!work_stop(loader, named->pdata[i], node, error))
                return FALSE;
        return relocate(loader, named, node, NULL, error);
    }
    g_autoptr(GPtrArray) cgroups = planned_match(loader, node, FALSE, error);
    guint before = loader->step_count;
    if (!cgroups)
        return FALSE;
    for (guint i = 0; i < cgroups->len; i++)
        if (!work_stop_within(loader, cgroups->pdata[i], node, error))
            return FALSE;
    return loader->step_count > before ||
           yaml_fail(node, error, "no work runs in \"%s\" at this point", node->text);
}

static gboolean load_stop(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    for (guint i = 0; i < yaml_length(value); i++)
        if (!stop_target(loader, yaml_item(value, i), error))
            return FALSE;
    return TRUE;
}

/* Adds @step for each Work or each cgroup that @target names. Its text is @verb, the target, and
 * @ending. Tasks of cgroups go to @to, unless that is NULL. */
static gboolean add_for_target(Loader *loader, const YamlNode *target, Step step, const char *verb,
                               const char *ending, Planned *to, GError **error)
{
    const GPtrArray *named = find_work(loader, target);
    g_autoptr(GPtrArray) cgroups = named ? NULL : planned_match(loader, target, FALSE, error);

    if (!named && !cgroups)
        return FALSE;
    for (guint i = 0; i < (named ? named : cgroups)->len; i++) {
        Planned *cgroup = named ? NULL : cgroups->pdata[i];
        step.work = named ? named->pdata[i] : NULL;
        step.cgroup = named ? NULL : cgroup->path;
        step.text = loader_format(loader, "%s %s to %s", verb,
                                  named ? step.work->name : step.cgroup, ending);
        if (!loader_add_step(loader, step, error))
            return FALSE;
        if (cgroup && to && cgroup != to) {
            g_ptr_array_extend(to->running, cgroup->running, NULL, NULL);
            g_ptr_array_set_size(cgroup->running, 0);
        }
    }
    return !named || !to || relocate(loader, named, target, to, error);
}

static Planned *match_one(Loader *loader, const YamlNode *node, GError **error)
{
    g_autoptr(GPtrArray) cgroups = planned_match(loader, node, FALSE, error);

    if (cgroups && cgroups->len > 1)
        yaml_set_error(node, error, "expected one cgroup, found %u", cgroups->len);
    return cgroups && cgroups->len == 1 ? cgroups->pdata[0] : NULL;
}

static gboolean load_move(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    const YamlNode *from, *to_node;
    Planned *to;

    return yaml_check_map(value, YAML_WORDS("from", "to"), error) &&
           (from = yaml_require(value, "from", error)) &&
           (to_node = yaml_require(value, "to", error)) &&
           (to = match_one(loader, to_node, error)) &&
           add_for_target(loader, from, (Step){STEP_MOVE, .to = to->path, .node = value}, "move",
                          to->path, to, error);
}

static gboolean load_affinity(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    if (!yaml_check_map(value, NULL, error))
        return FALSE;
    for (guint i = 0; i < value->count; i++) {
        Step affinity = {STEP_AFFINITY, .node = value->items[i]};
        affinity.cpus = loader_cpus(loader, affinity.node, (Copy){0}, error);
        if (!affinity.cpus)
            return FALSE;
        g_autofree char *cpus = units_format_cpus(affinity.cpus);
        if (!add_for_target(loader, value->keys[i], affinity, "set the affinity of", cpus, NULL,
                            error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_for_cgroups(Loader *loader, const YamlNode *value, StepKind kind,
                                const char *verb, GError **error)
{
    g_autoptr(GPtrArray) cgroups = planned_match(loader, value, FALSE, error);

    for (guint i = 0; cgroups && i < cgroups->len; i++) {
        const char *path = ((Planned *)cgroups->pdata[i])->path;
        Step step = {kind, .text = loader_format(loader, "%s %s", verb, path), .cgroup = path,
                     .node = value};
        if (!loader_add_step(loader, step, error))
            return FALSE;
    }
    return cgroups != NULL;
}

static gboolean load_freeze(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    return add_for_cgroups(loader, value, STEP_FREEZE, "freeze", error);
}

static gboolean load_thaw(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    return add_for_cgroups(loader, value, STEP_THAW, "thaw", error);
}

static gboolean add_hotplug(Loader *loader, const YamlNode *value, gboolean offline, GError **error)
{
    const GArray *cpus = loader_cpus(loader, value, (Copy){0}, error);
    const char *state = offline ? "offline" : "online";

    for (guint i = 0; cpus && i < cpus->len; i++) {
        guint cpu = g_array_index(cpus, guint, i);
        if (cpu == 0 && offline)
            return yaml_fail(value, error, "CPU 0 cannot be taken offline");
        if (loader->offline[cpu] == offline)
            return yaml_fail(value, error, "CPU %u is already %s at this point", cpu, state);
        loader->offline[cpu] = offline;
        Step step = {offline ? STEP_OFFLINE : STEP_ONLINE, .cpu = cpu, .node = value,
                     .text = loader_format(loader, "take CPU %u %s", cpu, state)};
        if (!loader_add_step(loader, step, error))
            return FALSE;
    }
    return cpus != NULL;
}

static gboolean load_offline(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    return add_hotplug(loader, value, TRUE, error);
}

static gboolean load_online(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    return add_hotplug(loader, value, FALSE, error);
}

static gboolean load_run(Loader *loader, G_GNUC_UNUSED const YamlNode *value, const YamlNode *step,
                         GError **error)
{
    const YamlNode *in = yaml_get(step, "in");
    Planned *cgroup = in ? match_one(loader, in, error) : NULL;

    return (!in || cgroup) && load_step_command(loader, cgroup, step, error);
}

static gboolean load_pause(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    Step pause = {STEP_PAUSE, .node = value};

    if (!yaml_duration(value, &pause.pause_us, error))
        return FALSE;
    if (pause.pause_us > PAUSE_MAX_US)
        return yaml_fail(value, error, "a pause may last an hour at most");
    pause.text = loader_format(loader, "pause the VM for %s", value->text);
    return loader_add_step(loader, pause, error);
}

static gboolean has_snapshot(const Scenario *scenario, const char *name)
{
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        if (step->kind == STEP_SNAPSHOT && g_str_equal(step->name, name))
            return TRUE;
    }
    return FALSE;
}

static gboolean load_snapshot(Loader *loader, const YamlNode *value, UNUSED_STEP, GError **error)
{
    const char *text = "";
    gboolean wanted = FALSE;

    if (!yaml_string(value, &text, error))
        return FALSE;
    if (++loader->snapshot_count > SCENARIO_MAX_SNAPSHOTS)
        return yaml_fail(value, error, "a run may save %d snapshots at most",
                         SCENARIO_MAX_SNAPSHOTS);
    gboolean unnamed = yaml_bool(value, &wanted, NULL);
    if (unnamed && !wanted)
        return TRUE;

    const char *stem = unnamed ? "step" : loader_keep(loader, text_file_name(text));
    Step snapshot = {STEP_SNAPSHOT, .name = stem, .node = value};
    for (guint number = 2; has_snapshot(loader->scenario, snapshot.name); number++)
        snapshot.name = loader_format(loader, "%s-%u", stem, number);
    snapshot.text = loader_format(loader, "save the snapshot %s", snapshot.name);
    return loader_add_step(loader, snapshot, error);
}

static gboolean load_swap(Loader *loader, const YamlNode *value, GError **error)
{
    Step swap = {STEP_SCHEDULER_SWAP, .node = value};
    const YamlNode *spec;

    if (!yaml_check_map(value, YAML_WORDS("swap"), error) ||
        !(spec = yaml_require(value, "swap", error)) ||
        !load_scheduler(loader, spec, &swap.scheduler, error))
        return FALSE;

    const SchedulerSpec *next = swap.scheduler;
    g_autofree char *name = g_path_get_basename(next->argv     ? next->argv[0]
                                                : next->object ? next->object
                                                               : next->name);
    swap.text = loader_format(loader, "swap the scheduler for %s", name);
    loader->detached = FALSE;
    return loader_add_step(loader, swap, error);
}

static gboolean load_scheduler_step(Loader *loader, const YamlNode *value, UNUSED_STEP,
                                    GError **error)
{
    const char *const *verbs = YAML_WORDS("detach", "attach", "restart");
    const StepKind kinds[] = {STEP_SCHEDULER_DETACH, STEP_SCHEDULER_ATTACH, STEP_SCHEDULER_RESTART};
    guint verb = 0;

    if (value->kind == YAML_MAP)
        return load_swap(loader, value, error);
    if (!yaml_choice(value, "action on the scheduler", verbs, &verb, error))
        return FALSE;
    if (loader->detached != (kinds[verb] == STEP_SCHEDULER_ATTACH))
        return yaml_fail(value, error, "cannot %s the scheduler: it is %s at this point",
                         verbs[verb], loader->detached ? "detached" : "attached");
    loader->detached = kinds[verb] == STEP_SCHEDULER_DETACH;
    const char *text = loader_format(loader, "%s the scheduler", verbs[verb]);
    return loader_add_step(loader, (Step){kinds[verb], .text = text, .node = value}, error);
}

const Action step_actions[] = {
    {"phase", load_phase},
    {"set", load_set},
    {"create", load_create},
    {"remove", load_remove},
    {"start", load_start},
    {"stop", load_stop},
    {"move", load_move},
    {"affinity", load_affinity},
    {"freeze", load_freeze},
    {"thaw", load_thaw},
    {"offline", load_offline},
    {"online", load_online},
    {"run", load_run},
    {"pause", load_pause},
    {"snapshot", load_snapshot},
    {"scheduler", load_scheduler_step},
    {0},
};
