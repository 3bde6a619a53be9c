#include "runner/run/parse/cases.h"

static const char *const outcome_names[OUTCOME_COUNT] = {
    [OUTCOME_PASS] = "pass",
    [OUTCOME_FAIL] = "fail",
    [OUTCOME_SKIP] = "skip",
    [OUTCOME_KNOWN_FAILURE] = "known-failure",
    [OUTCOME_UNEXPECTED_PASS] = "unexpected-pass",
};

static void case_free(void *data)
{
    TestCase *test = data;

    g_ptr_array_unref(test->path);
    g_free(test->directive);
    g_free(test->diagnostics);
    g_free(test);
}

TestResults *test_results_new(void)
{
    TestResults *results = g_new(TestResults, 1);

    *results = (TestResults){.cases = g_ptr_array_new_with_free_func(case_free),
                             .problems = g_ptr_array_new_with_free_func(g_free),
                             .warnings = g_ptr_array_new_with_free_func(g_free)};
    return results;
}

void test_results_free(TestResults *results)
{
    g_ptr_array_unref(results->cases);
    g_ptr_array_unref(results->problems);
    g_ptr_array_unref(results->warnings);
    g_free(results);
}

TestCase *test_results_add(TestResults *results, CaseOutcome outcome)
{
    TestCase *test = g_new(TestCase, 1);

    *test = (TestCase){
        .path = g_ptr_array_new_null_terminated(1, (GDestroyNotify)g_ref_string_release, TRUE),
        .outcome = outcome};
    g_ptr_array_add(results->cases, test);
    return test;
}

guint test_results_count(const TestResults *results, CaseOutcome outcome)
{
    guint count = 0;

    for (guint i = 0; i < results->cases->len; i++)
        count += ((const TestCase *)results->cases->pdata[i])->outcome == outcome;
    return count;
}

char *test_case_name(const TestCase *test)
{
    return g_strjoinv("/", (char **)test->path->pdata);
}

gboolean test_case_matches(const TestCase *test, const char *glob)
{
    g_autoptr(GString) name = g_string_new("");

    for (guint i = 0; i < test->path->len; i++) {
        g_string_append_printf(name, "%s%s", i ? "/" : "", (char *)test->path->pdata[i]);
        if (g_pattern_match_simple(glob, name->str))
            return TRUE;
    }
    return FALSE;
}

void test_results_expect_failure(TestResults *results, const char *glob, const char *why)
{
    g_autoptr(GPtrArray) matched = g_ptr_array_new();
    gboolean has_failure = FALSE;

    for (guint i = 0; i < results->cases->len; i++) {
        TestCase *test = results->cases->pdata[i];
        if (!test_case_matches(test, glob))
            continue;
        g_ptr_array_add(matched, test);
        has_failure |= test->outcome == OUTCOME_FAIL || test->outcome == OUTCOME_KNOWN_FAILURE;
    }
    for (guint i = 0; i < matched->len; i++) {
        TestCase *test = matched->pdata[i];
        if (test->outcome != (has_failure ? OUTCOME_FAIL : OUTCOME_PASS))
            continue;
        test->outcome = has_failure ? OUTCOME_KNOWN_FAILURE : OUTCOME_UNEXPECTED_PASS;
        if (why) {
            g_free(test->directive);
            test->directive = g_strdup(why);
        }
    }
    /* A test that skips itself whole never names its subtests. */
    if (matched->len == 0 && test_results_count(results, OUTCOME_SKIP) < results->cases->len)
        g_ptr_array_add(results->warnings,
                        g_strdup_printf("the known failure \"%s\" matches no test", glob));
}

void test_results_write(const TestResults *results, JsonOut *out)
{
    json_out_object(out, "tests");
    json_out_object(out, "counts");
    for (CaseOutcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        json_out_uint(out, outcome_names[outcome], test_results_count(results, outcome));
    json_out_end(out);
    json_out_string_array(out, "problems", results->problems);
    json_out_array(out, "cases");
    for (guint i = 0; i < results->cases->len; i++) {
        const TestCase *test = results->cases->pdata[i];
        g_autofree char *name = test_case_name(test);
        json_out_object(out, NULL);
        json_out_string(out, "name", name);
        json_out_string_array(out, "path", test->path);
        json_out_string(out, "outcome", outcome_names[test->outcome]);
        json_out_string(out, "directive", test->directive);
        json_out_string(out, "diagnostics", test->diagnostics);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_end(out);
}
