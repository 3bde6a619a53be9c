/* A finding's decisions, with trials whose outcomes are made up. */
#include "runner/hunt/finding/finding.h"
#include "host/base/files.h"
#include "runner/base/inventory/inventory.h"
#include "runner/hunt/trial/private.h"
#include "tests/support/test.h"

#include <math.h>

#define SCENARIO "cgroups: {a: {work: [{kind: fork}, {kind: timer}]}, b: {work: [{kind: spin}]}}"

typedef struct {
    gboolean ignores_timing, has_figure;
    guint fails_every;      /* run with a `fork` in it; 0 for none after the first */
    gboolean control_fails; /* always */
    guint seed;             /* with which it fails all the same, or 0 */
    Verdict otherwise;
} Bug;

static TrialOutcome *outcome_of(const Bug *bug, gboolean fails, const char *text)
{
    TrialOutcome *outcome = test_keep(trial_outcome_new());
    outcome->verdict = fails ? VERDICT_FAIL : bug->otherwise;
    outcome->folder = g_strdup("run");
    files_remove("run");
    g_autoptr(Inventory) inventory = inventory_open("run", INVENTORY_RUN, NULL);
    ck_assert(inventory_write(inventory, RESULT_FILE, text, -1, NULL));
    Failure failure = {.name = test_format("bug"),
                       .code = test_format("stall"),
                       .text = test_format("it \x1b stalled\nbadly"),
                       .ignores_timing = bug->ignores_timing,
                       .figure = bug->has_figure ? 2 : NAN,
                       .bound = 1};
    if (fails)
        g_ptr_array_add(outcome->failures, failure_copy(&failure));
    return outcome;
}

static Finding *pursue(Bug bug)
{
    g_autoptr(GError) error = NULL;
    Kernel kernel = {.spec = test_format("host")};
    RunOptions options = {.scheduler = test_format("fifo")};
    TrialSite site = {.kernel = &kernel, .options = &options, .dir = "out"};
    g_autoptr(Store) store = store_open("out", 0, &error);
    g_autoptr(Draft) scenario = draft_new(SCENARIO);
    Finding *finding =
        test_keep(finding_new(&(FindingSource){.site = &site,
                                               .store = store,
                                               .scenario = scenario,
                                               .outcome = outcome_of(&bug, TRUE, "first"),
                                               .is_made_up = TRUE},
                              &error));
    assert_no_error(error);
    TrialOrder order;
    guint runs = 0;
    for (FindingTrial *trial; (trial = finding_next_trial(finding, &order));) {
        gboolean fails = order.is_control              ? bug.control_fails
                         : !strstr(order.text, "fork") ? FALSE
                         : order.seed                  ? order.seed == bug.seed
                                      : bug.fails_every && ++runs % bug.fails_every == 0;
        ck_assert(finding_report(finding, trial, outcome_of(&bug, fails, order.text), 1, NULL));
        ck_assert_uint_lt(finding->trials, 200);
    }
    ck_assert(!finding_is_open(finding));
    return finding;
}

#define MINIMAL "cgroups:\n  a: {work: [{kind: fork}]}\n"

TEST(a_steady_failure_gets_its_minimal_scenario_and_that_scenarios_results)
{
    ck_assert(finding_counts(pursue((Bug){.fails_every = 1, .otherwise = VERDICT_PASS})));
    ck_assert_str_eq(test_read("out/bug/minimal.yaml"),
                     "# it \\x1b stalled\n"
                     "# It failed 5 of 5 runs. The kernel's own scheduler passes it.\n"
                     "# coldread run out/bug/minimal.yaml -k host --scheduler=fifo\n" MINIMAL);
    ck_assert_str_eq(test_read("out/bug/result.json"), MINIMAL);
    assert_contains(test_read("out/bug/original.yaml"), "timer");
    ck_assert(!g_file_test("out/runs/unconfirmed-bug", G_FILE_TEST_EXISTS));
}

TEST(a_flaky_failure_is_shrunk_with_repeats)
{
    const Finding *finding = pursue((Bug){.fails_every = 3, .otherwise = VERDICT_PASS});
    assert_contains(test_read("out/bug/minimal.yaml"), "fifo\n" MINIMAL);
    assert_between(finding->rate.failures, 1, 2);
}

TEST_EACH(a_seed_confirms_a_rare_failure_and_repeats_a_flaky_one, "0", "3")
{
    ck_assert(finding_counts(
        pursue((Bug){.fails_every = *param - '0', .seed = 3, .otherwise = VERDICT_PASS})));
    assert_contains(test_read("out/bug/minimal.yaml"), "With --seed 3, it always fails.");
    assert_contains(test_read("out/bug/minimal.yaml"), " --seed=3\n" MINIMAL);
    ck_assert_str_eq(test_read("out/bug/result.json"), MINIMAL);
}

TEST_EACH(a_failure_that_does_not_come_back_is_no_finding, "pass", "broken")
{
    Bug bug = {0};
    ck_assert(verdict_parse(param, &bug.otherwise));
    ck_assert(!finding_counts(pursue(bug)));
    ck_assert(!g_file_test("out/bug", G_FILE_TEST_EXISTS));
    ck_assert_str_eq(test_read("out/runs/unconfirmed-bug/result.json"), "first");
}

TEST(a_crash_is_a_finding_even_if_it_does_not_come_back)
{
    ck_assert(finding_counts(pursue((Bug){.ignores_timing = TRUE, .otherwise = VERDICT_PASS})));
    assert_contains(test_read("out/bug/minimal.yaml"), "It failed 1 of 12 runs.");
    ck_assert_str_eq(test_read("out/bug/result.json"), "first");
}

TEST(a_bound_that_the_kernels_own_scheduler_misses_too_is_no_finding)
{
    Bug bug = {
        .has_figure = TRUE, .fails_every = 1, .control_fails = TRUE, .otherwise = VERDICT_PASS};
    ck_assert(!finding_counts(pursue(bug)));
    bug.control_fails = FALSE;
    ck_assert(finding_counts(pursue(bug)));
}

TEST(the_store_leaves_out_large_files_past_its_limit_and_spares_the_users)
{
    g_autoptr(Store) store = store_open("out", 3 << 20, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(store_open("out", 0, &error));
    assert_contains(error->message, "another coldread is hunting in out");
    test_write("out/a/notes", "mine");
    for (const char *name = "aab"; *name; name++) {
        Inventory *inventory = inventory_open("run", INVENTORY_RUN, NULL);
        ck_assert(
            inventory_write(inventory, "large", test_keep(g_strnfill(2 << 20, 'x')), -1, NULL));
        ck_assert(inventory_write(inventory, "output/small", "x", -1, NULL));
        inventory_close(inventory);
        ck_assert(store_keep_run(store, test_format("%c", *name), "run", NULL, NULL));
    }
    ck_assert(files_has("out", "a/large") && files_has("out", "a/notes"));
    ck_assert(!files_has("out", "b/large") && files_has("out", "b/output/small"));
    ck_assert_uint_eq(store_files_left_out(store), 1);
}
