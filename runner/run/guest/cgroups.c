/* A controller costs the kernel memory and time in every cgroup that has it, so each is enabled
 * only on the way down to a cgroup whose settings name it. The cpu controller, which shares time
 * between cgroups and not tasks, is enabled wherever the kernel allows: that is, not below a
 * cgroup that has work of its own. */
#include "runner/run/guest/cgroups.h"

#include "runner/base/text.h"
#include "runner/run/private.h"

static const char *const controllers[] = {"cpu",     "cpuset", "memory", "io",  "pids",
                                          "hugetlb", "rdma",   "misc",   "dmem"};
#define CPU_BIT 1u

char *run_cgroup_path(const RunView *view, const char *cgroup, const char *file)
{
    return g_build_filename(AGENT_CGROUP_MOUNT, view->scenario->root,
                            g_str_equal(cgroup, ".") ? "" : cgroup, file, NULL);
}

/* The run's table maps a cgroup to the controllers that its children get, as bits. */
static guint enabled_below(const Run *run, const char *cgroup)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(run->controllers, cgroup));
}

/* ".." stands for all that is above the workload root. */
static char *parent_of(const char *cgroup)
{
    return g_str_equal(cgroup, ".") ? g_strdup("..") : g_path_get_dirname(cgroup);
}

static void enable_down_to(Run *run, const char *cgroup, guint bits)
{
    if (g_str_equal(cgroup, ".."))
        return;
    char *parent = parent_of(cgroup);
    if ((enabled_below(run, parent) & bits) != bits)
        enable_down_to(run, parent, bits);
    g_hash_table_replace(run->controllers, parent,
                         GUINT_TO_POINTER(enabled_below(run, parent) | bits));
}

static void need_for(Run *run, const char *cgroup, const Setting *setting)
{
    for (guint i = 0; i < G_N_ELEMENTS(controllers); i++) {
        size_t length = strlen(controllers[i]);
        if (strncmp(setting->name, controllers[i], length) == 0 && setting->name[length] == '.')
            enable_down_to(run, cgroup, 1u << i);
    }
}

static void offer_cpu(Run *run, GHashTable *occupied, const char *cgroup)
{
    g_autofree char *parent = parent_of(cgroup);
    g_autofree char *grandparent = parent_of(parent);
    gboolean parent_has_it =
        g_str_equal(parent, "..") || (enabled_below(run, grandparent) & CPU_BIT);
    if (parent_has_it && !g_hash_table_contains(occupied, parent))
        enable_down_to(run, cgroup, CPU_BIT);
}

gboolean cgroups_choose_controllers(Run *run, GError **error)
{
    const Scenario *scenario = run->scenario;
    g_autofree char *text =
        agent_read_text(run->view.agent, AGENT_CGROUP_MOUNT "/cgroup.controllers", error);
    if (!text)
        return FALSE;
    g_auto(GStrv) offered = g_strsplit_set(text, " \n", -1);
    gboolean has_cpu = g_strv_contains((const char *const *)offered, "cpu");

    g_autoptr(GHashTable) occupied = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < scenario->work->len; i++) {
        const Work *work = scenario->work->pdata[i];
        if (work->cgroup)
            g_hash_table_add(occupied, (char *)work->cgroup);
    }
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        if (step->kind == STEP_MOVE)
            g_hash_table_add(occupied, (char *)step->to);
    }

    run->controllers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < scenario->cgroups->len; i++) {
        const ScenarioCgroup *cgroup = scenario->cgroups->pdata[i];
        if (has_cpu)
            offer_cpu(run, occupied, cgroup->path);
        for (guint s = 0; s < cgroup->settings->len; s++)
            need_for(run, cgroup->path, &g_array_index(cgroup->settings, Setting, s));
    }
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        if (step->kind == STEP_CREATE && has_cpu)
            offer_cpu(run, occupied, step->cgroup);
        if (step->kind == STEP_SET)
            need_for(run, step->cgroup, &step->setting);
    }
    for (guint i = 0; i < G_N_ELEMENTS(controllers); i++) {
        if ((enabled_below(run, "..") >> i & 1) &&
            !g_strv_contains((const char *const *)offered, controllers[i]))
            return reason_fail(error, REASON_REQUIREMENT_UNMET, controllers[i],
                               "the kernel has no %s controller", controllers[i]);
    }
    return TRUE;
}

static void add_enabling(AgentBatch *batch, const char *folder, guint bits)
{
    g_autoptr(GString) words = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(controllers); i++) {
        if (bits >> i & 1)
            g_string_append_printf(words, "+%s ", controllers[i]);
    }
    g_autofree char *path = g_build_filename(folder, "cgroup.subtree_control", NULL);
    if (bits)
        agent_batch_write(batch, path, words->str);
}

static void add_creation(const Run *run, AgentBatch *batch, const char *cgroup)
{
    g_autofree char *folder = run_cgroup_path(&run->view, cgroup, NULL);
    agent_batch_mkdir(batch, folder);
    add_enabling(batch, folder, enabled_below(run, cgroup));
}

void cgroups_blame(const Setting *setting, const char *path, Agent *agent, GError **error)
{
    if (!g_error_matches(*error, AGENT_ERROR, AGENT_ERROR_REFUSED))
        return;
    g_autofree char *where = setting->location.file ? location_text(setting->location) : NULL;
    int number = agent_errno(agent);
    g_clear_error(error);
    reason_fail(error, REASON_SETTING_REFUSED, path, "%s%sthe kernel refused \"%s\" for %s: %s",
                where ? where : "", where ? ": " : "", setting->value, path, g_strerror(number));
}

static gboolean write_settings(Run *run, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    g_autoptr(GPtrArray) settings = g_ptr_array_new(),
                         paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < run->scenario->cgroups->len; i++) {
        const ScenarioCgroup *cgroup = run->scenario->cgroups->pdata[i];
        for (guint s = 0; s < cgroup->settings->len; s++) {
            Setting *setting = &g_array_index(cgroup->settings, Setting, s);
            char *path = run_cgroup_path(&run->view, cgroup->path, setting->name);
            agent_batch_write(batch, path, setting->value);
            g_ptr_array_add(settings, setting);
            g_ptr_array_add(paths, path);
        }
    }
    guint failed;
    if (agent_batch_run(run->view.agent, batch, &failed, error))
        return TRUE;
    if (failed < settings->len)
        cgroups_blame(settings->pdata[failed], paths->pdata[failed], run->view.agent, error);
    return FALSE;
}

gboolean cgroups_create_all(Run *run, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    g_autoptr(GString) ancestor = g_string_new(AGENT_CGROUP_MOUNT);
    g_auto(GStrv) names = g_strsplit(run->scenario->root, "/", -1);
    for (char **name = names; *name; name++) {
        agent_batch_mkdir(batch, ancestor->str);
        add_enabling(batch, ancestor->str, enabled_below(run, ".."));
        g_string_append_printf(ancestor, "/%s", *name);
    }
    for (guint i = 0; i < run->scenario->cgroups->len; i++)
        add_creation(run, batch, ((const ScenarioCgroup *)run->scenario->cgroups->pdata[i])->path);
    return agent_batch_run(run->view.agent, batch, NULL, error) && write_settings(run, error);
}

gboolean cgroups_create(Run *run, const char *cgroup, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    add_creation(run, batch, cgroup);
    return agent_batch_run(run->view.agent, batch, NULL, error);
}

gboolean cgroups_set(Run *run, const char *cgroup, const Setting *setting, GError **error)
{
    g_autofree char *path = run_cgroup_path(&run->view, cgroup, setting->name);
    /* These reclaim memory before they return. */
    gboolean slow =
        g_strv_contains(WORDS("memory.max", "memory.high", "memory.reclaim"), setting->name);
    if ((slow ? agent_write_aside : agent_write)(run->view.agent, path, setting->value, error))
        return TRUE;
    cgroups_blame(setting, path, run->view.agent, error);
    return FALSE;
}
