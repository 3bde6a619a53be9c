#include "runner/run/guest/tests.h"

#include "runner/base/text.h"
#include "runner/run/private.h"

#define REASONS_GIVEN 10
#define DIAGNOSTIC_LINES 3

static const char *last_lines(const char *text)
{
    const char *start = text + strlen(text);

    for (guint lines = 0; start > text && (start[-1] != '\n' || ++lines < DIAGNOSTIC_LINES);)
        start--;
    return start;
}

static void give_reasons(const WorkInstance *instance)
{
    const RunView *view = &instance->workload->run->view;
    const TestResults *results = instance->tests;
    const Work *work = instance->work;
    guint failed = 0;

    for (guint i = 0; i < results->cases->len; i++) {
        const TestCase *test = results->cases->pdata[i];
        if (test->outcome != OUTCOME_FAIL || ++failed > REASONS_GIVEN)
            continue;
        g_autofree char *name = test_case_name(test);
        g_autofree char *subject = work->results == RESULTS_TAP
                                       ? g_strconcat(work->name, "/", name, NULL)
                                       : g_strdup(name);
        g_autofree char *directive =
            test->directive ? g_strdup_printf(" (%s)", test->directive) : g_strdup("");
        run_give_reason(view, REASON_TEST_FAILED, subject, "the test %s failed%s%s%s", subject,
                        directive, test->diagnostics ? "\n" : "",
                        test->diagnostics ? last_lines(test->diagnostics) : "");
    }
    if (failed > REASONS_GIVEN)
        run_give_reason(view, REASON_TEST_FAILED, work->name, "%u more tests of %s failed",
                        failed - REASONS_GIVEN, work->name);
    for (guint i = 0; i < results->problems->len; i++)
        run_give_reason(view, REASON_TEST_OUTPUT, work->name, "in the results of %s, %s; see %s",
                        work->name, (char *)results->problems->pdata[i], instance->stdout_name);
    for (guint i = 0; i < results->warnings->len; i++)
        run_warn(view, "in the results of %s, %s", work->name, (char *)results->warnings->pdata[i]);
}

gboolean tests_conclude(WorkInstance *instance, int status)
{
    const Run *run = instance->workload->run;
    const Work *work = instance->work;
    g_autoptr(TapReader) reader = g_steal_pointer(&instance->tap);
    TestResults *results = instance->tests = tap_reader_finish(reader, status);
    guint failures = test_results_count(results, OUTCOME_FAIL);

    for (const KnownFailure *known = work->known_failures; known->name; known++)
        test_results_expect_failure(results, known->name, known->why);
    /* Whoever ended the run early is the cause, and not the tests. */
    if (status != TAP_UNFINISHED || !(run->status.cut_short || run->options.may_end_early)) {
        give_reasons(instance);
        instance->failed |= results->problems->len || test_results_count(results, OUTCOME_FAIL);
    }
    if (work->results == RESULTS_KSELFTEST)
        return TRUE;
    /* Perl's harness exits with the number of failures. */
    return failures ? status == 1 || (status == (int)failures && status < 126)
                    : status == KSELFTEST_SKIP_STATUS;
}

void tests_conclude_all(Workload *workload)
{
    Run *run = workload->run;
    const WorkInstance *first = NULL;
    gboolean any_ran = FALSE;

    for (guint i = 0; i < workload->instances->len; i++) {
        WorkInstance *instance = workload->instances->pdata[i];
        if (instance->tap)
            tests_conclude(instance, TAP_UNFINISHED);
        if (!instance->tests)
            continue;
        const TestResults *results = instance->tests;
        first = first || results->cases->len == 0 ? first : instance;
        any_ran |= test_results_count(results, OUTCOME_SKIP) < results->cases->len;
    }
    if (!first || any_ran || run->status.verdict != VERDICT_PASS)
        return;
    const TestCase *test = first->tests->cases->pdata[0];
    const char *why = test->diagnostics ? last_lines(test->diagnostics) : test->directive;
    run_give_reason(&run->view, REASON_TESTS_SKIPPED, first->work->name,
                    "every test was skipped%s%s", why ? "\n" : "", why ? why : "");
}
