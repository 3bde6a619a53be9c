/* Programs with their arguments and environment: those of work, and schedulers. */
#include "runner/scenario/load/loader.h"

#define KNOWN_FAILURES_MAX 1000

static gboolean load_argv(ScenarioLoader *loader, const YamlNode *node, const char *const **out,
                          GError **error)
{
    if (!loader_strings(loader, node, out, error))
        return FALSE;

    const char **argv = (const char **)*out;
    if (!argv[0] || !*argv[0])
        return yaml_fail(node, error, "expected a program and its arguments, found nothing");
    /* An absolute path may be that of a file which only the guest has. */
    if (strchr(argv[0], '/') && *argv[0] != '/')
        argv[0] = loader_host_path(loader, yaml_item(node, 0), error);
    return argv[0] != NULL;
}

/* A map, or a list of NAME=VALUE. */
static gboolean load_env(ScenarioLoader *loader, const YamlNode *node, const char *const **out,
                         GError **error)
{
    gboolean is_map = node && node->kind == YAML_MAP;
    guint count = is_map ? node->count : yaml_length(node);
    const char **env = loader_keep(loader, g_new0(const char *, count + 1));

    *out = env;
    for (guint i = 0; i < count; i++) {
        const YamlNode *item = is_map ? node->items[i] : yaml_item(node, i);
        if (!yaml_string(item, &env[i], error) || !loader_spend(loader, item, 1, error))
            return FALSE;
        if (is_map)
            env[i] = loader_format(loader, "%s=%s", node->keys[i]->text, env[i]);
        if (*env[i] == '=' || !strchr(env[i], '='))
            return yaml_fail(item, error, "expected NAME=VALUE, found \"%.80s\"", env[i]);
    }
    return TRUE;
}

static gboolean load_known_failures(ScenarioLoader *loader, const YamlNode *node, Work *work,
                                    GError **error)
{
    guint count = count_known_failures(node);
    KnownFailure *known = loader_keep(loader, g_new0(KnownFailure, count + 1));

    work->known_failures = known;
    if (count > KNOWN_FAILURES_MAX)
        return yaml_fail(node, error, "a command may have at most %d known failures; use globs",
                         KNOWN_FAILURES_MAX);
    for (guint i = 0; i < count; i++) {
        if (!read_known_failure(node, i, &known[i], error) || !loader_spend(loader, node, 1, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean load_results(ScenarioLoader *loader, const YamlNode *node, Work *work,
                             GError **error)
{
    const YamlNode *results = yaml_get(node, "results"), *known = yaml_get(node, "known_failures");
    guint format = 0;

    if (!results)
        return !known || yaml_fail(known, error, "\"known_failures\" goes with \"results\"");
    if (!yaml_choice(results, "format of results", WORDS("tap", "kselftest"), &format, error))
        return FALSE;
    work->results = RESULTS_TAP + format;
    if (work->results == RESULTS_KSELFTEST && yaml_get(node, "status"))
        return yaml_fail(yaml_get(node, "status"), error,
                         "a kselftest's exit code is its result, so it takes no \"status\"");
    return load_known_failures(loader, known, work, error);
}

gboolean load_command(ScenarioLoader *loader, const YamlNode *node, Work *work, GError **error)
{
    const YamlNode *run = yaml_get(node, "run"), *status = yaml_get(node, "status");
    gint64 code = 0;

    if (run->kind == YAML_SCALAR && *run->text)
        work->shell = run->text;
    else if (!load_argv(loader, run, &work->argv, error))
        return FALSE;
    work->name = work->shell ? "sh" : loader_keep(loader, g_path_get_basename(work->argv[0]));

    if (status && g_str_equal(status->text, "any"))
        code = WORK_ANY_STATUS;
    else if (!yaml_int(status, 0, G_MAXUINT8, &code, error))
        return FALSE;
    if (!yaml_string(yaml_get(node, "user"), &work->user, error))
        return FALSE;
    work->status = (int)code;
    work->status_is_written = status && code != WORK_ANY_STATUS;
    return load_env(loader, yaml_get(node, "env"), &work->env, error) &&
           yaml_bool(yaml_get(node, "background"), &work->background, error) &&
           load_results(loader, node, work, error) &&
           load_figures(loader, yaml_get(node, "metrics"), work, error);
}

gboolean load_scheduler(ScenarioLoader *loader, const YamlNode *node, const SchedulerSpec **out,
                        GError **error)
{
    SchedulerSpec *spec = loader_keep(loader, g_new0(SchedulerSpec, 1));
    const YamlNode *run = yaml_get(node, "run"), *object = yaml_get(node, "object");
    const YamlNode *name = node->kind == YAML_SCALAR ? node : yaml_get(node, "name");

    *out = spec;
    spec->location = node->location;
    if (name != node &&
        !yaml_check_map(node, WORDS("run", "object", "name", "env", "sample"), error))
        return FALSE;
    if (!!run + !!object + !!name != 1)
        return yaml_fail(node, error,
                         "a scheduler has just one of \"run\", \"object\" and \"name\"");
    if ((run && !load_argv(loader, run, &spec->argv, error)) ||
        (object && !(spec->object = loader_host_path(loader, object, error))) ||
        !yaml_string(name, &spec->name, error))
        return FALSE;
    if (name && strpbrk(spec->name, "/.") && !(spec->name = loader_host_path(loader, name, error)))
        return FALSE;
    return load_env(loader, yaml_get(node, "env"), &spec->env, error) &&
           loader_strings(loader, yaml_get(node, "sample"), &spec->sample, error);
}
