/* Turns a guest that has just started into the one that the scenario describes. The first half, up
 * to the monitors' head starts, can be shared by many runs. */
#include "host/base/files.h"
#include "runner/machine/system/scratch.h"
#include "runner/run/guest/cgroups.h"
#include "runner/run/private.h"

/* In the notes on a kept state, beside each monitor's under its name. */
#define SENT_NOTE "run.sent"
#define WARNINGS_NOTE "run.warnings"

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
        /* Aside, since the kernel may run modprobe for it, as it does for a congestion control. */
        if (!agent_write_aside(run->view.agent, path, sysctl->value, error)) {
            cgroups_blame(sysctl, path, run->view.agent, error);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean bring_includes(Run *run, GError **error)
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
    return TRUE;
}

static void add_file(GString *key, const char *host_path, const char *guest_path)
{
    g_autofree char *stamp = files_stamp(host_path);
    g_string_append_printf(key, "file %s %s %s\n", host_path, stamp, guest_path);
}

/* Adds what take_first_half() reads of the scenario and the options. */
static void describe_first_half(const Run *run, HeadStartPlan *plan)
{
    const Scenario *scenario = run->scenario;
    /* A module of the user's own is known to the host's module server alone. */
    for (const char *const *name = scenario->modules; *name; name++) {
        g_string_append_printf(plan->key, "module %s\n", *name);
        plan->unshared |= g_path_is_absolute(*name);
    }
    for (guint i = 0; i < scenario->sysctls->len; i++) {
        const Setting *sysctl = &g_array_index(scenario->sysctls, Setting, i);
        g_string_append_printf(plan->key, "sysctl %s=%s\n", sysctl->name, sysctl->value);
    }
    for (guint i = 0; scenario->offline && i < scenario->offline->len; i++)
        g_string_append_printf(plan->key, "offline %u\n",
                               g_array_index(scenario->offline, guint, i));
    plan->unshared |= scenario->scratch.path != NULL;
    for (guint i = 0; i < scenario->includes->len; i++) {
        const Include *file = &g_array_index(scenario->includes, Include, i);
        add_file(plan->key, file->host_path, file->guest_path);
    }
    for (char **path = run->options.includes; path && *path; path++)
        add_file(plan->key, *path, "");
    if (plan->after_cgroups)
        g_string_append_printf(plan->key, "cgroups %s\n", scenario->source);
}

const char *run_plan_head_start(Run *run)
{
    HeadStartPlan *plan = &run->head_start;
    gboolean wanted = FALSE;
    plan->key = g_string_new(NULL);
    for (guint i = 0; i < run->monitors->len; i++) {
        ActiveMonitor *active = &g_array_index(run->monitors, ActiveMonitor, i);
        const HeadStart *start = active->monitor->head_start;
        active->has_head_start = start && start->describe(&run->view, active->state, plan);
        wanted |= active->has_head_start;
    }
    describe_first_half(run, plan);
    plan->unshared |= !wanted;
    return plan->unshared ? NULL : plan->key->str;
}

/* @notes are those on the state that the guest was reset to, or NULL. */
static gboolean take_head_starts(Run *run, GData **notes, GError **error)
{
    FOR_EACH_MONITOR (run, active, head_start) {
        const void *kept = notes ? g_datalist_get_data(notes, active->monitor->name) : NULL;
        if (active->has_head_start &&
            !active->monitor->head_start->take(&run->view, active->state, kept, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean write_notes(GData **notes, void *data)
{
    Run *run = data;
    FOR_EACH_MONITOR (run, active, head_start) {
        const HeadStart *start = active->monitor->head_start;
        void *kept = active->has_head_start ? start->keep(active->state) : NULL;
        if (active->has_head_start && !kept)
            return FALSE;
        g_datalist_set_data_full(notes, active->monitor->name, kept, start->free_kept);
    }
    g_datalist_set_data_full(notes, SENT_NOTE, payload_list_sent(run->view.payload),
                             (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GStrvBuilder) warnings = g_strv_builder_new();
    for (guint i = run->early_warnings; i < run->status.warnings->len; i++)
        g_strv_builder_add(warnings, run->status.warnings->pdata[i]);
    g_datalist_set_data_full(notes, WARNINGS_NOTE, g_strv_builder_end(warnings),
                             (GDestroyNotify)g_strfreev);
    return run->status.verdict == VERDICT_PASS && !run->status.over;
}

static gboolean take_first_half(Run *run, GError **error)
{
    const HeadStartPlan *plan = &run->head_start;
    run->early_warnings = run->status.warnings->len;
    return load_modules(run, error) && write_sysctls(run, error) && step_set_up_cpus(run, error) &&
           scratch_mount(&run->scenario->scratch, run->machine, run->view.payload, error) &&
           bring_includes(run, error) && (!plan->after_cgroups || cgroups_create_all(run, error)) &&
           take_head_starts(run, NULL, error) &&
           (plan->unshared ||
            machine_keep_state(run->machine, plan->key->str, write_notes, run, error));
}

/* A file in an included folder may have changed since. */
static gboolean recall_first_half(Run *run, GData **notes, GError **error)
{
    payload_assume_sent(run->view.payload, g_datalist_get_data(notes, SENT_NOTE));
    for (char **warning = g_datalist_get_data(notes, WARNINGS_NOTE); *warning; warning++)
        run_warn(&run->view, "%s", *warning);
    return take_head_starts(run, notes, error) && bring_includes(run, error);
}

gboolean run_set_up(Run *run, GError **error)
{
    guint count = run->scenario->cgroups->len;
    ui_progress(run->view.ui, "Setting up %u cgroup%s", count, count == 1 ? "" : "s");
    GData **notes = machine_boot_record(run->machine)->state;
    if (!cgroups_choose_controllers(run, error) ||
        !(notes ? recall_first_half(run, notes, error) : take_first_half(run, error)) ||
        (!run->head_start.after_cgroups && !cgroups_create_all(run, error)))
        return FALSE;
    run->has_cgroups = TRUE;
    if (!work_bring_programs(run->workload, error))
        return FALSE;
    FOR_EACH_MONITOR (run, active, prepare) {
        if (!active->monitor->prepare(&run->view, active->state, error))
            return FALSE;
    }
    return TRUE;
}
