#include "runner/sched/attach/keeper.h"
#include "runner/run/pace.h"
#include "runner/sched/attach/witness.h"
#include "runner/util/text.h"

#define POLL_US 20000
#define CAUSE_WAIT_US (1 * G_USEC_PER_SEC)    /* for the kernel's record and the exit status */
#define RESTART_WAIT_US (30 * G_USEC_PER_SEC) /* for one that the kernel asked to restart */

static void tenure_free(void *pointer)
{
    Tenure *tenure = pointer;
    scheduler_process_free(tenure->process);
    scx_exit_free(tenure->exit);
    g_free(tenure->name);
    g_free(tenure);
}

Keeper *keeper_new(Run *run)
{
    Keeper *keeper = g_new0(Keeper, 1);
    keeper->run = run;
    keeper->tenures = g_ptr_array_new_with_free_func(tenure_free);
    return keeper;
}

void keeper_free(Keeper *keeper)
{
    g_ptr_array_unref(keeper->tenures);
    scx_view_free(keeper->scx);
    bpf_view_free(keeper->bpf);
    g_free(keeper);
}

Tenure *keeper_latest(const Keeper *keeper)
{
    return keeper->tenures->len ? keeper->tenures->pdata[keeper->tenures->len - 1] : NULL;
}

static gboolean in_good_standing(const ScxStatus *status)
{
    return status->state == SCX_STATE_ENABLED && !status->exiting && status->name;
}

/* The kernel's record of why @tenure's scheduler left, or NULL. */
static ScxExit *read_own_exit(Keeper *keeper, const Tenure *tenure)
{
    ScxExit *record = scx_read_exit(keeper->scx, NULL);
    if (!record)
        record = scx_read_past_exit(keeper->scx);
    if (record && record->serial && record->serial == tenure->earlier_exit)
        g_clear_pointer(&record, scx_exit_free);
    return record;
}

static void keep_exit(Tenure *tenure, ScxExit *record)
{
    if (!record)
        return;
    scx_exit_free(tenure->exit);
    tenure->exit = record;
}

/* Marks @tenure as failed, and says so: what @happened, then all that is known of why. */
static gboolean give_up(Tenure *tenure, const char *happened, GError **error)
{
    const ScxExit *record = tenure->exit;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "the scheduler %s %s",
                    tenure->name ? tenure->name : tenure->source->label, happened);
    if (record)
        g_string_append_printf(text, ": %s (%s)", record->kind,
                               record->reason ? record->reason : "no reason given");
    if (record && record->code)
        g_string_append_printf(text, ", code %" G_GINT64_FORMAT, record->code);
    if (record && record->message)
        g_string_append_printf(text, ": %s", record->message);

    g_autofree char *complaint = scheduler_complaint(tenure->process->errors->str);
    if (complaint && !(record && record->message))
        g_string_append_printf(text, "; %s", complaint);
    tenure->failed = TRUE;
    return runner_fail(error, RUNNER_ERROR_GUEST, "%s", text->str);
}

static gboolean was_unregistered(const ScxExit *record)
{
    return !record || strcmp(record->kind, "SCX_EXIT_UNREG") == 0;
}

/* How a scheduler that was attached came to an end. */
static char *describe_loss(const Tenure *tenure)
{
    const ScxExit *record = tenure->exit;
    if (was_unregistered(record) && tenure->process->exited)
        return scheduler_process_ending(tenure->process);
    if (record && record->is_error)
        return g_strdup("was ejected");
    return g_strdup(record && record->wants_restart ? "left and did not come back" : "left");
}

static void report_loss(Keeper *keeper, Tenure *tenure, GError **error)
{
    g_autofree char *loss = describe_loss(tenure);
    g_autofree char *when = text_duration((double)keeper->doubt_since_us);
    g_autofree char *happened = g_strdup_printf("%s, %s into the run", loss, when);
    keeper->attached = NULL;
    give_up(tenure, happened, error);
}

static guint64 past_exit_serial(Keeper *keeper)
{
    g_autoptr(ScxExit) record = scx_read_past_exit(keeper->scx);
    return record ? record->serial : 0;
}

static void accept_restart(Keeper *keeper, Tenure *tenure, const ScxStatus *status)
{
    if (tenure->restarts++ == 0)
        run_warn(keeper->run, "the scheduler %s restarted itself, as the kernel asked: %s",
                 tenure->name, tenure->exit->message ? tenure->exit->message : tenure->exit->kind);
    g_clear_pointer(&tenure->exit, scx_exit_free);
    tenure->attach_count = status->attach_count;
    tenure->earlier_exit = past_exit_serial(keeper);
}

/* A program's own loader acts on the kernel's request. The agent's does not. */
static gboolean may_restart(const Tenure *tenure)
{
    return tenure->exit && tenure->exit->wants_restart && !tenure->process->exited &&
           !tenure->source->is_object;
}

/* The scheduler is not where it was. Its loader may be restarting it, or the cause may be a moment
 * from being known. */
static Standing weigh_doubt(Keeper *keeper, Tenure *tenure, gboolean last, GError **error)
{
    guint64 now_us = keeper->run->ledger->now_us;
    if (!keeper->in_doubt)
        keeper->doubt_since_us = now_us;
    keeper->in_doubt = TRUE;

    const ScxExit *record = tenure->exit;
    gboolean alive = !tenure->process->exited;
    guint64 waited_us = now_us - keeper->doubt_since_us;
    if (may_restart(tenure)) {
        if (last)
            run_warn(keeper->run, "the run ended while the scheduler %s was restarting",
                     tenure->name);
        if (waited_us < RESTART_WAIT_US)
            return STANDING_ABSENT;
    }
    if (!last && waited_us < CAUSE_WAIT_US && (!record || (was_unregistered(record) && alive)))
        return STANDING_ABSENT;
    report_loss(keeper, tenure, error);
    return STANDING_FAILED;
}

Standing keeper_look(Keeper *keeper, gboolean last, GError **error)
{
    Tenure *tenure = keeper->attached;
    g_auto(ScxStatus) status = {0};
    if (!tenure)
        return STANDING_ABSENT;
    if (!scx_read_status(keeper->scx, &status, error)) {
        g_prefix_error(error, "cannot tell whether the scheduler is attached: ");
        keeper->attached = NULL;
        return STANDING_FAILED;
    }

    gboolean good = in_good_standing(&status) && !tenure->process->exited;
    if (!good || status.attach_count != tenure->attach_count) {
        keep_exit(tenure, read_own_exit(keeper, tenure));
        if (!good || !tenure->exit || !tenure->exit->wants_restart)
            return weigh_doubt(keeper, tenure, last, error);
        accept_restart(keeper, tenure, &status);
    }
    keeper->in_doubt = FALSE;
    tenure->until_us = keeper->run->ledger->now_us;
    return STANDING_ATTACHED;
}

/* Reads the status in a freeze of its own; with @tenure, also why that one left, if it has. */
static gboolean glance(Keeper *keeper, ScxStatus *status, Tenure *tenure, GError **error)
{
    Session *session = keeper->run->session;
    scx_status_clear(status);
    if (!pace_freeze(keeper->run, error))
        return FALSE;
    gboolean read = scx_read_status(keeper->scx, status, error);
    if (read && tenure && !in_good_standing(status))
        keep_exit(tenure, read_own_exit(keeper, tenure));
    return session_resume(session, read ? error : NULL) && read;
}

/* The ways to be rid of a scheduler, each tried once the one before has had its time. */
typedef enum { NUDGE_INTERRUPT, NUDGE_SYSRQ, NUDGE_KILL, NUDGE_COUNT } Nudge;

static gboolean nudge(Keeper *keeper, Nudge how, const ScxStatus *status, GError **error)
{
    Agent *agent = keeper->run->session->agent;
    guint32 spawn = keeper_latest(keeper)->process->spawn;
    if (how != NUDGE_SYSRQ)
        return agent_signal(agent, spawn, how == NUDGE_KILL ? SIGKILL : SIGINT, error);

    /* A program that its own scheduler starves cannot act on any signal. */
    g_autoptr(GError) failure = NULL;
    if (!in_good_standing(status) || agent_write(agent, "/proc/sysrq-trigger", "S", &failure) ||
        g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

/* A scheduler that failed since the last freeze must not be passed off as detached. */
static gboolean look_once_more(Keeper *keeper, GError **error)
{
    Run *run = keeper->run;
    if (!keeper->attached || run->over)
        return TRUE;
    if (!pace_freeze(run, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (keeper_look(keeper, TRUE, &failure) == STANDING_FAILED)
        run_fail(run, "%s", failure->message);
    return session_resume(run->session, error);
}

gboolean keeper_detach(Keeper *keeper, GError **error)
{
    static const gint64 nudge_at_us[NUDGE_COUNT] = {0, 1 * G_USEC_PER_SEC, 5 * G_USEC_PER_SEC};
    Tenure *tenure = keeper_latest(keeper);
    if (!tenure)
        return TRUE;
    if (!look_once_more(keeper, error))
        return FALSE;
    keeper->attached = NULL;

    g_auto(ScxStatus) status = {0};
    gint64 start_us = g_get_monotonic_time();
    for (Nudge next = 0;;) {
        /* The dump may have been half written when the failure was first seen. */
        if (!glance(keeper, &status, tenure->exit && tenure->failed ? tenure : NULL, error))
            return FALSE;
        if (status.state == SCX_STATE_DISABLED && tenure->process->exited)
            return TRUE;
        gint64 waited_us = g_get_monotonic_time() - start_us;
        if (waited_us > nudge_at_us[NUDGE_KILL] + keeper->run->session->hang_timeout_us)
            return give_up(tenure, "could not be detached", error);
        if (next < NUDGE_COUNT && waited_us >= nudge_at_us[next] &&
            !nudge(keeper, next++, &status, error))
            return FALSE;
        if (!run_wait(keeper->run, POLL_US, error))
            return FALSE;
    }
}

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
    tenure->earlier_exit = past_exit_serial(keeper);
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

static gboolean report_no_attachment(Tenure *tenure, const ScxStatus *status, GError **error)
{
    g_autofree char *detail = NULL, *happened = NULL;
    if (status->attach_count != tenure->attach_count) {
        detail = describe_loss(tenure);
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
    return give_up(tenure, happened, error);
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
        if (!glance(keeper, &status, tenure, error))
            return FALSE;
        tenure->load_us = g_get_monotonic_time() - start_us;
        if (in_good_standing(&status) && status.attach_count != tenure->attach_count && !exited) {
            accept_attachment(keeper, tenure, &status);
            return TRUE;
        }
        /* When ops.init() fails, the loader is told that all went well. */
        gboolean refused =
            status.state == SCX_STATE_DISABLED && tenure->exit && !may_restart(tenure);
        if (exited || refused || tenure->load_us > timeout_us)
            return report_no_attachment(tenure, &status, error);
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
        start.process = scheduler_process_start(run, source, (const char *const *)command, error);
    if (!start.process)
        return FALSE;
    g_ptr_array_add(keeper->tenures, g_memdup2(&start, sizeof start));
    return await_attachment(keeper, keeper_latest(keeper), error);
}
