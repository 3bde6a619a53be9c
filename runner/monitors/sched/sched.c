#include "runner/monitors/sched/sched.h"
#include "runner/monitors/sched/state.h"
#include "runner/monitors/sched/verifier.h"
#include "runner/scenario/expectation.h"

/* The scenario waits for each restart, so one that came at every freeze would never let it end. */
#define MAX_RESTARTS_IN_A_ROW 10

static void sched_close(void *state)
{
    SchedulerMonitor *sched = state;
    g_array_unref(sched->samples);
    attacher_free(sched->attacher);
    g_clear_pointer(&sched->events, g_ptr_array_unref);
    g_clear_error(&sched->no_events);
    g_hash_table_unref(sched->by_spec);
    g_ptr_array_unref(sched->sources);
    g_free(sched);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchedulerMonitor, sched_close)

static const SchedulerSource *keep_source(SchedulerMonitor *sched, SchedulerSource *source)
{
    if (source)
        g_ptr_array_add(sched->sources, source);
    return source;
}

static void add_samples(SchedulerMonitor *sched, const SchedulerSpec *spec)
{
    for (const char *const *path = spec ? spec->sample : NULL; path && *path; path++)
        samples_add(sched, *path);
}

static gboolean is_own_step(const Step *step)
{
    return step->kind == STEP_SCHEDULER_DETACH || step->kind == STEP_SCHEDULER_ATTACH ||
           step->kind == STEP_SCHEDULER_RESTART || step->kind == STEP_SCHEDULER_SWAP;
}

static gboolean open_step(const RunView *run, SchedulerMonitor *sched, const Step *step,
                          GError **error)
{
    if (step->kind != STEP_SCHEDULER_SWAP) {
        if (sched->sources->len > 0)
            return TRUE;
        g_autofree char *where = location_text(step->location);
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s: this step needs a scheduler; give \"scheduler\" or --scheduler",
                           where);
    }
    if (g_hash_table_contains(sched->by_spec, step->scheduler))
        return TRUE;
    SchedulerSource *source =
        scheduler_source_from_spec(step->scheduler, run->scenario->folder, error);
    g_hash_table_insert(sched->by_spec, (void *)step->scheduler, source);
    add_samples(sched, step->scheduler);
    return keep_source(sched, source) != NULL;
}

static gboolean check_kernel(const RunView *run, GError **error)
{
    g_autofree char *why_not = NULL;
    if (!run->kernel || kernel_has_feature(run->kernel, "sched_ext", &why_not))
        return TRUE;
    return reason_fail(error, REASON_REQUIREMENT_UNMET, "sched_ext",
                       "a scheduler needs sched_ext: %s", why_not);
}

static gboolean sched_open(const RunView *run, void **state, GError **error)
{
    const Scenario *scenario = run->scenario;
    g_autoptr(SchedulerMonitor) sched = g_new0(SchedulerMonitor, 1);
    sched->sources = g_ptr_array_new_with_free_func((GDestroyNotify)scheduler_source_free);
    sched->by_spec = g_hash_table_new(NULL, NULL);
    sched->attacher = attacher_new(run);
    sched->samples = g_array_new(FALSE, FALSE, sizeof(SampledGlobal));
    g_array_set_clear_func(sched->samples, sample_clear);

    const RunOptions *options = run->options;
    const char *const *arguments = (const char *const *)options->scheduler_args;
    if (arguments && *arguments && !options->scheduler)
        return runner_fail(error, RUNNER_ERROR_USAGE, "--scheduler-arg needs --scheduler");
    if (options->scheduler || scenario->scheduler) {
        add_samples(sched, scenario->scheduler);
        sched->current = keep_source(
            sched, options->scheduler
                       ? scheduler_source_new(options->scheduler, arguments, NULL, error)
                       : scheduler_source_from_spec(scenario->scheduler, scenario->folder, error));
        if (!sched->current)
            return FALSE;
    }
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        if (is_own_step(step) && !open_step(run, sched, step, error))
            return FALSE;
    }

    gboolean needed = sched->sources->len > 0;
    for (guint i = 0; needed && i < scenario->expect->len; i++) {
        const Expectation *expectation = &g_array_index(scenario->expect, Expectation, i);
        if (expectation->kind == EXPECT_METRIC &&
            g_str_has_prefix(expectation->name, SAMPLES_PREFIX))
            samples_add(sched, expectation->name + strlen(SAMPLES_PREFIX));
    }
    gboolean judges_verifier = verifier_is_expected(scenario);
    if (needed || judges_verifier || run->options->interactive)
        verifier_declare(run);
    if (judges_verifier && !needed && run->kernel)
        return reason_fail(error, REASON_REQUIREMENT_UNMET, "scheduler",
                           "the verifier's figures are a scheduler's; give one with --scheduler");
    /* Someone at the prompt may bring a scheduler later. */
    if (needed || run->options->interactive)
        *state = g_steal_pointer(&sched);
    return !needed || check_kernel(run, error);
}

static gboolean sched_prepare(const RunView *run, void *state, GError **error)
{
    SchedulerMonitor *sched = state;
    /* All of them now, so that a swap does not wait for its files. */
    for (guint i = 0; i < sched->sources->len; i++) {
        g_auto(GStrv) command =
            scheduler_source_send(sched->sources->pdata[i], run->payload, error);
        if (!command)
            return FALSE;
    }
    return TRUE;
}

/* What a run measures once its scheduler has gone is the kernel's own, so the run ends there. */
static gboolean confirm(const RunView *run, SchedulerMonitor *sched, gboolean last)
{
    g_autoptr(GError) error = NULL;
    Presence presence = attacher_look(sched->attacher, last, &error);
    sched->wanted &= presence != SCHEDULER_FAILED || !run->options->interactive;
    if (presence == SCHEDULER_FAILED && (last || run->options->interactive))
        run_add_reason(run, reason_from_error(error, "scheduler"));
    else if (presence == SCHEDULER_FAILED)
        run_abort(run, error);
    return presence == SCHEDULER_ATTACHED;
}

static TrapAction sched_trapped(const RunView *run, void *state)
{
    Attacher *attacher = ((SchedulerMonitor *)state)->attacher;
    TrapAction action =
        error_trap_attend(&attacher->trap, run, attacher->scx, attacher->attached != NULL);
    /* No sample is taken before the baseline. */
    if (action == TRAP_SAMPLE && run->ledger->freeze == 0)
        confirm(run, state, FALSE);
    return action;
}

static gboolean count_return(SchedulerMonitor *sched, Attachment *attachment, GError **error)
{
    return ++sched->interruptions < MAX_RESTARTS_IN_A_ROW ||
           attachment_fail(attachment, REASON_SCHEDULER_LOST,
                           "keeps restarting, and never stays from one freeze to the next", error);
}

/* An interval counts only if one scheduler was attached all through it. @attachment is the one that
 * this freeze found, or NULL. */
static void account_for_interval(const RunView *run, SchedulerMonitor *sched,
                                 Attachment *attachment)
{
    gboolean whole = attachment && attachment->attach_count == sched->seen_count;
    sched->seen_count = attachment ? attachment->attach_count : 0;
    if (whole || !sched->wanted || run->ledger->freeze == 1) {
        sched->interruptions = 0;
        return;
    }
    ledger_leave_out(run->ledger);
    g_autoptr(GError) error = NULL;
    if (attachment && attachment->restarts && !count_return(sched, attachment, &error))
        run_abort(run, error);
}

/* Draws no conclusion, since the run would then act on it sooner than with fewer freezes. */
static void glance(const RunView *run, SchedulerMonitor *sched)
{
    Attachment *attachment = attacher_glance(sched->attacher);
    gboolean whole = attachment && attachment->attach_count == sched->seen_count;
    if (!whole && sched->wanted)
        ledger_leave_out(run->ledger);
    sched->confirmed += attachment != NULL;
    samples_read(sched, attachment);
}

static void sched_read(const RunView *run, void *state)
{
    SchedulerMonitor *sched = state;
    if (run->ledger->steering.only_looks) {
        glance(run, sched);
        return;
    }
    gboolean attached = confirm(run, sched, FALSE);
    sched->confirmed += attached;
    account_for_interval(run, sched, attached ? sched->attacher->attached : NULL);
    samples_read(sched, attached ? sched->attacher->attached : NULL);
}

static void sched_write_sample(G_GNUC_UNUSED const RunView *run, void *state, JsonOut *out)
{
    const Attacher *attacher = ((SchedulerMonitor *)state)->attacher;
    json_out_string(out, "scheduler",
                    attacher->attached && !attacher->missing ? attacher->attached->name : NULL);
}

/* A program restarts itself when the kernel asks for that. An object has only us to do it. */
static gboolean sched_act(const RunView *run, void *state, GError **error)
{
    SchedulerMonitor *sched = state;
    Attacher *attacher = sched->attacher;
    Attachment *gone = attacher->missing ? attacher->attached : NULL;
    if (!gone || !gone->source->is_object || !attachment_may_restart(gone))
        return TRUE;
    run_warn(run, "the scheduler %s was loaded again, as the kernel asked", gone->name);
    attacher->attached = NULL;
    gone->restarts++;
    return count_return(sched, gone, error) &&
           attacher_attach(attacher, gone->source, run->payload, error);
}

static gboolean sched_step(const RunView *run, void *state, const Step *step, GError **error)
{
    SchedulerMonitor *sched = state;
    if (!is_own_step(step) || (step->kind == STEP_SCHEDULER_ATTACH && sched->attacher->attached))
        return TRUE;
    sched->wanted = step->kind != STEP_SCHEDULER_DETACH;
    if (step->kind == STEP_SCHEDULER_DETACH)
        return attacher_detach(sched->attacher, TRUE, error);
    if (step->kind == STEP_SCHEDULER_SWAP)
        sched->current = g_hash_table_lookup(sched->by_spec, step->scheduler);
    return attacher_attach(sched->attacher, sched->current, run->payload, error);
}

static void sched_judge(const RunView *run, void *state)
{
    SchedulerMonitor *sched = state;
    verifier_record(sched->attacher);
    if (confirm(run, sched, TRUE) && !sched->events && !sched->no_events)
        sched->events = scx_read_events(sched->attacher->scx, &sched->no_events);
}

/* Much of a detach is waiting for RCU, and nothing is being measured any more. */
static gboolean expedite_rcu(Agent *agent, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    agent_batch_write(batch, "/sys/kernel/rcu_expedited", "1");
    agent_batch_allow_refusal(batch);
    return agent_batch_run(agent, batch, NULL, error);
}

/* A task needs a CPU to die, and the scheduler may not give it one. */
static gboolean sched_before_stop(const RunView *run, void *state, GError **error)
{
    SchedulerMonitor *sched = state;
    return sched->unused ||
           (expedite_rcu(run->agent, error) && attacher_detach(sched->attacher, FALSE, error));
}

static gboolean sched_stop(G_GNUC_UNUSED const RunView *run, void *state, GError **error)
{
    SchedulerMonitor *sched = state;
    return sched->unused || attacher_detach(sched->attacher, TRUE, error);
}

const char *sched_current_path(const RunView *run)
{
    const SchedulerMonitor *sched = run_monitor_state(run, sched_monitor.name);
    return sched && sched->current ? sched->current->path : NULL;
}

gboolean sched_reload(const RunView *run, const char *path, GError **error)
{
    SchedulerMonitor *sched = run_monitor_state(run, sched_monitor.name);
    const SchedulerSource *old = sched ? sched->current : NULL;
    if (!sched || (!old && !path))
        return runner_fail(error, RUNNER_ERROR_USAGE, "this run has no scheduler to reload");
    if (!check_kernel(run, error))
        return FALSE;

    SchedulerSource *source =
        path ? scheduler_source_new(path, NULL, NULL, error)
             : scheduler_source_new(old->path, (const char *const *)old->arguments, old->folder,
                                    error);
    if (!source)
        return FALSE;
    if (!path)
        source->env = g_strdupv(old->env);
    sched->current = keep_source(sched, source);

    /* The run's own payload would not send a file a second time. */
    g_autoptr(Payload) payload = payload_new(run->agent, run->layout);
    sched->wanted = TRUE;
    sched->wanted = attacher_attach(sched->attacher, source, payload, error);
    return sched->wanted;
}

const Monitor sched_monitor = {
    .name = "sched",
    .open = sched_open,
    .head_start = &sched_head_start,
    .prepare = sched_prepare,
    .trapped = sched_trapped,
    .read = sched_read,
    .fold = sched_fold,
    .write_sample = sched_write_sample,
    .act = sched_act,
    .step = sched_step,
    .judge = sched_judge,
    .before_stop = sched_before_stop,
    .stop = sched_stop,
    .write_result = sched_write_result,
    .print = sched_print,
    .close = sched_close,
};
