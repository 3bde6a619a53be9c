/* Reads a scenario's top level. */
#include "runner/scenario/load/loader.h"

#include "runner/base/error.h"
#include "runner/base/text.h"
#include "runner/scenario/load/policy/parse.h"

#define CGROUP_MOUNT "/sys/fs/cgroup/"
#define UNTIL_DONE "until-done"
#define NAME_MAX_BYTES 200
#define MILLISECOND_US G_GUINT64_CONSTANT(1000)
#define SECOND_US (1000 * MILLISECOND_US)
#define DAY_US (SECOND_US * 3600 * 24)

typedef struct {
    const char *key, *option;
    guint64 default_us, min_us, max_us;
} TimeKey;

static const TimeKey duration_key = {.key = "duration",
                                     .option = "--duration",
                                     .default_us = 3 * SECOND_US,
                                     .min_us = MILLISECOND_US,
                                     .max_us = 30 * DAY_US};

static const TimeKey timeout_key = {.key = "timeout",
                                    .default_us = 300 * SECOND_US,
                                    .min_us = MILLISECOND_US,
                                    .max_us = 30 * DAY_US};

/* The kernel's per-CPU counters wrap after 4.29 s. */
static const TimeKey freeze_key = {.key = "freeze_every",
                                   .option = "--freeze-every",
                                   .default_us = 100 * MILLISECOND_US,
                                   .min_us = MILLISECOND_US,
                                   .max_us = 4 * SECOND_US};

static const TimeKey window_key = {.key = "psi_window",
                                   .option = "--psi-window",
                                   .default_us = 100 * MILLISECOND_US,
                                   .min_us = MILLISECOND_US,
                                   .max_us = 4 * SECOND_US};

static gboolean check_time(const TimeKey *key, guint64 us, GError **error)
{
    g_autofree char *min = text_duration((double)key->min_us);
    g_autofree char *max = text_duration((double)key->max_us);

    return (us >= key->min_us && us <= key->max_us) ||
           runner_fail(error, RUNNER_ERROR_USAGE, "%s must be from %s to %s", key->key, min, max);
}

static gboolean load_time(const YamlNode *root, const TimeKey *key, guint64 *out_us, GError **error)
{
    const YamlNode *node = yaml_get(root, key->key);

    *out_us = key->default_us;
    return yaml_duration(node, out_us, error) &&
           (check_time(key, *out_us, error) || yaml_locate(node, error));
}

static gboolean override_time(const char *text, const TimeKey *key, guint64 *out_us, GError **error)
{
    return !text ||
           (units_parse_duration(text, out_us, error) && check_time(key, *out_us, error)) ||
           error_prefix(error, key->option);
}

static gboolean load_duration(ScenarioLoader *loader, const YamlNode *root, const char *override,
                              GError **error)
{
    Scenario *scenario = loader->scenario;
    const YamlNode *duration = yaml_get(root, "duration"), *timeout = yaml_get(root, "timeout");
    gboolean is_written = duration && g_str_equal(duration->text, UNTIL_DONE);

    if (timeout && !is_written)
        return yaml_fail(timeout, error, "\"timeout\" goes with \"duration: " UNTIL_DONE "\"");
    if (!load_time(root, is_written ? &timeout_key : &duration_key, &scenario->duration_us, error))
        return FALSE;
    loader->written_duration_us = scenario->duration_us;
    scenario->until_done = override ? g_str_equal(override, UNTIL_DONE) : is_written;
    if (!scenario->until_done)
        return override_time(override, &duration_key, &scenario->duration_us, error);
    if (!is_written)
        scenario->duration_us = MAX(scenario->duration_us, timeout_key.default_us);
    return TRUE;
}

static gboolean check_until_done(const Scenario *scenario, const YamlNode *root, GError **error)
{
    const YamlNode *duration = yaml_get(root, "duration");

    for (guint i = 0; i < scenario->work->len; i++)
        if (work_is_awaited(scenario->work->pdata[i]))
            return TRUE;
    return !scenario->until_done ||
           yaml_fail(duration ? duration : root, error,
                     UNTIL_DONE " needs a command to wait for; built-in workers never end");
}

static gboolean load_times(ScenarioLoader *loader, const YamlNode *root,
                           const ScenarioOverrides *overrides, GError **error)
{
    Scenario *scenario = loader->scenario;
    const YamlNode *stall = yaml_get(root, "stall_after");

    if (stall && g_str_equal(stall->text, "never"))
        scenario->stall_after_us = G_MAXUINT64;
    else if (!yaml_duration(stall, &scenario->stall_after_us, error))
        return FALSE;
    if (stall && scenario->stall_after_us == 0)
        return yaml_fail(stall, error, "stall_after must be above zero, or \"never\"");

    return load_duration(loader, root, overrides->duration, error) &&
           load_time(root, &freeze_key, &scenario->freeze_every_us, error) &&
           override_time(overrides->freeze_every, &freeze_key, &scenario->freeze_every_us, error) &&
           load_time(root, &window_key, &scenario->psi_window_us, error) &&
           override_time(overrides->psi_window, &window_key, &scenario->psi_window_us, error);
}

static gboolean load_root(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const char *text = "workload";

    if (!yaml_string(node, &text, error))
        return FALSE;
    if (g_str_has_prefix(text, CGROUP_MOUNT))
        text += strlen(CGROUP_MOUNT);
    loader->scenario->root = loader_cgroup_path(loader, node, text, error);
    if (!loader->scenario->root)
        return FALSE;
    return !g_str_equal(loader->scenario->root, ".") ||
           yaml_fail(node, error, "the root must be a cgroup below " CGROUP_MOUNT);
}

static gboolean load_heading(Scenario *scenario, const YamlNode *root, GError **error)
{
    const YamlNode *format = yaml_get(root, "format"), *name = yaml_get(root, "name");

    if (format && !g_str_equal(format->text, "1"))
        return yaml_fail(format, error, "this coldread reads only scenarios of format 1");
    if (!yaml_check_map(root,
                        WORDS("format", "name", "description", "folder", "machine", "kernel_args",
                              "sysctls", "modules", "scratch", "requires", "needs", "offline",
                              "userland", "shares", "include", "collect", "root", "duration",
                              "timeout", "freeze_every", "psi_window", "stall_after", "stretch",
                              "cgroups", "steps", "expect", "scheduler", "trace"),
                        error) ||
        !yaml_require(root, "cgroups", error) || !yaml_string(name, &scenario->name, error) ||
        !yaml_string(yaml_get(root, "description"), &scenario->description, error))
        return FALSE;
    return !name || (*scenario->name && strlen(scenario->name) <= NAME_MAX_BYTES) ||
           yaml_fail(name, error, "a name must have from 1 to %d bytes", NAME_MAX_BYTES);
}

static gboolean load_folder(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const char *folder = node ? loader_host_path(loader, node, error) : loader->scenario->folder;

    if (!folder)
        return FALSE;
    loader->scenario->folder = folder;
    return !node || g_file_test(folder, G_FILE_TEST_IS_DIR) ||
           yaml_fail(node, error, "%s is not a folder", folder);
}

static void load_trace(Scenario *scenario, const YamlNode *node)
{
    struct ScenarioStore *store = scenario->store;

    if (!node || node->kind == YAML_NULL)
        return;
    if (node->kind == YAML_SCALAR) {
        scenario->trace_name = node->text;
        store->trace = policy_load(node->text, scenario->folder, &store->trace_error);
        if (!store->trace)
            yaml_locate(node, &store->trace_error);
    } else {
        store->trace = parse_policy(node, scenario->name, &store->trace_error);
    }
    scenario->trace = store->trace;
    scenario->trace_error = store->trace_error;
}

static gboolean load(ScenarioLoader *loader, const YamlNode *root,
                     const ScenarioOverrides *overrides, GError **error)
{
    Scenario *scenario = loader->scenario;
    const YamlNode *scheduler = yaml_get(root, "scheduler");

    loader->emulated = overrides->emulated;
    if (!load_heading(scenario, root, error) ||
        !load_folder(loader, yaml_get(root, "folder"), error) ||
        !load_machine(loader, yaml_get(root, "machine"), error))
        return FALSE;
    VmShape shape = scenario->shape;
    if (!override_machine(&shape, overrides, error) ||
        !load_requires(loader, yaml_get(root, "requires"), &shape, error))
        return FALSE;

    /* A scenario that will be skipped is checked against the machine that it was written for. */
    if (!scenario->unmet)
        scenario->shape = shape;
    if (!load_times(loader, root, overrides, error) || !load_guest(loader, root, error) ||
        !load_needs(loader, yaml_get(root, "needs"), error) ||
        !load_offline_at_start(loader, yaml_get(root, "offline"), error) ||
        !load_shares(loader, root, overrides, error) ||
        !load_root(loader, yaml_get(root, "root"), error) ||
        (yaml_length(scheduler) &&
         !load_scheduler(loader, scheduler, &scenario->scheduler, error)) ||
        !load_cgroups(loader, yaml_get(root, "cgroups"), error) ||
        !load_steps(loader, yaml_get(root, "steps"), error) ||
        !check_until_done(scenario, root, error) || !check_afters(loader, error) ||
        !load_scratch(loader, yaml_get(root, "scratch"), error) ||
        !load_expectations(loader, yaml_get(root, "expect"), error) ||
        !load_stretch(loader, yaml_get(root, "stretch"), error))
        return FALSE;
    scenario->shape = shape;
    load_trace(scenario, yaml_get(root, "trace"));
    return TRUE;
}

/* Takes @file, which may be NULL with @error set. */
static Scenario *build(YamlFile *file, const char *name, const char *origin, const char *folder,
                       const ScenarioOverrides *overrides, GError **error)
{
    if (!file)
        return NULL;

    g_autoptr(Scenario) scenario = scenario_new(file);
    g_auto(ScenarioLoader) loader;
    loader_init(&loader, scenario);
    scenario->file = loader_keep(&loader, g_strdup(name));
    scenario->origin = loader_keep(&loader, g_strdup(origin));
    scenario->folder = scenario->file_folder =
        loader_keep(&loader, g_canonicalize_filename(folder, NULL));
    scenario->name = loader_keep(&loader, scenario_name_of_file(origin));
    if (!load(&loader, yaml_file_root(file), overrides ? overrides : &(ScenarioOverrides){0},
              error))
        return NULL;
    return g_steal_pointer(&scenario);
}

Scenario *scenario_parse(const char *name, const char *text, const ScenarioOverrides *overrides,
                         GError **error)
{
    return scenario_parse_in(".", name, text, overrides, error);
}

Scenario *scenario_parse_in(const char *folder, const char *name, const char *text,
                            const ScenarioOverrides *overrides, GError **error)
{
    return build(yaml_file_parse(name, text, -1, error), name, name, folder, overrides, error);
}

Scenario *scenario_load(const char *what, const ScenarioOverrides *overrides, GError **error)
{
    g_autofree char *path = scenario_find_file(what, error);

    if (!path)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    return build(yaml_file_load(path, error), path, what, folder, overrides, error);
}

Scenario *scenario_load_emulated(const Scenario *scenario, const ScenarioOverrides *overrides,
                                 GError **error)
{
    ScenarioOverrides emulated = *overrides;

    emulated.emulated = TRUE;
    Scenario *again =
        build(yaml_file_parse(scenario->file, scenario->source, -1, error), scenario->file,
              scenario->origin, scenario->file_folder, &emulated, error);
    if (again)
        again->in_suite = scenario->in_suite;
    return again;
}
