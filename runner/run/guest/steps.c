/* What each kind of step does to the guest. */
#include "runner/run/guest/cgroups.h"
#include "runner/run/pace.h"
#include "runner/run/private.h"

#define STALE_US 20000
#define KILL_US (8 * G_USEC_PER_SEC)

static gboolean enter_phase(Run *run, const Step *step, GError **error)
{
    /* What earlier steps of this moment took to act belongs to the phase that is ending. */
    gboolean stale = pace_wait_us(run, run->ledger->now_us + STALE_US) == 0 ||
                     run->sampled_us < run->ledger->now_us;
    if (stale && !run_sample(run, (FreezeRequest){.only_looks = TRUE}, error))
        return FALSE;
    ledger_enter_phase(run->ledger, step->name);
    g_array_append_vals(run->phases, &(PhaseStart){.t_us = run->ledger->now_us, .name = step->name},
                        1);
    return TRUE;
}

/* Work may have made cgroups of its own below the one that goes. */
static gboolean remove_cgroup(Run *run, const Step *step, GError **error)
{
    g_autofree char *path = run_cgroup_path(&run->view, step->cgroup, NULL);
    if (!agent_kill_cgroup(run->view.agent, path, KILL_US, error) ||
        !run_sample(run, (FreezeRequest){0}, error))
        return FALSE;
    g_autoptr(AgentBatch) batch = agent_batch_new();
    g_autofree char *prefix = g_strconcat(step->cgroup, "/", NULL);
    for (guint i = run->ledger->live->len; i-- > 0;) {
        Subject *subject = run->ledger->live->pdata[i];
        if (!g_str_equal(subject->path, step->cgroup) && !g_str_has_prefix(subject->path, prefix))
            continue;
        subject->retired = TRUE;
        g_autofree char *folder = run_cgroup_path(&run->view, subject->path, NULL);
        agent_batch_rmdir(batch, folder);
    }
    return agent_batch_run(run->view.agent, batch, NULL, error);
}

static gboolean reassign(Run *run, const Step *step, GError **error)
{
    Agent *agent = run->view.agent;
    gboolean moves = step->kind == STEP_MOVE;
    g_autofree char *to = moves ? run_cgroup_path(&run->view, step->to, NULL) : NULL;
    if (!step->work) {
        g_autofree char *from = run_cgroup_path(&run->view, step->cgroup, NULL);
        return moves ? agent_move(agent, 0, from, to, error)
                     : agent_set_affinity(agent, 0, from, step->cpus, error);
    }
    g_autoptr(GArray) spawns = work_spawns(run->workload, step->work);
    for (guint i = 0; i < spawns->len; i++) {
        guint32 spawn = g_array_index(spawns, guint32, i);
        if (moves ? !agent_move(agent, spawn, NULL, to, error)
                  : !agent_set_affinity(agent, spawn, NULL, step->cpus, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean hotplug(Run *run, guint cpu, gboolean online, GError **error)
{
    g_autofree char *path = g_strdup_printf("/sys/devices/system/cpu/cpu%u/online", cpu);
    return agent_write_aside(run->view.agent, path, online ? "1" : "0", error);
}

gboolean step_set_up_cpus(Run *run, GError **error)
{
    const GArray *offline = run->scenario->offline;
    for (guint i = 0; offline && i < offline->len; i++) {
        if (!hotplug(run, g_array_index(offline, guint, i), FALSE, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean pause_vm(Run *run, const Step *step, GError **error)
{
    if (!run_freeze(&run->view, error))
        return FALSE;
    gint64 end_us = g_get_monotonic_time() + (gint64)step->pause_us;
    for (gint64 left_us; (left_us = end_us - g_get_monotonic_time()) > 0;) {
        ui_tick(run->view.ui, "Holding the VM frozen for %.0f s more", (double)left_us / 1e6);
        if (!machine_poll(run->machine, NULL, 0, left_us, error))
            return FALSE;
    }
    return machine_resume(run->machine, error);
}

static gboolean offer_to_monitors(Run *run, const Step *step, GError **error)
{
    FOR_EACH_MONITOR (run, active, step) {
        if (!active->monitor->step(&run->view, active->state, step, error))
            return FALSE;
    }
    return machine_resume(run->machine, error);
}

static gboolean act(Run *run, const Step *step, GError **error)
{
    switch (step->kind) {
    case STEP_PHASE:
        return enter_phase(run, step, error);
    case STEP_SET:
        return cgroups_set(run, step->cgroup, &step->setting, error);
    case STEP_CREATE:
        return cgroups_create(run, step->cgroup, error);
    case STEP_REMOVE:
        return remove_cgroup(run, step, error);
    case STEP_START:
        return work_launch(run->workload, step->work, FALSE, error);
    case STEP_STOP:
        return work_end(run->workload, step->work, error);
    case STEP_MOVE:
    case STEP_AFFINITY:
        return reassign(run, step, error);
    case STEP_FREEZE:
    case STEP_THAW:
        return cgroups_set(run, step->cgroup,
                           &(Setting){.name = "cgroup.freeze",
                                      .value = step->kind == STEP_FREEZE ? "1" : "0",
                                      .location = step->location},
                           error);
    case STEP_OFFLINE:
    case STEP_ONLINE:
        return hotplug(run, step->cpu, step->kind == STEP_ONLINE, error);
    case STEP_PAUSE:
        return pause_vm(run, step, error);
    case STEP_SNAPSHOT:
        /* A hold that fails has ended the run already. */
        return !run_hold(run) || offer_to_monitors(run, step, error);
    default:
        return offer_to_monitors(run, step, error);
    }
}

gboolean step_take(Run *run, const Step *step, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (act(run, step, &failure))
        return TRUE;
    if (g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
        g_autofree char *where = location_text(step->location);
        return reason_fail(error, REASON_STEP_REFUSED, step->text, "%s: cannot %s: %s", where,
                           step->text, failure->message);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}
