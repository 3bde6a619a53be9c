/* The part of a run that holds it to the scenario's `expect`, and fails it on a fault that the
 * kernel reports and the scenario does not expect. */
#include "runner/run/part.h"
#include "runner/verdict/judge.h"

/* For each expectation, of which a glob can make thousands of findings. */
#define FINDINGS_KEPT 100
#define REASONS_GIVEN 5

typedef struct {
    GPtrArray *judges;
    Intent *intent;
    gboolean tolerated[FAULT_KIND_COUNT]; /* it is expected, or has been reported already */
    GPtrArray *findings;                  /* NULL until the end */
    guint held, judged;
} Court;

static void verdict_close(void *state)
{
    Court *court = state;

    g_ptr_array_unref(court->judges);
    intent_free(court->intent);
    g_clear_pointer(&court->findings, g_ptr_array_unref);
    g_free(court);
}

static gboolean verdict_open(Run *run, void **state, GError **error)
{
    const GArray *expect = run->scenario->expect;
    Court *court = g_new0(Court, 1);

    court->judges = g_ptr_array_new_with_free_func((GDestroyNotify)judge_free);
    court->intent = intent_new(run->scenario);
    for (guint i = 0; i < expect->len; i++) {
        const Expectation *expectation = &g_array_index(expect, Expectation, i);
        Judge *judge = judge_new(expectation, run, error);
        if (!judge) {
            verdict_close(court);
            return FALSE;
        }
        g_ptr_array_add(court->judges, judge);
        if (expectation->kind == EXPECT_CONSOLE)
            court->tolerated[expectation->fault] = TRUE;
    }
    *state = court;
    return TRUE;
}

static void verdict_console_line(Run *run, void *state, const char *line)
{
    Court *court = state;
    FaultReport report;

    if (!fault_recognise(line, &report))
        return;
    for (guint i = 0; i < court->judges->len; i++) {
        Judge *judge = court->judges->pdata[i];
        if (judge->type->fault)
            judge->type->fault(judge, &report);
    }
    if (!court->tolerated[report.fault])
        run_fail(run, "unexpected %s on the console: %.200s", fault_kind_name(report.fault),
                 report.message);
    court->tolerated[report.fault] = TRUE;
}

static void give_reasons(Run *run, const GPtrArray *findings)
{
    guint failed = 0;

    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if (!finding->held && ++failed <= REASONS_GIVEN)
            run_fail(run, "%s", finding->reason);
    }
    if (failed > REASONS_GIVEN)
        run_fail(run, "%s fails likewise in %u more cgroups",
                 ((const Finding *)findings->pdata[0])->expectation->name, failed - REASONS_GIVEN);
}

static void verdict_read(Run *run, void *state)
{
    Court *court = state;
    const Watch *watch = watch_latest(run, NULL);

    intent_advance(court->intent, run->steps_done, run->ledger->now_us);
    for (guint i = 0; i < court->judges->len; i++) {
        if (judge_read(court->judges->pdata[i], run, court->intent, watch)) {
            g_autoptr(GPtrArray) findings = judge_conclude(court->judges->pdata[i], run->ledger);
            give_reasons(run, findings);
        }
    }
}

static void verdict_fold(Run *run, void *state)
{
    Court *court = state;
    const char *why = NULL;
    const Watch *watch = watch_latest(run, &why);

    for (guint i = 0; i < court->judges->len; i++)
        judge_fold(court->judges->pdata[i], run, court->intent, watch, why);
}

static void mark_unjudged(const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        Finding *finding = findings->pdata[i];
        g_free(finding->reason);
        finding->reason =
            g_strdup_printf("%s was not judged: the run did not reach its end", finding->title);
        finding->held = FALSE;
    }
}

/* Part of a run proves nothing either way, and must not turn `broken` into `fail`. */
static void conclude(Run *run, Court *court, gboolean complete)
{
    court->findings = findings_new();
    for (guint i = 0; i < court->judges->len; i++) {
        const Judge *judge = court->judges->pdata[i];
        GPtrArray *findings = judge_conclude(judge, run->ledger);
        if (!judge->failed_early && complete)
            give_reasons(run, findings);
        else if (!judge->failed_early)
            mark_unjudged(findings);
        court->judged += complete;
        court->held += ((const Finding *)findings->pdata[0])->held;
        g_ptr_array_set_size(findings, (int)MIN(findings->len, FINDINGS_KEPT));
        g_ptr_array_extend_and_steal(court->findings, findings);
    }
}

static void verdict_judge(Run *run, void *state)
{
    conclude(run, state, !run->cut_short);
}

static void verdict_write_result(Run *run, void *state, JsonOut *out)
{
    Court *court = state;

    if (!court->findings)
        conclude(run, court, FALSE);
    json_out_array(out, "expectations");
    for (guint i = 0; i < court->findings->len; i++)
        finding_write(court->findings->pdata[i], out);
    json_out_end(out);
}

static void verdict_print(G_GNUC_UNUSED const Run *run, void *state, FILE *stream)
{
    const Court *court = state;

    if (court->judged > 0)
        fprintf(stream, "  expectations held: %u of %u\n", court->held, court->judged);
}

const RunPart verdict_part = {
    .open = verdict_open,
    .console_line = verdict_console_line,
    .read = verdict_read,
    .fold = verdict_fold,
    .judge = verdict_judge,
    .write_result = verdict_write_result,
    .print = verdict_print,
    .close = verdict_close,
};
