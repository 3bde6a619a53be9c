/* Attaches a trace policy before the work starts, and takes its results at each freeze. */
#include "runner/monitors/trace/trace.h"
#include "host/base/files.h"
#include "host/trace/scheduler_functions.h"
#include "runner/monitors/trace/results/events.h"
#include "runner/scenario/expectation.h"

#include <fnmatch.h>
#include <string.h>

#define MONITOR_NAME "trace"
#define EVENTS_FILE "events.jsonl"
#define ERRNO_MAX 4095

/* The estimate of the clocks' offset jitters. Following only real drift keeps events in order. */
#define CLOCK_TOLERANCE_NS 200000

static void trace_free(void *state)
{
    Trace *trace = state;
    g_clear_pointer(&trace->events_out, json_out_free);
    g_clear_pointer(&trace->events_file, fclose);
    g_clear_pointer(&trace->tally, tally_free);
    g_clear_pointer(&trace->collector, collector_free);
    g_clear_pointer(&trace->plan, plan_free);
    g_clear_error(&trace->read_error);
    trace_loader_clear(&trace->loader);
    g_clear_pointer(&trace->scx, scx_view_free);
    g_clear_pointer(&trace->option_policy, policy_free);
    g_free(trace);
}

/* Which functions a glob stands for is known only after boot, so the expectations are believed. */
static void declare_expected(const RunView *run, const PolicyHook *hook)
{
    for (guint i = 0; i < run->scenario->expect->len; i++) {
        const Expectation *expectation = &g_array_index(run->scenario->expect, Expectation, i);
        if (expectation->kind != EXPECT_METRIC ||
            !g_pattern_match_simple("trace.*.*", expectation->name))
            continue;
        const char *start = expectation->name + strlen("trace.");
        g_autofree char *function = g_strndup(start, strrchr(start, '.') - start);
        if (fnmatch(hook->place.name, function, 0) == 0 &&
            (!hook->regex || g_regex_match_simple(hook->regex, function, G_REGEX_RAW, 0)))
            tally_declare(run->ledger, function, hook_is_paired(hook));
    }
}

static gboolean trace_open(const RunView *run, void **state, GError **error)
{
    const char *option = run->options->trace;
    if (!option && run->scenario->trace_error) {
        g_propagate_error(error, g_error_copy(run->scenario->trace_error));
        return FALSE;
    }
    Policy *option_policy = option ? policy_load(option, NULL, error) : NULL;
    const Policy *policy = option ? option_policy : run->scenario->trace;
    if (!policy)
        return !option;
    Trace *trace = *state = g_new0(Trace, 1);
    trace->policy = policy;
    trace->option_policy = option_policy;
    for (guint i = 0; i < policy->hooks->len; i++) {
        const PolicyHook *hook = policy->hooks->pdata[i];
        if (hook->name || !hook_is_glob(hook))
            tally_declare(run->ledger, hook->name ? hook->name : hook->place.name,
                          hook_is_paired(hook));
        else
            declare_expected(run, hook);
    }
    trace->lost_metric = ledger_declare(run->ledger, "trace.lost", METRIC_COUNT, "", BETTER_LOWER);
    return TRUE;
}

/* The kernel may refuse some of a glob's functions, but not one that the policy names. */
static gboolean check_refusals(const Plan *plan, GError **error)
{
    const PlanFunction *refused = NULL;
    gboolean any_attached = FALSE;
    for (guint i = 0; i < plan->functions->len; i++) {
        const PlanFunction *function = &g_array_index(plan->functions, PlanFunction, i);
        any_attached |= !function->absent;
        if (function->was_refused && function->absent && !(refused && refused->is_named))
            refused = function;
    }
    if (refused && (refused->is_named || !any_attached))
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s", refused->absent);
    return TRUE;
}

const Policy *trace_policy(const RunView *run)
{
    const Trace *trace = run_monitor_state(run, MONITOR_NAME);
    return trace ? trace->policy : NULL;
}

/* How many schedulers the frozen guest has had. */
static guint64 count_schedulers(const Trace *trace)
{
    g_auto(ScxStatus) status = {0};
    return trace->scx && scx_read_status(trace->scx, &status, NULL) ? status.attach_count
                                                                    : trace->attach_count;
}

static gboolean compile(const RunView *run, Trace *trace, GError **error)
{
    gboolean names_scheduler = FALSE;
    for (guint i = 0; i < trace->policy->hooks->len; i++)
        names_scheduler |= ((const PolicyHook *)trace->policy->hooks->pdata[i])->in_scheduler;
    g_autoptr(BpfView) view = NULL;
    g_autoptr(GArray) functions = NULL;
    if (names_scheduler) {
        if (!run_freeze(run, error))
            return FALSE;
        view = bpf_view_new(run->target, NULL);
        functions = view ? scheduler_functions_read(view, NULL) : NULL;
        trace->scx = functions ? scx_view_new(run->target, NULL) : NULL;
        trace->attach_count = count_schedulers(trace);
        if (!run_resume(run, error))
            return FALSE;
    }
    PlanGuest guest = {.target = run->target,
                       .agent = run->agent,
                       .root = run->scenario->root,
                       .cgroup_count = run->scenario->cgroups->len,
                       .scheduler = functions};
    trace->plan = plan_compile(trace->policy, &guest, error);
    return trace->plan != NULL;
}

/* Takes the sites that the kernel refuses off the plan. */
static gboolean attach(const RunView *run, Plan *plan, TraceLoader *loader, GError **error)
{
    g_autoptr(GBytes) encoded = plan_encode(plan);
    if (!trace_loader_start(loader, run, "trace", encoded, error) ||
        !trace_loader_wait(loader, run, plan->header.counts[TRACE_TABLE_SITES], error) ||
        !trace_loader_check(loader, error))
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(loader->out->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1); /* "refused SITE ERRNO" */
        if (g_strv_length(words) != 3 || !g_str_equal(words[0], "refused"))
            continue;
        guint64 cause = g_ascii_strtoull(words[2], NULL, 10);
        plan_drop_site(plan, g_ascii_strtoull(words[1], NULL, 10),
                       g_strerror((int)MIN(cause, ERRNO_MAX)));
    }
    return TRUE;
}

static gboolean trace_prepare(const RunView *run, void *state, GError **error)
{
    Trace *trace = state;
    ui_progress(run->ui, "Attaching the trace");
    if (!compile(run, trace, error))
        return FALSE;
    if (plan_has_kprobes(trace->plan) && !trace->plan->header.multi &&
        !trace->policy->single_kprobes)
        ui_note(run->ui, "The kernel has no kprobe.multi (CONFIG_FPROBE), so the trace attaches "
                         "single kprobes, which takes longer");
    if (!attach(run, trace->plan, &trace->loader, error) || !check_refusals(trace->plan, error) ||
        !run_freeze(run, error))
        return FALSE;
    trace->collector = collector_new(run->target, trace->plan, error);
    if (!run_resume(run, trace->collector ? error : NULL) || !trace->collector)
        return FALSE;
    trace->events_file = inventory_create(run->inventory, EVENTS_FILE, error);
    if (!trace->events_file)
        return FALSE;
    trace->events_out = json_out_new(trace->events_file, 0);
    trace->tally = tally_new(trace->plan, run->ledger);
    return TRUE;
}

static void trace_read(G_GNUC_UNUSED const RunView *run, void *state)
{
    Trace *trace = state;
    g_clear_error(&trace->read_error);
    trace->was_replaced |= count_schedulers(trace) != trace->attach_count;
    if (trace->tally && !collector_read(trace->collector, &trace->read_error))
        g_prefix_error(&trace->read_error, "cannot read the trace: ");
}

static void write_events(const RunView *run, Trace *trace)
{
    const GByteArray *events = trace->collector->events;
    gint64 offset_ns = trace->collector->state.clock_offset_ns;
    guint64 drift_ns = (guint64)offset_ns - trace->clock_offset_ns + CLOCK_TOLERANCE_NS;
    if (!trace->events || drift_ns > 2 * CLOCK_TOLERANCE_NS)
        trace->clock_offset_ns = offset_ns;
    /* The run's time 0, on the clock of the events. */
    gint64 zero_ns = (gint64)(run->freeze->baseline_ns - trace->clock_offset_ns);
    for (guint at = 0; at < events->len; at += trace_slot_bytes(&trace->plan->header.config)) {
        if (trace->events == trace->policy->max_events)
            trace->losses[LOSS_MAX_EVENTS]++;
        else if (event_write(trace->events_out, trace->plan, trace->tally, events->data + at,
                             zero_ns))
            trace->events++;
        else
            trace->losses[LOSS_DAMAGED]++;
    }
    if (fflush(trace->events_file) != 0 || ferror(trace->events_file)) {
        g_autoptr(GError) error = NULL;
        files_fail(&error, "write", EVENTS_FILE);
        run_abort(run, error);
    }
}

static void count_losses(Trace *trace)
{
    const Collector *collector = trace->collector;
    trace->losses[LOSS_BUFFER_FULL] = collector->overrun;
    trace->losses[LOSS_NESTED] = misses_total(collector->misses, MISS_CALL);
    /* Our programs notice some of the same returns, at a later call. */
    trace->losses[LOSS_NO_RETURN] =
        MAX(collector->state.no_return, misses_total(collector->misses, MISS_RETURN));
    trace->losses[LOSS_CALLS_FULL] = collector->state.calls_full;
    trace->losses[LOSS_ROWS_FULL] = collector->state.rows_full;
    trace->losses[LOSS_UNREADABLE] = collector->state.unreadable;
    if (!trace->has_baseline)
        memcpy(trace->losses_before, trace->losses, sizeof trace->losses);
    trace->has_baseline = TRUE;
}

static void trace_fold(const RunView *run, void *state)
{
    Trace *trace = state;
    if (!trace->tally)
        return;
    /* Without the loader its maps are freed, and their memory soon holds something else. */
    if (trace->loader.ended && !trace->read_error)
        reason_fail(&trace->read_error, REASON_TRACE_FAILED, "loader",
                    "the trace's loader ended with status %d, which detached the trace",
                    trace->loader.status);
    if (trace->read_error) {
        tally_put_absent(trace->tally, trace->read_error->message);
        ledger_put_absent(run->ledger->machine, trace->lost_metric, trace->read_error->message);
        if (!run->status->cut_short)
            run_abort(run, trace->read_error);
        return;
    }
    for (guint i = 0; i < trace->plan->functions->len; i++)
        for (MissKind kind = 0; kind < MISS_KINDS; kind++)
            if (misses_may_include(trace->collector->misses, kind, i))
                tally_note_miss(trace->tally, i, kind);
    if (trace->was_replaced)
        tally_note_new_scheduler(trace->tally);
    tally_fold(trace->tally, trace->collector->rows);
    write_events(run, trace);
    count_losses(trace);
    ledger_put(run->ledger, run->ledger->machine, trace->lost_metric, (double)trace_lost(trace));
}

static void trace_judge(const RunView *run, void *state)
{
    Trace *trace = state;
    if (trace->tally && trace->plan->header.config.uses_pairs && !run->status->cut_short) {
        g_autoptr(GError) error = NULL;
        guint64 now_ns = run->freeze->clock_ns - trace->collector->state.clock_offset_ns;
        g_autoptr(GArray) calls = open_calls_read(run->target, trace->plan, now_ns, &error);
        if (calls)
            tally_add_open_calls(trace->tally, calls);
        else
            run_give_reason(run, REASON_TRACE_FAILED, "open-calls",
                            "cannot read the trace's open calls: %s", error->message);
    }
    guint64 undecided = trace->tally ? tally_conclude(trace->tally) : 0;
    trace->losses[LOSS_UNREADABLE] += undecided;
    if (undecided)
        ledger_put_absent(run->ledger->machine, trace->lost_metric,
                          "calls that a filter could not read were still in progress at the end");
    trace_warn(run, trace);
}

const Monitor trace_monitor = {
    .name = MONITOR_NAME,
    .open = trace_open,
    .prepare = trace_prepare,
    .read = trace_read,
    .fold = trace_fold,
    .judge = trace_judge,
    .write_result = trace_write_result,
    .print = trace_print,
    .close = trace_free,
};
