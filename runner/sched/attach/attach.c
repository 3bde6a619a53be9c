#include "runner/run/pace.h"
#include "runner/sched/attach/private.h"
#include "runner/sched/attach/witness.h"
#include "runner/sched/kfuncs.h"
#include "runner/util/text.h"

static gboolean open_views(Keeper *keeper, GError **error)
{
    Target *target = keeper->run->session->target;
    if (!keeper->scx)
        keeper->scx = scx_view_new(target, error);
    if (keeper->scx && !keeper->bpf)
        keeper->bpf = bpf_view_new(target, error);
    if (keeper->bpf && !keeper->has_witness)
        keeper->has_witness = witness_start(keeper->run, keeper->scx, error);
    return keeper->has_witness;
}

/* Notes what is there before the scheduler starts, so as to know later what is its own. */
static gboolean note_the_past(Keeper *keeper, Tenure *tenure, GError **error)
{
    if (!pace_freeze(keeper->run, error))
        return FALSE;
    g_auto(ScxStatus) status = {0};
    g_autoptr(GPtrArray) maps = bpf_view_maps(keeper->bpf, NULL);
    if (maps && maps->len)
        tenure->earlier_map = ((const BpfMap *)maps->pdata[maps->len - 1])->id;
    if (scx_read_status(keeper->scx, &status, NULL))
        tenure->attach_count = status.attach_count;
    tenure->earlier_exit = keeper_past_exit_serial(keeper);
    return session_resume(keeper->run->session, error);
}

static void accept_attachment(Keeper *keeper, Tenure *tenure, ScxStatus *status)
{
    g_clear_pointer(&tenure->exit, scx_exit_free);
    tenure->name = g_steal_pointer(&status->name);
    tenure->attach_count = status->attach_count;
    tenure->from_us = tenure->until_us = keeper->run->ledger->now_us;
    keeper->attached = tenure;
    keeper->in_doubt = FALSE;
    if (!status->switched_all)
        run_warn(keeper->run, "the scheduler %s runs only tasks whose policy is ext", tenure->name);
}

/* Skips the run if it is the kernel's BTF that kept the scheduler from loading. */
static gboolean check_kfuncs(Run *run, const Tenure *tenure, GError **error)
{
    const Types *types = run->session->target->types;
    g_autofree char *function = kfuncs_find_uncallable(types, tenure->process->errors->str);
    if (function)
        return runner_fail(error, RUNNER_ERROR_SKIP,
                           "the scheduler %s cannot be loaded, because this kernel's BTF is "
                           "faulty: it gives %s an extra \"aux\" parameter and has no %s_impl, so "
                           "no BPF program can call it; use another kernel",
                           tenure->source->label, function, function);
    guint count = kfuncs_count_uncallable(types);
    if (count)
        run_warn(run,
                 "this kernel's BTF is faulty, and no BPF program can call %u of sched_ext's "
                 "functions; that may be why the scheduler did not attach",
                 count);
    return TRUE;
}

static gboolean report_no_attachment(Run *run, Tenure *tenure, const ScxStatus *status,
                                     GError **error)
{
    if (status->attach_count == tenure->attach_count && !tenure->exit &&
        !check_kfuncs(run, tenure, error))
        return FALSE;
    g_autofree char *detail = NULL, *happened = NULL;
    if (status->attach_count != tenure->attach_count) {
        detail = tenure_describe_loss(tenure);
        happened = g_strdup_printf("%s as soon as it had attached", detail);
    } else if (tenure->exit) {
        happened = g_strdup("never attached");
    } else if (tenure->process->exited) {
        detail = scheduler_process_ending(tenure->process);
        happened = g_strdup_printf("never attached, and %s", detail);
    } else {
        detail = text_duration((double)tenure->load_us);
        happened = g_strdup_printf("never attached in %s", detail);
    }
    return tenure_fail(tenure, happened, error);
}

static gboolean await_attachment(Keeper *keeper, Tenure *tenure, GError **error)
{
    gint64 start_us = g_get_monotonic_time();
    gint64 timeout_us = 2 * keeper->run->session->hang_timeout_us;
    g_auto(ScxStatus) status = {0};
    for (;;) {
        if (!run_wait(keeper->run, POLL_US, error))
            return FALSE;
        gboolean exited = tenure->process->exited;
        if (!keeper_glance(keeper, &status, tenure, error))
            return FALSE;
        tenure->load_us = g_get_monotonic_time() - start_us;
        if (in_good_standing(&status) && status.attach_count != tenure->attach_count && !exited) {
            accept_attachment(keeper, tenure, &status);
            return TRUE;
        }
        /* When ops.init() fails, the loader is told that all went well. */
        gboolean refused =
            status.state == SCX_STATE_DISABLED && tenure->exit && !tenure_may_restart(tenure);
        if (exited || refused || tenure->load_us > timeout_us)
            return report_no_attachment(keeper->run, tenure, &status, error);
    }
}

gboolean keeper_attach(Keeper *keeper, const SchedulerSource *source, Payload *payload,
                       GError **error)
{
    Run *run = keeper->run;
    g_auto(GStrv) command = scheduler_source_send(source, payload, error);
    if (!command || !open_views(keeper, error) || !keeper_detach(keeper, error))
        return FALSE;

    Tenure start = {source};
    if (note_the_past(keeper, &start, error))
        start.process = scheduler_process_start(run, source, (const char *const *)command,
                                                &keeper->logs, error);
    if (!start.process)
        return FALSE;
    g_ptr_array_add(keeper->tenures, g_memdup2(&start, sizeof start));
    return await_attachment(keeper, keeper_latest(keeper), error);
}
