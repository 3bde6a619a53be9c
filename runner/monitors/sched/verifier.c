#include "runner/monitors/sched/verifier.h"
#include "host/bpf/verified.h"
#include "runner/base/text.h"
#include "runner/scenario/expectation.h"

#include <math.h>

#define PREFIX "verifier."
#define INSTRUCTIONS "instructions"
#define ELAPSED "elapsed"
#define HEADROOM PREFIX "headroom"

static const char *expected_name(const Scenario *scenario, guint index)
{
    const Expectation *expectation = &g_array_index(scenario->expect, Expectation, index);
    return expectation->kind == EXPECT_METRIC && g_str_has_prefix(expectation->name, PREFIX)
               ? expectation->name
               : NULL;
}

gboolean verifier_is_expected(const Scenario *scenario)
{
    for (guint i = 0; i < scenario->expect->len; i++)
        if (expected_name(scenario, i))
            return TRUE;
    return FALSE;
}

/* Most changes to a scheduler or a kernel move these figures, which must not pass for a regression
 * of a scenario that is about something else. @program is NULL for the whole scheduler. */
static Metric *declare(const RunView *run, const char *program, const char *figure)
{
    g_autofree char *name = program ? g_strconcat(PREFIX, program, ".", figure, NULL)
                                    : g_strconcat(PREFIX, figure, NULL);
    gboolean is_time = g_str_equal(figure, ELAPSED);
    gboolean counts = verifier_is_expected(run->scenario) && !program;
    return ledger_declare(run->ledger, name, METRIC_REPORTED, is_time ? "us" : "",
                          counts ? BETTER_LOWER : BETTER_NEITHER);
}

void verifier_declare(const RunView *run)
{
    declare(run, NULL, INSTRUCTIONS);
    declare(run, NULL, ELAPSED);
    ledger_declare(run->ledger, HEADROOM, METRIC_REPORTED, "", BETTER_HIGHER);
    for (guint i = 0; i < run->scenario->expect->len; i++) {
        const char *name = expected_name(run->scenario, i);
        g_auto(GStrv) words = g_strsplit(name ? name : "", ".", -1);
        if (g_strv_length(words) == 3 && g_strv_contains(WORDS(INSTRUCTIONS, ELAPSED), words[2]))
            declare(run, words[1], words[2]);
    }
}

/* NULL if it has no programs. */
static const VerifiedProgram *largest_program(const Attachment *attachment)
{
    const VerifiedProgram *largest = NULL;
    for (guint i = 0; attachment->programs && i < attachment->programs->len; i++) {
        const VerifiedProgram *program = &g_array_index(attachment->programs, VerifiedProgram, i);
        if (!largest || program->instructions > largest->instructions)
            largest = program;
    }
    return largest;
}

/* Of several schedulers, or several attachments of one, the highest figure counts. */
static void put_highest(Ledger *ledger, const Metric *metric, double value)
{
    const Summary *known = series_summary(ledger_series(ledger->machine, metric), WHOLE_RUN);
    if (!isnan(value) && (!known || value > summary_value(known, metric)))
        ledger_put_reported(ledger->machine, metric, value);
}

static void record_attachment(const Attacher *attacher, const Attachment *attachment)
{
    const RunView *run = attacher->run;
    double total_us = 0;
    for (guint i = 0; i < attachment->programs->len; i++) {
        const VerifiedProgram *program = &g_array_index(attachment->programs, VerifiedProgram, i);
        guint64 accepted_ns = witness_accepted_ns(attacher->witness, program->id);
        double us = accepted_ns > program->started_ns
                        ? round((double)(accepted_ns - program->started_ns) / 1000)
                        : NAN;
        put_highest(run->ledger, declare(run, program->name, INSTRUCTIONS), program->instructions);
        put_highest(run->ledger, declare(run, NULL, INSTRUCTIONS), program->instructions);
        put_highest(run->ledger, declare(run, program->name, ELAPSED), us);
        total_us += us;
    }
    put_highest(run->ledger, declare(run, NULL, ELAPSED), total_us);
}

static const char *why_absent(const Ledger *ledger, const Metric *metric)
{
    if (!g_str_has_suffix(metric->name, ELAPSED))
        return "the scheduler has no such program";
    g_autofree char *twin = g_strdup_printf(
        "%.*s" INSTRUCTIONS, (int)(strlen(metric->name) - strlen(ELAPSED)), metric->name);
    const Metric *count = ledger_metric(ledger, twin);
    return count && series_summary(ledger_series(ledger->machine, count), WHOLE_RUN)
               ? "the kernel did not announce the end of a program's load to perf"
               : "the scheduler has no such program";
}

void verifier_record(const Attacher *attacher)
{
    Ledger *ledger = attacher->run->ledger;
    const char *none = "no scheduler was attached";
    double most = NAN;
    for (guint i = 0; i < attacher->attachments->len; i++) {
        const Attachment *attachment = attacher->attachments->pdata[i];
        const VerifiedProgram *largest = largest_program(attachment);
        if (attachment->no_programs)
            none = attachment->no_programs->message;
        if (largest) {
            record_attachment(attacher, attachment);
            most = fmax(most, largest->instructions);
        }
    }
    put_highest(ledger, ledger_metric(ledger, HEADROOM), VERIFIER_INSTRUCTIONS_MAX - most);

    for (guint i = 0; i < ledger->metrics->len; i++) {
        const Metric *metric = ledger->metrics->pdata[i];
        if (g_str_has_prefix(metric->name, PREFIX) && !ledger_series(ledger->machine, metric))
            ledger_put_absent(ledger->machine, metric,
                              isnan(most) ? none : why_absent(ledger, metric));
    }
}

char *verifier_summary(const Attachment *attachment)
{
    const VerifiedProgram *largest = largest_program(attachment);
    return largest
               ? g_strdup_printf("the largest of %u programs is %s, with %u instructions, "
                                 "%.1f%% of the limit",
                                 attachment->programs->len, largest->name, largest->instructions,
                                 100.0 * largest->instructions / VERIFIER_INSTRUCTIONS_MAX)
               : NULL;
}
