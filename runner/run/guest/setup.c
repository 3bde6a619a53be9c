#include "runner/run/guest/setup.h"

#include "runner/run/guest/cgroups.h"
#include "runner/run/private.h"

char *setup_kernel_args(const Run *run)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)run->scenario->kernel_args);
    if (run->options.kernel_args)
        g_strv_builder_addv(builder, (const char **)run->options.kernel_args);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return g_strjoinv(" ", words);
}

/* A kernel without one of them is skipped. */
static gboolean load_modules(Run *run, GError **error)
{
    const char *const *names = run->scenario->modules;
    g_autoptr(GError) failure = NULL;
    if (!names[0] || machine_load_modules(run->machine, names, TRUE, &failure))
        return TRUE;
    if (error_is_usage(failure))
        return reason_fail(error, REASON_REQUIREMENT_UNMET, "modules", "%s", failure->message);
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static gboolean write_sysctls(Run *run, GError **error)
{
    for (guint i = 0; i < run->scenario->sysctls->len; i++) {
        const Setting *sysctl = &g_array_index(run->scenario->sysctls, Setting, i);
        g_autofree char *path =
            g_strdelimit(g_strconcat("/proc/sys/", sysctl->name, NULL), ".", '/');
        if (!agent_write(run->view.agent, path, sysctl->value, error)) {
            cgroups_blame(sysctl, path, run->view.agent, error);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean bring_files(Run *run, GError **error)
{
    for (guint i = 0; i < run->scenario->includes->len; i++) {
        const Include *file = &g_array_index(run->scenario->includes, Include, i);
        if (!payload_add_path_at(run->view.payload, file->host_path, file->guest_path, error))
            return FALSE;
    }
    for (char **path = run->options.includes; path && *path; path++) {
        g_autofree char *placed = payload_add_path(run->view.payload, *path, NULL, error);
        if (!placed)
            return FALSE;
    }
    return work_bring_programs(run->workload, error);
}

gboolean setup_guest(Run *run, GError **error)
{
    guint count = run->scenario->cgroups->len;
    ui_progress(run->view.ui, "Setting up %u cgroup%s", count, count == 1 ? "" : "s");
    return load_modules(run, error) && write_sysctls(run, error) && bring_files(run, error) &&
           cgroups_create_all(run, error);
}

gboolean setup_collect(Run *run, GError **error)
{
    g_autofree char *folder = inventory_draft(run->inventory, "collected");
    CollectBudget budget = COLLECT_BUDGET_DEFAULT;
    for (const char *const *pattern = run->scenario->collect; *pattern; pattern++) {
        g_autoptr(GError) failure = NULL;
        if (payload_collect(run->view.agent, *pattern, folder, &budget, &failure))
            continue;
        if (!g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        run_warn(&run->view, "collect: %s", failure->message);
    }
    return !g_file_test(folder, G_FILE_TEST_EXISTS) ||
           inventory_publish(run->inventory, "collected", error);
}
