/* What a step can do. Each action is checked against the state that those before it leave. */
#include "runner/scenario/load/loader.h"

#include "runner/base/text.h"

#define PAUSE_MAX_US (G_GUINT64_CONSTANT(3600) * G_USEC_PER_SEC)

static gboolean load_phase(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    Step phase = {.kind = STEP_PHASE};

    if (!yaml_string(value, &phase.name, error))
        return FALSE;
    g_hash_table_add(loader->phases, (void *)phase.name);
    if (!*phase.name || g_hash_table_size(loader->phases) > SCENARIO_MAX_PHASES)
        return yaml_fail(value, error, "a phase needs a name, and there may be %d names at most",
                         SCENARIO_MAX_PHASES);
    phase.text = loader_format(loader, "phase %s", phase.name);
    return loader_add_step(loader, value, phase, error);
}

typedef gboolean (*CgroupLoad)(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                               CopyIndex copy, GError **error);

/* @map has globs for keys. Each match is read as a copy, so $i counts through them. */
static gboolean load_for_matches(ScenarioLoader *loader, const YamlNode *map, CgroupLoad load,
                                 GError **error)
{
    if (!yaml_check_map(map, NULL, error))
        return FALSE;
    for (guint i = 0; i < map->count; i++) {
        g_autoptr(GPtrArray) cgroups = model_match(loader, map->keys[i], FALSE, error);
        if (!cgroups)
            return FALSE;
        for (guint j = 0; j < cgroups->len; j++)
            if (!load(loader, cgroups->pdata[j], map->items[i],
                      (CopyIndex){.index = j, .count = cgroups->len}, error))
                return FALSE;
    }
    return TRUE;
}

static gboolean load_set(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    return load_for_matches(loader, value, load_settings, error);
}

static gboolean load_remove(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    g_autoptr(GPtrArray) cgroups = model_match(loader, value, FALSE, error);

    for (guint i = 0; cgroups && i < cgroups->len; i++) {
        CgroupModel *cgroup = cgroups->pdata[i];
        if (!cgroup->removed && !model_remove(loader, cgroup, value, error))
            return FALSE;
    }
    return cgroups != NULL;
}

/* The Work that the scenario calls by the name at @node, or NULL. */
static const GPtrArray *find_work(const ScenarioLoader *loader, const YamlNode *node)
{
    return g_hash_table_lookup(loader->by_name, node->text);
}

static gboolean start_named(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const GPtrArray *named = find_work(loader, node);
    gboolean started = FALSE;

    if (!named) {
        g_autofree void *names = g_hash_table_get_keys_as_array(loader->by_name, NULL);
        return yaml_fail_unknown(node, "name of work", node->text, names, error);
    }
    for (guint i = 0; i < named->len; i++) {
        const Work *work = named->pdata[i];
        const CgroupModel *home = loader->homes->pdata[work->index];
        if (!home->removed && !work_start(loader, work, node, error))
            return FALSE;
        started |= !home->removed;
    }
    if (!started)
        return yaml_fail(node, error, "the cgroup of \"%s\" has been removed by this point",
                         node->text);
    return loader_spend(loader, node, named->len, error);
}

static gboolean load_start(ScenarioLoader *loader, const YamlNode *value, GError **error)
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
static gboolean relocate(ScenarioLoader *loader, const GPtrArray *named, const YamlNode *node,
                         CgroupModel *to, GError **error)
{
    const char *name = ((const Work *)named->pdata[0])->name;
    g_autoptr(GPtrArray) taken = g_ptr_array_new();

    if (!loader_spend(loader, node, loader->cgroups->len + loader->scenario->work->len, error))
        return FALSE;
    for (guint i = 0; i < loader->cgroups->len; i++) {
        GPtrArray *running = ((CgroupModel *)loader->cgroups->pdata[i])->running;
        for (guint j = running->len; j-- > 0;)
            if (g_str_equal(((const Work *)running->pdata[j])->name, name))
                g_ptr_array_add(taken, g_ptr_array_remove_index_fast(running, j));
    }
    if (to)
        g_ptr_array_extend(to->running, taken, NULL, NULL);
    return taken->len > 0 || yaml_fail(node, error, "\"%s\" is not running at this point", name);
}

static gboolean stop_target(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const GPtrArray *named = find_work(loader, node);

    if (named) {
        for (guint i = 0; i < named->len; i++)
            if (!model_stop_work(loader, named->pdata[i], node, error))
                return FALSE;
        return relocate(loader, named, node, NULL, error);
    }
    g_autoptr(GPtrArray) cgroups = model_match(loader, node, FALSE, error);
    guint before = loader->step_count;
    if (!cgroups)
        return FALSE;
    for (guint i = 0; i < cgroups->len; i++)
        if (!model_stop_work_within(loader, cgroups->pdata[i], node, error))
            return FALSE;
    return loader->step_count > before ||
           yaml_fail(node, error, "no work runs in \"%s\" at this point", node->text);
}

static gboolean load_stop(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    for (guint i = 0; i < yaml_length(value); i++)
        if (!stop_target(loader, yaml_item(value, i), error))
            return FALSE;
    return TRUE;
}

/* Adds @step, which stands at @value, for each Work or each cgroup that @target names. Its text is
 * @verb, the target, and @ending. Tasks of cgroups go to @to, unless that is NULL. */
static gboolean add_for_target(ScenarioLoader *loader, const YamlNode *target,
                               const YamlNode *value, Step step, const char *verb,
                               const char *ending, CgroupModel *to, GError **error)
{
    const GPtrArray *named = find_work(loader, target);
    g_autoptr(GPtrArray) cgroups = named ? NULL : model_match(loader, target, FALSE, error);

    if (!named && !cgroups)
        return FALSE;
    for (guint i = 0; i < (named ? named : cgroups)->len; i++) {
        CgroupModel *cgroup = named ? NULL : cgroups->pdata[i];
        step.work = named ? named->pdata[i] : NULL;
        step.cgroup = named ? NULL : cgroup->path;
        step.text = loader_format(loader, "%s %s to %s", verb,
                                  named ? step.work->name : step.cgroup, ending);
        if (!loader_add_step(loader, value, step, error))
            return FALSE;
        if (cgroup && to && cgroup != to) {
            g_ptr_array_extend(to->running, cgroup->running, NULL, NULL);
            g_ptr_array_set_size(cgroup->running, 0);
        }
    }
    return !named || !to || relocate(loader, named, target, to, error);
}

static CgroupModel *match_one(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    g_autoptr(GPtrArray) cgroups = model_match(loader, node, FALSE, error);

    if (cgroups && cgroups->len > 1)
        yaml_set_error(node, error, "expected one cgroup, found %u", cgroups->len);
    return cgroups && cgroups->len == 1 ? cgroups->pdata[0] : NULL;
}

static gboolean load_move(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    const YamlNode *from, *to_node;
    CgroupModel *to;

    return yaml_check_map(value, WORDS("from", "to"), error) &&
           (from = yaml_require(value, "from", error)) &&
           (to_node = yaml_require(value, "to", error)) &&
           (to = match_one(loader, to_node, error)) &&
           add_for_target(loader, from, value, (Step){.kind = STEP_MOVE, .to = to->path}, "move",
                          to->path, to, error);
}

static gboolean load_affinity(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    if (!yaml_check_map(value, NULL, error))
        return FALSE;
    for (guint i = 0; i < value->count; i++) {
        Step affinity = {.kind = STEP_AFFINITY};
        affinity.cpus = loader_cpus(loader, value->items[i], (CopyIndex){0}, error);
        if (!affinity.cpus)
            return FALSE;
        g_autofree char *cpus = units_format_cpus(affinity.cpus);
        if (!add_for_target(loader, value->keys[i], value->items[i], affinity,
                            "set the affinity of", cpus, NULL, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_for_cgroups(ScenarioLoader *loader, const YamlNode *value, StepKind kind,
                                const char *verb, GError **error)
{
    g_autoptr(GPtrArray) cgroups = model_match(loader, value, FALSE, error);

    for (guint i = 0; cgroups && i < cgroups->len; i++) {
        const char *path = ((CgroupModel *)cgroups->pdata[i])->path;
        Step step = {
            .kind = kind, .text = loader_format(loader, "%s %s", verb, path), .cgroup = path};
        if (!loader_add_step(loader, value, step, error))
            return FALSE;
    }
    return cgroups != NULL;
}

static gboolean load_freeze(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    return add_for_cgroups(loader, value, STEP_FREEZE, "freeze", error);
}

static gboolean load_thaw(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    return add_for_cgroups(loader, value, STEP_THAW, "thaw", error);
}

static gboolean add_hotplug(ScenarioLoader *loader, const YamlNode *value, gboolean offline,
                            GError **error)
{
    const GArray *cpus = loader_cpus(loader, value, (CopyIndex){0}, error);
    const char *state = offline ? "offline" : "online";

    for (guint i = 0; cpus && i < cpus->len; i++) {
        guint cpu = g_array_index(cpus, guint, i);
        if (cpu == 0 && offline)
            return yaml_fail(value, error, "CPU 0 cannot be taken offline");
        if (loader->offline[cpu] == offline)
            return yaml_fail(value, error, "CPU %u is already %s at this point", cpu, state);
        loader->offline[cpu] = offline;
        Step step = {.kind = offline ? STEP_OFFLINE : STEP_ONLINE,
                     .cpu = cpu,
                     .text = loader_format(loader, "take CPU %u %s", cpu, state)};
        if (!loader_add_step(loader, value, step, error))
            return FALSE;
    }
    return cpus != NULL;
}

static gboolean load_offline(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    return add_hotplug(loader, value, TRUE, error);
}

static gboolean load_online(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    return add_hotplug(loader, value, FALSE, error);
}

static gboolean load_run(ScenarioLoader *loader, const YamlNode *step, GError **error)
{
    const YamlNode *in = yaml_get(step, "in");
    CgroupModel *cgroup = in ? match_one(loader, in, error) : NULL;

    return (!in || cgroup) && load_step_command(loader, cgroup, step, error);
}

static gboolean load_pause(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    Step pause = {.kind = STEP_PAUSE};

    if (!yaml_duration(value, &pause.pause_us, error))
        return FALSE;
    if (pause.pause_us > PAUSE_MAX_US)
        return yaml_fail(value, error, "a pause may last an hour at most");
    pause.text = loader_format(loader, "pause the VM for %s", value->text);
    return loader_add_step(loader, value, pause, error);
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

static gboolean load_snapshot(ScenarioLoader *loader, const YamlNode *value, GError **error)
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
    Step snapshot = {.kind = STEP_SNAPSHOT, .name = stem};
    for (guint number = 2; has_snapshot(loader->scenario, snapshot.name); number++)
        snapshot.name = loader_format(loader, "%s-%u", stem, number);
    snapshot.text = loader_format(loader, "save the snapshot %s", snapshot.name);
    return loader_add_step(loader, value, snapshot, error);
}

static gboolean load_swap(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    Step swap = {.kind = STEP_SCHEDULER_SWAP};
    const YamlNode *spec;

    if (!yaml_check_map(value, WORDS("swap"), error) ||
        !(spec = yaml_require(value, "swap", error)) ||
        !load_scheduler(loader, spec, &swap.scheduler, error))
        return FALSE;

    const SchedulerSpec *next = swap.scheduler;
    g_autofree char *name = g_path_get_basename(next->argv     ? next->argv[0]
                                                : next->object ? next->object
                                                               : next->name);
    swap.text = loader_format(loader, "swap the scheduler for %s", name);
    loader->detached = FALSE;
    return loader_add_step(loader, value, swap, error);
}

static gboolean load_scheduler_step(ScenarioLoader *loader, const YamlNode *value, GError **error)
{
    const char *const *verbs = WORDS("detach", "attach", "restart");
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
    return loader_add_step(loader, value, (Step){.kind = kinds[verb], .text = text}, error);
}

const StepAction step_actions[] = {
    {.key = "phase", .load = load_phase, .examples = {{.odds = 0.1, .text = "phase: later"}}},
    {.key = "set",
     .load = load_set,
     .examples = {{.odds = 8, .text = "set: {<cgroup>: {<change>}}"}}},
    {.key = "create",
     .load = load_cgroups,
     .examples = {{.odds = 2, .text = "create: {<new>: <body>}", .undo = "remove: <new>"}}},
    {.key = "remove", .load = load_remove, .examples = {{.odds = 2, .text = "remove: <cgroup>"}}},
    {.key = "start",
     .load = load_start,
     .examples = {{.odds = 2, .text = "start: {<leaf>: [<work>]}"},
                  {.name = "start again", .odds = 1, .text = "start: <name>"}}},
    {.key = "stop", .load = load_stop, .examples = {{.odds = 2, .text = "stop: <target>"}}},
    {.key = "move",
     .load = load_move,
     .examples = {{.odds = 5, .text = "move: {from: <target>, to: <leaf>}"}}},
    {.key = "affinity",
     .load = load_affinity,
     .examples = {{.odds = 5, .text = "affinity: {<target>: <cpus>}"}}},
    {.key = "freeze",
     .load = load_freeze,
     .examples = {{.odds = 2, .text = "freeze: <cgroup>", .undo = "thaw: <cgroup>"}}},
    {.key = "thaw", .load = load_thaw},
    {.key = "offline",
     .load = load_offline,
     .examples = {{.odds = 1.5,
                   .text = "offline: <cpu>",
                   .undo = "online: <cpu>",
                   .feature = "cpu_hotplug"}}},
    {.key = "online",
     .load = load_online,
     .examples = {{.odds = 1, .text = "online: <cpu>", .feature = "cpu_hotplug"}}},
    {.key = "run",
     .load = load_run,
     .takes_step = TRUE,
     .examples = {{.odds = 0.5, .text = "run: ls /proc, in: <leaf>, status: any"}}},
    {.key = "pause", .load = load_pause, .examples = {{.odds = 0.1, .text = "pause: 50ms"}}},
    {.key = "snapshot",
     .load = load_snapshot,
     .examples = {{.odds = 0.03, .text = "snapshot: midway"}}},
    {.key = "scheduler",
     .load = load_scheduler_step,
     .acts_on_scheduler = TRUE,
     .examples = {{.name = "scheduler restart", .odds = 0.4, .text = "scheduler: restart"},
                  {.name = "scheduler detach",
                   .odds = 0.2,
                   .text = "scheduler: detach",
                   .undo = "scheduler: attach",
                   .must_undo = TRUE},
                  {.name = "scheduler swap", .odds = 0.03, .text = "scheduler: {swap: fifo}"}}},
    {0},
};
