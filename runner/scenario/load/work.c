/* Pieces of work: what they run, under which policy, where, and when they start and stop. */
#include "runner/scenario/load/loader.h"

#include "guest/workloads/kinds.h"
#include "runner/base/text.h"

#define DEFAULT_PERIOD_US 100000
#define DEFAULT_RUNTIMES_PER_DEADLINE 10
#define SEARCHES_PER_EFFORT 16

#define COMMON_KEYS                                                                                \
    "kind", "run", "name", "start", "for", "count", "nice", "policy", "priority", "runtime",       \
        "deadline", "period", "affinity", "pin", "after"
#define WORKER_KEYS COMMON_KEYS, "threads", "comm"

const char *const policy_names[] = {
    [SPAWN_POLICY_OTHER] = "normal", [SPAWN_POLICY_BATCH] = "batch",
    [SPAWN_POLICY_IDLE] = "idle",    [SPAWN_POLICY_FIFO] = "fifo",
    [SPAWN_POLICY_RR] = "rr",        [SPAWN_POLICY_DEADLINE] = "deadline",
    [SPAWN_POLICY_EXT] = "ext",      NULL,
};

static gboolean load_param(const YamlNode *node, const WorkParam *param, guint64 *out,
                           GError **error)
{
    gboolean is_time = param->type == WORK_PARAM_DURATION, flag = FALSE, read;
    gint64 number = 0;

    if (param->type == WORK_PARAM_FLAG) {
        read = yaml_bool(node, &flag, error);
        *out = flag;
        return read;
    }
    if (param->type == WORK_PARAM_NUMBER) {
        read = yaml_int(node, (gint64)param->min, (gint64)param->max, &number, error);
        *out = number;
        return read;
    }
    if (!(is_time ? yaml_duration(node, out, error) : yaml_size(node, out, error)))
        return FALSE;
    if (*out >= param->min && *out <= param->max)
        return TRUE;
    g_autofree char *min = is_time ? text_duration((double)param->min) : text_size(param->min);
    g_autofree char *max = is_time ? text_duration((double)param->max) : text_size(param->max);
    return yaml_fail(node, error, "%s must be from %s to %s", param->name, min, max);
}

static gboolean load_worker_form(const YamlNode *node, const WorkKind *kind, Work *work,
                                 GError **error)
{
    const YamlNode *threads = yaml_get(node, "threads"), *comm = yaml_get(node, "comm");

    if (!yaml_bool(threads, &work->threads, error) || !yaml_string(comm, &work->comm, error))
        return FALSE;
    if (work->threads && kind->needs_process)
        return yaml_fail(threads, error,
                         "%s acts on its whole process, so its workers cannot be threads",
                         kind->name);
    return !work->comm || (*work->comm && strlen(work->comm) <= WORK_MAX_COMM_BYTES) ||
           yaml_fail(comm, error, "a comm must have from 1 to %d bytes", WORK_MAX_COMM_BYTES);
}

/* Sets @team_size to the number of workers for each of the work's `count`. */
static gboolean load_kind(ScenarioLoader *loader, const YamlNode *node, Work *work,
                          guint *team_size, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    guint index = 0;

    for (guint i = 0; work_kinds[i].name; i++)
        g_ptr_array_add(names, (void *)work_kinds[i].name);
    if (!yaml_choice(yaml_get(node, "kind"), "kind", (const char *const *)names->pdata, &index,
                     error))
        return FALSE;

    const WorkKind *kind = &work_kinds[index];
    const char *keys[WORK_MAX_PARAMS + G_N_ELEMENTS(WORDS(WORKER_KEYS))] = {WORKER_KEYS};
    guint common = g_strv_length((char **)keys);
    guint64 *params = loader_keep(loader, g_new(guint64, WORK_MAX_PARAMS));
    work_kind_defaults(kind, params);
    for (guint i = 0; kind->params[i].name; i++) {
        const YamlNode *value = yaml_get(node, kind->params[i].name);
        keys[common + i] = kind->params[i].name;
        if (value && !load_param(value, &kind->params[i], &params[i], error))
            return FALSE;
    }
    work->name = work->kind = kind->name;
    work->params = params;
    *team_size = work_team_size(kind, params);
    return yaml_check_map(node, keys, error) && load_worker_form(node, kind, work, error);
}

/* The kind may have a `period` too; then the two are the same. */
static gboolean load_budget(const YamlNode *node, Work *work, GError **error)
{
    work->period_us = DEFAULT_PERIOD_US;
    if (!yaml_duration(yaml_get(node, "deadline"), &work->period_us, error) ||
        !yaml_duration(yaml_get(node, "period"), &work->period_us, error))
        return FALSE;
    work->deadline_us = work->period_us;
    if (!yaml_duration(yaml_get(node, "deadline"), &work->deadline_us, error))
        return FALSE;
    work->runtime_us = work->deadline_us / DEFAULT_RUNTIMES_PER_DEADLINE;
    if (!yaml_duration(yaml_get(node, "runtime"), &work->runtime_us, error))
        return FALSE;
    return (work->runtime_us > 1 && work->runtime_us <= work->deadline_us &&
            work->deadline_us <= work->period_us) ||
           yaml_fail(node, error, "the deadline policy needs 2us <= runtime <= deadline <= period");
}

static gboolean kind_has_param(const char *kind, const char *name)
{
    if (!kind)
        return FALSE;
    for (const WorkParam *param = work_kind_find(kind)->params; param->name; param++)
        if (g_str_equal(param->name, name))
            return TRUE;
    return FALSE;
}

static gboolean load_policy(const YamlNode *node, Work *work, GError **error)
{
    const YamlNode *name = yaml_get(node, "policy");
    const YamlNode *priority = yaml_get(node, "priority");
    guint policy = SPAWN_POLICY_OTHER;
    gint64 nice = 0;

    if (!yaml_int(yaml_get(node, "nice"), -20, 19, &nice, error) ||
        (name && g_ascii_strcasecmp(name->text, "other") != 0 &&
         !yaml_choice(name, "policy", policy_names, &policy, error)))
        return FALSE;
    work->nice = (int)nice;
    work->policy = policy;

    work->priority = policy == SPAWN_POLICY_FIFO || policy == SPAWN_POLICY_RR;
    if (priority && !work->priority)
        return yaml_fail(priority, error, "\"priority\" goes with the policies fifo and rr");
    if (policy == SPAWN_POLICY_DEADLINE)
        return load_budget(node, work, error);
    for (const char *const *key = WORDS("runtime", "deadline", "period"); *key; key++)
        if (yaml_get(node, *key) && !kind_has_param(work->kind, *key))
            return yaml_fail(yaml_get(node, *key), error, "\"%s\" goes with the policy deadline",
                             *key);
    return yaml_uint(priority, 1, 99, &work->priority, error);
}

static gboolean load_lifetime(const YamlNode *node, Work *work, GError **error)
{
    const YamlNode *span = yaml_get(node, "for");

    if (!yaml_string(yaml_get(node, "name"), &work->name, error) ||
        !yaml_bool(yaml_get(node, "start"), &work->at_start, error) ||
        !yaml_duration(span, &work->for_us, error))
        return FALSE;
    if (span && work->for_us == 0)
        return yaml_fail(span, error, "\"for\" cannot be zero");
    return work->at_start || yaml_get(node, "name") ||
           yaml_fail(node, error,
                     "work with \"start: false\" needs a name for a step to start it by");
}

gboolean work_start(ScenarioLoader *loader, const Work *work, const YamlNode *node, GError **error)
{
    CgroupModel *home = loader->homes->pdata[work->index];

    if (home && !loader_spend(loader, node, home->running->len / SEARCHES_PER_EFFORT, error))
        return FALSE;
    if (home && !g_ptr_array_find(home->running, work, NULL))
        g_ptr_array_add(home->running, (void *)work);
    if (!loader->in_steps)
        return TRUE;

    g_autofree char *command = work->argv ? text_command_line(work->argv) : g_strdup(work->shell);
    const char *text =
        loader_format(loader, "%s %s%s%s", command ? "run" : "start",
                      command ? command : work->name, home ? " in " : "", home ? home->path : "");
    return loader_add_step(loader, node, (Step){.kind = STEP_START, .text = text, .work = work},
                           error);
}

/* Adds a copy of @pattern, and starts it if it is to start at once. */
static gboolean work_add(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                         const Work *pattern, GError **error)
{
    GPtrArray *all = loader->scenario->work;

    if (all->len >= SCENARIO_MAX_WORK)
        return yaml_fail(node, error, "a scenario may have at most %d pieces of work",
                         SCENARIO_MAX_WORK);
    Work *work = g_memdup2(pattern, sizeof *pattern);
    work->index = all->len;
    work->is_named = cgroup && yaml_get(node, "name");
    work->cgroup = cgroup ? cgroup->path : NULL;
    work->at_start = pattern->at_start && !loader->in_steps;
    work->background |= loader->in_open_repeat && loader->scenario->until_done;
    g_ptr_array_add(all, work);
    g_ptr_array_add(loader->homes, cgroup);

    if (work->is_named) {
        if (!g_hash_table_contains(loader->by_name, work->name))
            g_hash_table_insert(loader->by_name, (void *)work->name, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(loader->by_name, work->name), work);
    }
    return !pattern->at_start || work_start(loader, work, node, error);
}

/* Deals the workers out over their CPUs, as a Work for each CPU. */
static gboolean work_add_pinned(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                                const Work *pattern, GError **error)
{
    const GArray *cpus = pattern->affinity;

    for (const CgroupModel *above = cgroup; !cpus && above; above = above->parent)
        cpus = above->cpus;
    if (!cpus)
        cpus = loader_keep_array(loader, shape_select_cpus(&loader->scenario->shape, "all", NULL));
    for (guint i = 0; i < MIN(cpus->len, pattern->count); i++) {
        GArray *cpu = loader_keep_array(loader, g_array_new(FALSE, FALSE, sizeof(guint)));
        Work work = *pattern;
        work.affinity = g_array_append_val(cpu, g_array_index(cpus, guint, i));
        work.count = pattern->count / cpus->len + (i < pattern->count % cpus->len);
        if (!model_check_cpus(cgroup, cpu, node, error) ||
            !work_add(loader, cgroup, node, &work, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean load_program(ScenarioLoader *loader, const YamlNode *node, Work *work,
                             guint *team_size, GError **error)
{
    const char *const *command_keys = WORDS(COMMON_KEYS, COMMAND_KEYS);

    if (yaml_get(node, "kind") && yaml_get(node, "run"))
        return yaml_fail(node, error, "work has a \"kind\" or a \"run\", not both");
    if (yaml_get(node, "kind"))
        return load_kind(loader, node, work, team_size, error);
    if (!yaml_check_map(node, command_keys, error))
        return FALSE;
    if (!yaml_get(node, "run"))
        return yaml_fail(node, error, "work needs a \"kind\" or a \"run\"");
    return load_command(loader, node, work, error);
}

static gboolean load_one(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                         CopyIndex copy, GError **error)
{
    static const char *const no_env[] = {NULL};
    Work work = {.location = node->location, .at_start = TRUE, .count = 1, .env = no_env};
    const YamlNode *affinity = yaml_get(node, "affinity");
    gboolean pin = FALSE;
    guint team_size = 1;

    if (!load_program(loader, node, &work, &team_size, error) || !load_policy(node, &work, error) ||
        !load_lifetime(node, &work, error) ||
        !load_after(loader, yaml_get(node, "after"), &work, error) ||
        !yaml_bool(yaml_get(node, "pin"), &pin, error) ||
        !loader_count(loader, yaml_get(node, "count"), WORK_MAX_TASKS / team_size, &work.count,
                      error))
        return FALSE;
    if (affinity && !((work.affinity = loader_cpus(loader, affinity, copy, error)) &&
                      model_check_cpus(cgroup, work.affinity, affinity, error)))
        return FALSE;
    if (work.at_start && !loader->in_steps)
        loader->scenario->task_count += (guint64)work.count * team_size;
    if (loader->scenario->task_count > SCENARIO_MAX_TASKS)
        return yaml_fail(node, error, "a scenario may begin with at most %d processes",
                         SCENARIO_MAX_TASKS);
    return (pin ? work_add_pinned : work_add)(loader, cgroup, node, &work, error);
}

gboolean load_work(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                   CopyIndex copy, GError **error)
{
    for (guint i = 0; i < yaml_length(node); i++)
        if (!load_one(loader, cgroup, yaml_item(node, i), copy, error))
            return FALSE;
    return TRUE;
}

gboolean load_step_command(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *step,
                           GError **error)
{
    Work work = {.location = step->location, .at_start = TRUE, .count = 1};
    return load_command(loader, step, &work, error) &&
           yaml_string(yaml_get(step, "name"), &work.name, error) &&
           work_add(loader, cgroup, step, &work, error);
}
