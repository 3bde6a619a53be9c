/* Keeps each task's last callbacks and kfunc calls on record in the guest, if the trace policy asks
 * for that. The recorder hangs on the scheduler's own programs, so each load needs a new one. */
#include "host/trace/task_calls.h"
#include "runner/monitors/trace/trace.h"

typedef struct {
    ScxView *scx;         /* NULL if there is nothing to do */
    guint64 attach_count; /* of the scheduler that the latest plan was for */
    GBytes *plan;         /* that is still to be started, or NULL */
    TraceLoader loader;
} CallsMonitor;

static gboolean calls_open(const RunView *run, void **state, G_GNUC_UNUSED GError **error)
{
    if (trace_policy(run) && trace_policy(run)->scheduler_calls)
        *state = g_new0(CallsMonitor, 1);
    return TRUE;
}

static void calls_close(void *state)
{
    CallsMonitor *calls = state;
    g_clear_pointer(&calls->scx, scx_view_free);
    g_clear_pointer(&calls->plan, g_bytes_unref);
    trace_loader_clear(&calls->loader);
    g_free(calls);
}

static void warn_of_failure(const RunView *run, const GError *error)
{
    run_warn(run, "the scheduler's calls were not recorded: %s", error->message);
}

static void calls_read(const RunView *run, void *state)
{
    CallsMonitor *calls = state;
    g_auto(ScxStatus) status = {0};
    if (!calls->scx || run->ledger->steering.only_looks ||
        !scx_read_status(calls->scx, &status, NULL) || status.state != SCX_STATE_ENABLED ||
        status.attach_count == calls->attach_count)
        return;
    calls->attach_count = status.attach_count;
    g_clear_pointer(&calls->plan, g_bytes_unref);
    g_autoptr(GError) error = NULL;
    g_autoptr(BpfView) view = bpf_view_new(run->target, &error);
    g_autofree CallsPlan *plan = g_new(CallsPlan, 1);
    if (view && task_calls_plan(view, plan, &error))
        calls->plan = g_bytes_new(plan, sizeof *plan);
    else
        warn_of_failure(run, error);
}

static gboolean calls_act(const RunView *run, void *state, GError **error)
{
    CallsMonitor *calls = state;
    g_autoptr(GBytes) plan = g_steal_pointer(&calls->plan);
    return !plan || trace_loader_start(&calls->loader, run, "calls", plan, error);
}

static gboolean calls_prepare(const RunView *run, void *state, GError **error)
{
    CallsMonitor *calls = state;
    calls->scx = scx_view_new(run->target, NULL);
    if (!run_freeze(run, error))
        return FALSE;
    calls_read(run, calls);
    if (!run_resume(run, error) || !calls_act(run, calls, error))
        return FALSE;
    return !calls->loader.spawn || (trace_loader_wait(&calls->loader, run, 0, error) &&
                                    trace_loader_check(&calls->loader, error));
}

static void calls_judge(const RunView *run, void *state)
{
    const CallsMonitor *calls = state;
    g_autoptr(GError) error = NULL;
    if (!trace_loader_check(&calls->loader, &error))
        warn_of_failure(run, error);
}

const Monitor calls_monitor = {
    .name = "calls",
    .open = calls_open,
    .prepare = calls_prepare,
    .read = calls_read,
    .act = calls_act,
    .judge = calls_judge,
    .close = calls_close,
};
