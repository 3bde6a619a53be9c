#include "runner/monitors/verdict/verdict.h"
#include "runner/base/text.h"
#include "runner/monitors/verdict/judge.h"
#include "runner/scenario/figure.h"

/* For each expectation, of which a glob can make thousands of judgements. */
#define JUDGEMENTS_KEPT 100
#define REASONS_GIVEN 5

#define CUT_SHORT "the run did not reach its end"

typedef struct {
    GPtrArray *judges;
    Intent *intent;
    gboolean tolerated[FAULT_KIND_COUNT]; /* it is expected, or has been reported already */
    GPtrArray *judgements; /* for each judge, an array of its Judgements; empty until the end */
    gboolean judged;       /* the run reached its end, as written */
    gboolean stalled;
} ExpectationSet;

static void verdict_close(void *state)
{
    ExpectationSet *set = state;

    g_ptr_array_unref(set->judges);
    intent_free(set->intent);
    g_ptr_array_unref(set->judgements);
    g_free(set);
}

static gboolean verdict_open(const RunView *run, void **state, GError **error)
{
    static const JudgeType *const checks[] = {
        [CHECK_NO_STARVATION] = &starvation_judge,
        [CHECK_FAIRNESS] = &fairness_judge,
        [CHECK_CPUSET_ISOLATION] = &isolation_judge,
        [CHECK_NO_IDLE_CPU] = &idle_judge,
    };
    const GArray *expect = run->scenario->expect;
    ExpectationSet *set = *state = g_new0(ExpectationSet, 1);

    set->judges = g_ptr_array_new_with_free_func((GDestroyNotify)judge_free);
    set->judgements = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    set->intent = intent_new(run->scenario);
    g_assert(run_monitor_state(run, WATCH_MONITOR));
    for (guint i = 0; i < expect->len; i++) {
        const Expectation *expectation = &g_array_index(expect, Expectation, i);
        const JudgeType *type = expectation->kind == EXPECT_CHECK    ? checks[expectation->check]
                                : expectation->kind == EXPECT_METRIC ? &metric_judge
                                                                     : &fault_judge;
        Judge *judge = judge_new(type, expectation, run, error);
        if (!judge) {
            g_clear_pointer(state, verdict_close);
            return FALSE;
        }
        g_ptr_array_add(set->judges, judge);
        if (expectation->kind == EXPECT_CONSOLE)
            set->tolerated[expectation->fault] = TRUE;
    }
    return TRUE;
}

static void give_reason(const RunView *run, const Judgement *judgement, const char *subject,
                        char *text)
{
    Reason *reason = reason_new(judgement->inconclusive ? REASON_EXPECTATION_INCONCLUSIVE
                                                        : REASON_EXPECTATION_FAILED,
                                subject, text);
    reason->is_commands_own = g_str_has_prefix(judgement->expectation->name, FIGURE_PREFIX);
    reason->ignores_timing = g_regex_match_simple("^verifier\\.(.*instructions|headroom)$",
                                                  judgement->expectation->name, G_REGEX_RAW, 0);
    run_add_reason(run, reason);
}

static void give_reasons(const RunView *run, const GPtrArray *judgements)
{
    guint failed = 0, inconclusive = 0;
    const Judgement *last_failed = NULL;

    for (guint i = 0; i < judgements->len; i++) {
        const Judgement *judgement = judgements->pdata[i];
        guint *count = judgement->inconclusive ? &inconclusive : &failed;
        if (judgement->held)
            continue;
        if (++*count <= REASONS_GIVEN)
            give_reason(run, judgement, judgement->title, g_strdup(judgement->reason));
        last_failed = judgement->inconclusive ? last_failed : judgement;
    }
    if (!last_failed || failed <= REASONS_GIVEN)
        return;
    const char *name = last_failed->expectation->name;
    give_reason(
        run, last_failed, name,
        g_strdup_printf("%s fails likewise in %u more cgroups", name, failed - REASONS_GIVEN));
}

static gboolean has_held(const GPtrArray *judgements)
{
    return ((const Judgement *)judgements->pdata[0])->held;
}

static void verdict_fault(const RunView *run, void *state, const FaultReport *report)
{
    ExpectationSet *set = state;

    for (guint i = 0; i < set->judges->len; i++) {
        Judge *judge = set->judges->pdata[i];
        if (!judge->type->fault)
            continue;
        judge->type->fault(judge, report);
        /* A fault while the work is being stopped can still take the count past its max. */
        if (set->judged && has_held(set->judgements->pdata[i])) {
            g_ptr_array_unref(set->judgements->pdata[i]);
            set->judgements->pdata[i] = judge_conclude(judge, run->ledger);
            give_reasons(run, set->judgements->pdata[i]);
        }
    }
    if (!set->tolerated[report->fault])
        run_add_reason(run, fault_reason(report));
    set->tolerated[report->fault] = TRUE;
}

/* @subject is NULL for a task outside the workload, which no check looks at. It may wait for as
 * long as a check allows the whole workload to. */
static gboolean is_left_to_a_check(const RunView *run, const GPtrArray *judges,
                                   const Subject *subject, guint64 wait_us)
{
    for (guint i = 0; i < judges->len; i++) {
        const Judge *judge = judges->pdata[i];
        if (judge->type != &starvation_judge || !judge_is_in_phase(judge, run->ledger))
            continue;
        if (subject ? judge_covers(judge, subject->path)
                    : !judge->expectation->cgroup && (double)wait_us <= judge->limits.max)
            return TRUE;
    }
    return FALSE;
}

/* A stall fails a run whatever its scenario lists. This does so, and is TRUE, if the latest freeze
 * shows a task that has waited past `stall_after` with no excuse. Where one of @judges is a
 * no-starvation check on that task, its max holds instead. */
static gboolean stall_fail_run(const RunView *run, const GPtrArray *judges)
{
    const Watch *watch = watch_latest(run, NULL);
    guint64 threshold_us = watch_stall_after_us(run), worst_us = 0;
    const Task *worst = NULL;
    const Subject *worst_subject = NULL;

    for (guint i = 0; watch && i < watch->runnable->len; i++) {
        const Task *task = &g_array_index(watch->runnable, Task, i);
        if (task->wait_ns / 1000 <= threshold_us)
            continue;
        guint64 wait_us = watch_unexcused_us(run, task);
        wait_us -= MIN(wait_us, watch_behind_own_work_us(run, task));
        const Subject *subject = ledger_find_addr(run->ledger, task->cgroup);
        gboolean is_worse = !subject == !worst_subject ? wait_us > worst_us : subject != NULL;
        if (wait_us > threshold_us && is_worse &&
            !is_left_to_a_check(run, judges, subject, wait_us)) {
            worst = task;
            worst_subject = subject;
            worst_us = wait_us;
        }
    }
    if (!worst)
        return FALSE;
    g_autofree char *wait = text_duration((double)worst_us);
    g_autofree char *threshold = text_duration((double)threshold_us);
    g_autofree char *outsider = reason_subject_of_line(worst->name);
    run_give_reason(run, REASON_STALL, worst_subject ? worst_subject->path : outsider,
                    "task %d (%s) %s%s stalled: it has waited %s for a CPU, and stall_after is %s",
                    worst->pid, worst->name, worst_subject ? "in " : "outside the workload",
                    worst_subject ? worst_subject->path : "", wait, threshold);
    return TRUE;
}

static void verdict_read(const RunView *run, void *state)
{
    ExpectationSet *set = state;
    const Watch *watch = watch_latest(run, NULL);

    intent_advance(set->intent, run->freeze->steps_done, ledger_scenario_us(run->ledger));
    for (guint i = 0; i < set->judges->len; i++) {
        if (judge_read(set->judges->pdata[i], run, set->intent, watch)) {
            g_autoptr(GPtrArray) judgements = judge_conclude(set->judges->pdata[i], run->ledger);
            give_reasons(run, judgements);
        }
    }
    /* `exec` must judge alike with and without the options that make it look for stalls. */
    if (!set->stalled && !run->options->one_command)
        set->stalled = stall_fail_run(run, set->judges);
}

static void verdict_fold(const RunView *run, void *state)
{
    ExpectationSet *set = state;
    const char *why = NULL;
    const Watch *watch = watch_latest(run, &why);

    for (guint i = 0; i < set->judges->len; i++)
        judge_fold(set->judges->pdata[i], run, set->intent, watch, why);
}

/* Part of a run proves nothing either way, and must not turn `broken` into `fail`. Nor does a run
 * whose steps came too late. @why_not says which of those it is, or is NULL. */
static GPtrArray *conclude_one(const RunView *run, const Judge *judge, const char *why_not)
{
    GPtrArray *judgements = judge_conclude(judge, run->ledger);

    for (guint j = 0; why_not && !judge->failed_early && j < judgements->len; j++) {
        Judgement *judgement = judgements->pdata[j];
        g_free(judgement->reason);
        judgement->reason = g_strdup_printf("%s was not judged: %s", judgement->title, why_not);
        judgement->held = FALSE;
    }
    if (!why_not && !judge->failed_early)
        give_reasons(run, judgements);
    g_ptr_array_set_size(judgements, (int)MIN(judgements->len, JUDGEMENTS_KEPT));
    return judgements;
}

static void conclude(const RunView *run, ExpectationSet *set, const char *why_not)
{
    for (guint i = 0; i < set->judges->len; i++) {
        const Judge *judge = set->judges->pdata[i];
        const char *why = !why_not && judge->waits_for_stop ? CUT_SHORT : why_not;
        g_ptr_array_add(set->judgements, conclude_one(run, judge, why));
    }
    set->judged = !why_not;
}

static void verdict_judge(const RunView *run, void *state)
{
    conclude(run, state,
             run->status->cut_short    ? CUT_SHORT
             : run->status->late_steps ? "a step came too late"
                                       : NULL);
}

static gboolean verdict_stop(const RunView *run, void *state, G_GNUC_UNUSED GError **error)
{
    ExpectationSet *set = state;

    for (guint i = 0; set->judged && i < set->judges->len; i++) {
        const Judge *judge = set->judges->pdata[i];
        if (!judge->waits_for_stop)
            continue;
        g_ptr_array_unref(set->judgements->pdata[i]);
        set->judgements->pdata[i] = conclude_one(run, judge, NULL);
    }
    return TRUE;
}

static void verdict_write_result(const RunView *run, void *state, JsonOut *out)
{
    ExpectationSet *set = state;

    if (set->judgements->len < set->judges->len)
        conclude(run, set, CUT_SHORT);
    json_out_array(out, "expectations");
    for (guint i = 0; i < set->judgements->len; i++) {
        const GPtrArray *judgements = set->judgements->pdata[i];
        for (guint j = 0; j < judgements->len; j++)
            judgement_write(judgements->pdata[j], out);
    }
    json_out_end(out);
}

static void verdict_print(const RunView *run, void *state, FILE *stream)
{
    const ExpectationSet *set = state;
    guint held = 0;

    if (!set->judged || set->judges->len == 0 || run->options->one_command)
        return;
    for (guint i = 0; i < set->judgements->len; i++)
        held += has_held(set->judgements->pdata[i]);
    fprintf(stream, "  expectations held: %u of %u\n", held, set->judges->len);
}

const Monitor verdict_monitor = {
    .name = "verdict",
    .open = verdict_open,
    .fault = verdict_fault,
    .read = verdict_read,
    .fold = verdict_fold,
    .judge = verdict_judge,
    .stop = verdict_stop,
    .write_result = verdict_write_result,
    .print = verdict_print,
    .close = verdict_close,
};

const GPtrArray *verdict_judgements(const RunView *run, guint expectation)
{
    const ExpectationSet *set = run_monitor_state(run, verdict_monitor.name);
    return set->judgements->pdata[expectation];
}
