/* The part of a run that holds it to the scenario's `expect`, and fails it on a stall, or on a
 * fault that the kernel reports and the scenario does not expect. */
#include "runner/monitors/verdict/judge.h"
#include "runner/monitors/verdict/stall.h"
#include "runner/run/monitor.h"

/* For each expectation, of which a glob can make thousands of judgements. */
#define FINDINGS_KEPT 100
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

static gboolean verdict_open(Run *run, void **state, GError **error)
{
    const GArray *expect = run->scenario->expect;
    ExpectationSet *set = g_new0(ExpectationSet, 1);

    set->judges = g_ptr_array_new_with_free_func((GDestroyNotify)judge_free);
    set->judgements = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    set->intent = intent_new(run->scenario);
    for (guint i = 0; i < expect->len; i++) {
        const Expectation *expectation = &g_array_index(expect, Expectation, i);
        Judge *judge = judge_new(expectation, run, error);
        if (!judge) {
            verdict_close(set);
            return FALSE;
        }
        g_ptr_array_add(set->judges, judge);
        if (expectation->kind == EXPECT_CONSOLE)
            set->tolerated[expectation->fault] = TRUE;
    }
    *state = set;
    return TRUE;
}

static void give_reasons(Run *run, const GPtrArray *judgements)
{
    guint failed = 0, inconclusive = 0;

    for (guint i = 0; i < judgements->len; i++) {
        const Judgement *judgement = judgements->pdata[i];
        if (judgement->inconclusive && ++inconclusive <= REASONS_GIVEN)
            run_mark_broken(run, "%s", judgement->reason);
        else if (!judgement->inconclusive && !judgement->held && ++failed <= REASONS_GIVEN)
            run_fail(run, "%s", judgement->reason);
    }
    if (failed > REASONS_GIVEN)
        run_fail(run, "%s fails likewise in %u more cgroups",
                 ((const Judgement *)judgements->pdata[0])->expectation->name,
                 failed - REASONS_GIVEN);
}

static gboolean has_held(const GPtrArray *judgements)
{
    return ((const Judgement *)judgements->pdata[0])->held;
}

static void verdict_fault(Run *run, void *state, const FaultReport *report)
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
    if (!set->tolerated[report->fault]) {
        g_autofree char *reason = fault_describe(report);
        run_fail(run, "%s", reason);
    }
    set->tolerated[report->fault] = TRUE;
}

static void verdict_read(Run *run, void *state)
{
    ExpectationSet *set = state;
    const Watch *watch = watch_latest(run, NULL);

    intent_advance(set->intent, run->steps_done, run->ledger->now_us);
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

static void verdict_fold(Run *run, void *state)
{
    ExpectationSet *set = state;
    const char *why = NULL;
    const Watch *watch = watch_latest(run, &why);

    for (guint i = 0; i < set->judges->len; i++)
        judge_fold(set->judges->pdata[i], run, set->intent, watch, why);
}

static void mark_unjudged(const GPtrArray *judgements, const char *why)
{
    for (guint i = 0; i < judgements->len; i++) {
        Judgement *judgement = judgements->pdata[i];
        g_free(judgement->reason);
        judgement->reason = g_strdup_printf("%s was not judged: %s", judgement->title, why);
        judgement->held = FALSE;
    }
}

/* Part of a run proves nothing either way, and must not turn `broken` into `fail`. Nor does a run
 * whose steps came too late. @why_not says which of those it is, or is NULL. */
static void conclude(Run *run, ExpectationSet *set, const char *why_not)
{
    for (guint i = 0; i < set->judges->len; i++) {
        const Judge *judge = set->judges->pdata[i];
        GPtrArray *judgements = judge_conclude(judge, run->ledger);
        if (!judge->failed_early && why_not)
            mark_unjudged(judgements, why_not);
        else if (!judge->failed_early)
            give_reasons(run, judgements);
        g_ptr_array_set_size(judgements, (int)MIN(judgements->len, FINDINGS_KEPT));
        g_ptr_array_add(set->judgements, judgements);
    }
    set->judged = !why_not;
}

static void verdict_judge(Run *run, void *state)
{
    conclude(run, state,
             run->cut_short    ? CUT_SHORT
             : run->late_steps ? "a step came too late"
                               : NULL);
}

static void verdict_write_result(Run *run, void *state, JsonOut *out)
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

static void verdict_print(const Run *run, void *state, FILE *stream)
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
    .open = verdict_open,
    .fault = verdict_fault,
    .read = verdict_read,
    .fold = verdict_fold,
    .judge = verdict_judge,
    .write_result = verdict_write_result,
    .print = verdict_print,
    .close = verdict_close,
};
