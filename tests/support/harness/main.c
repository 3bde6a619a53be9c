/* Runs the registered tests, several at a time, each under a Check runner of its own. */
#include "host/base/files.h"
#include "runner/base/process/pool.h"
#include "tests/support/harness/registry.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT_S 600
#define SLOW_TIMEOUT_S 7200

typedef enum { PASSED, FAILED, SKIPPED } Ending;

typedef struct {
    GPtrArray *tests;
    guint counts[3];
} Batch;

static const TestEntry *current;

START_TEST(run_current)
{
    current->body(current->param);
}
END_TEST

static char *run_under_check(const TestEntry *test, Ending *ending)
{
    current = test;
    TCase *tcase = tcase_create(test->name);
    tcase_set_timeout(tcase, test->slow ? SLOW_TIMEOUT_S : TIMEOUT_S);
    tcase_add_test(tcase, run_current);
    Suite *suite = suite_create("coldread");
    suite_add_tcase(suite, tcase);
    SRunner *runner = srunner_create(suite);
    srunner_run(runner, "coldread", test->name, CK_SILENT);

    TestResult *result = srunner_results(runner)[0];
    if (tr_rtype(result) == CK_PASS) {
        *ending = PASSED;
        return g_strdup("");
    }
    *ending = g_str_has_prefix(tr_msg(result), SKIP_PREFIX) ? SKIPPED : FAILED;
    if (*ending == SKIPPED)
        return g_strdup_printf("    %s\n", tr_msg(result));
    return g_strdup_printf("    %s:%d: %s\n", tr_lfile(result), tr_lno(result), tr_msg(result));
}

static int run_job(PoolJob *job, void *data)
{
    static const char *const words[] = {"PASS", "FAIL", "SKIP"};
    const TestEntry *test = ((Batch *)data)->tests->pdata[job->index];
    g_autofree char *folder = g_dir_make_tmp("coldread-test-XXXXXX", NULL);
    if (!folder || chdir(folder) != 0)
        return FAILED;

    Ending ending;
    gint64 start_us = g_get_monotonic_time();
    g_autofree char *message = run_under_check(test, &ending);
    g_autofree char *report = NULL;
    g_file_get_contents(REPORT_FILE, &report, NULL, NULL);
    printf("%s %s (%.1f s)\n%s%s", words[ending], test->name,
           (double)(g_get_monotonic_time() - start_us) / 1e6, report ? report : "", message);
    if (ending == FAILED)
        printf("    its files are in %s\n", folder);
    else
        files_remove(folder);
    return ending;
}

static gboolean count_job(G_GNUC_UNUSED guint job, const JobEnd *end, void *data)
{
    Batch *batch = data;
    gboolean orderly = WIFEXITED(end->status) && WEXITSTATUS(end->status) <= SKIPPED;
    batch->counts[orderly ? WEXITSTATUS(end->status) : FAILED]++;
    return TRUE;
}

static GPtrArray *choose(char **globs, int glob_count, gboolean slow)
{
    GPtrArray *chosen = g_ptr_array_new();
    const GPtrArray *all = test_registry();
    for (guint i = 0; i < all->len; i++) {
        TestEntry *test = all->pdata[i];
        gboolean matches = glob_count == 0;
        for (int g = 0; g < glob_count; g++)
            matches |= g_pattern_match_simple(globs[g], test->name);
        if (matches && (slow || !test->slow))
            g_ptr_array_add(chosen, test);
    }
    return chosen;
}

int main(int argc, char **argv)
{
    int jobs = (int)MIN(g_get_num_processors(), 8);
    gboolean slow = FALSE, list = FALSE;
    const GOptionEntry entries[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &jobs, "Run N tests at a time", "N"},
        {"slow", 0, 0, G_OPTION_ARG_NONE, &slow, "Include the slow tests", NULL},
        {"list", 0, 0, G_OPTION_ARG_NONE, &list, "Only name the tests", NULL},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[GLOB]...");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        fprintf(stderr, "%s\n", error->message);
        return 2;
    }

    check_set_max_msg_size(64 * 1024);
    g_autoptr(GPtrArray) tests = choose(argv + 1, argc - 1, slow);
    if (list) {
        for (guint i = 0; i < tests->len; i++)
            puts(((TestEntry *)tests->pdata[i])->name);
        return 0;
    }
    Batch batch = {tests};
    int interrupt =
        pool_run(&(Pool){tests->len, jobs, run_job, .ended = count_job, .data = &batch});
    printf("%u passed, %u failed, %u skipped\n", batch.counts[PASSED], batch.counts[FAILED],
           batch.counts[SKIPPED]);
    return interrupt ? 128 + interrupt : batch.counts[FAILED] > 0;
}
