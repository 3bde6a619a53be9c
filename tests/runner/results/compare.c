#include <math.h>

#include "runner/results/compare/stats.h"
#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

static double normal(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

static SampleStats draw(GRand *random, guint count, double mean, double deviation)
{
    SampleStats sample = {0};
    while (sample.count < count)
        sample_add(&sample, mean + deviation * normal(random));
    return sample;
}

static SampleStats one_to(guint last, double offset)
{
    SampleStats sample = {0};
    while (sample.count < last)
        sample_add(&sample, offset + sample.count + 1);
    return sample;
}

TEST(intervals_match_the_t_table)
{
    /* The standard error is 1, with 8 degrees of freedom. */
    SampleStats old = one_to(5, 0), new = one_to(5, 10);
    ck_assert_double_eq_tol(stats_difference(&old, &new, 1e-9, 0.05).high, 12.306, 0.001);
    ck_assert_double_eq_tol(stats_difference(&old, &new, 1e-9, 0.001).low, 10 - 5.041, 0.001);

    /* Against a constant, 2 degrees of freedom are left, for which the tail is near 1 / (2 t^2). */
    SampleStats three = one_to(3, -2), constant = {3, 0, 0};
    ck_assert_double_eq_tol(stats_difference(&constant, &three, 1e-9, 1e-10).high, 1e5 / sqrt(3),
                            1);
}

TEST(intervals_cover_the_truth_with_unequal_sides)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint covered = 0;
    for (guint trial = 0; trial < 4000; trial++) {
        SampleStats old = draw(random, 5, 0, 3), new = draw(random, 12, 7, 1);
        Interval interval = stats_difference(&old, &new, 1e-9, 0.05);
        covered += interval.low <= 7 && 7 <= interval.high;
    }
    assert_between(covered / 4000.0, 0.935, 0.962);
}

TEST(coarse_or_few_readings_prove_nothing)
{
    SampleStats ones = {3, 1, 0}, twos = {3, 2, 0}, far_but_few = {2, 100, 0};
    ck_assert_int_eq(stats_shift(stats_difference(&ones, &twos, 1, 0.05), 0), SHIFT_UNKNOWN);
    ck_assert_int_eq(stats_shift(stats_difference(&ones, &twos, 0.01, 0.05), 0), SHIFT_UP);
    ck_assert_int_eq(stats_shift(stats_difference(&ones, &twos, 0.01, 0.05), 2), SHIFT_NONE);
    ck_assert_int_eq(stats_shift(stats_difference(&ones, &far_but_few, 0.01, 0.05), 0),
                     SHIFT_UNKNOWN);
}

TEST(failures_follow_fishers_test)
{
    ck_assert_double_eq_tol(stats_failures_p(&(Failures){0, 5, 5, 5}, 1, SHIFT_UP), 1 / 252.0,
                            1e-9);
    ck_assert_double_eq_tol(stats_failures_p(&(Failures){1, 4, 3, 4}, 1, SHIFT_UP), 17 / 70.0,
                            1e-9);
    ck_assert_double_eq_tol(stats_failures_p(&(Failures){2, 5, 0, 5}, 1, SHIFT_UP), 1, 1e-9);
    ck_assert_double_eq_tol(stats_failures_p(&(Failures){2, 5, 0, 5}, 1, SHIFT_DOWN), 2 / 9.0,
                            1e-9);
    ck_assert_double_eq_tol(stats_failures_p(&(Failures){5, 5, 3, 5}, 1, SHIFT_DOWN), 2 / 9.0,
                            1e-9);

    /* One failure in each group, on either side as a coin falls: two or more of three heads. */
    const Failures groups[] = {{0, 3, 1, 3}, {0, 4, 1, 4}, {1, 5, 0, 5}};
    ck_assert_double_eq_tol(stats_failures_p(groups, 3, SHIFT_UP), 0.5, 1e-9);
    ck_assert_double_eq_tol(stats_failures_p(groups, 2, SHIFT_UP), 0.25, 1e-9);
}

static void write_side(const char *dir, GRand *random, guint count, FakeRun typical)
{
    for (guint i = 1; i <= count; i++) {
        FakeRun run = typical;
        run.repeat = i;
        run.samples = 1;
        run.share = (typical.share ? typical.share : 0.25) + 0.005 * normal(random);
        run.wakeup_us = (typical.wakeup_us ? typical.wakeup_us : 900) * exp(0.1 * normal(random));
        run.iterations =
            (typical.iterations ? typical.iterations : 1e6) * exp(0.02 * normal(random));
        fake_run_write(test_format("%s/%u", dir, i), run);
    }
}

#define side(dir, count, ...) write_side(dir, random, count, (FakeRun){__VA_ARGS__})

/* With no least effect, only the correction stands between 80 noisy figures and an alarm. */
TEST(the_correction_keeps_false_alarms_rare)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    guint alarms = 0;
    for (guint trial = 0; trial < 20; trial++) {
        for (guint i = 0; i < 20; i++)
            side(test_format("%s/%u", i % 2 ? "new" : "old", i), 4, .cgroups = 1,
                 .scenario = test_format("s%u", i / 2));
        Outcome *outcome = coldread("compare", "old", "new", "--min-share=0", "--min-change=0");
        assert_contains(outcome->out, "regression\n");
        alarms += outcome->status == 1;
    }
    ck_assert_uint_le(alarms, 1);
}

TEST(each_direction_is_judged_by_its_metric)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    side("old", 6, .kernel = "a");
    side("new", 6, .kernel = "b", .share = 0.5, .wakeup_us = 100, .iterations = 5e5);
    Outcome *outcome = coldread("compare", "old", "new", "--format", "json", "--cgroup", "g0");
    assert_status(outcome, 1);
    JsonNode *found = json_parse(outcome->out);
    ck_assert_str_eq(json_text(found, "changes[metric=cpu.some] finding"), "regression");
    assert_between(0.25, json_number(found, "changes[metric=cpu.some] low"),
                   json_number(found, "changes[metric=cpu.some] high"));
    ck_assert_str_eq(json_text(found, "changes[metric=work.iterations] finding"), "regression");
    assert_between(json_number(found, "changes[metric=work.iterations] change"), -0.53, -0.47);
    ck_assert_str_eq(json_text(found, "changes[metric=work.wakeup] finding"), "improvement");
    ck_assert_uint_eq(json_length(found, "warnings"), 0);

    assert_status(coldread("compare", "new", "old", "--metric", "cpu.*"), 0);
    assert_status(coldread("compare", "a", "kernel=b", "--in", "."), 1);
    assert_contains(coldread("compare", "old", "new", "--format=markdown")->out,
                    "| regression | noisy | g0 | cpu.some in second |");
}

TEST(a_real_but_tiny_change_is_no_regression)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    side("old", 40, .share = 0.25);
    side("new", 40, .share = 0.26);
    assert_status(coldread("compare", "old", "new"), 0);
    assert_status(coldread("compare", "old", "new", "--min-share", "0.1%"), 1);
}

TEST(too_few_runs_cannot_tell)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    side("old", 9, .share = 0.1);
    side("new", 2, .share = 0.6);
    side("new/more", 5, .verdict = "broken");
    Outcome *outcome = coldread("compare", "old", "new");
    assert_status(outcome, 77);
    assert_contains(outcome->out, "noisy is broken in 5 of 7 runs on the new side");
    assert_contains(outcome->out, "\ncannot tell\n");
}

TEST(nights_pair_up_and_new_failures_count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    side("old/a", 5, .kernel = "a", .share = 0.1);
    side("old/b", 5, .kernel = "b", .share = 0.6);
    side("new/a", 5, .kernel = "a", .share = 0.1);
    side("new/b", 5, .kernel = "b", .share = 0.6);
    side("new/c", 5, .kernel = "c");
    Outcome *outcome = coldread("compare", "old", "new");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "c/noisy has a verdict on the new side only");

    side("new/b", 5, .kernel = "b", .share = 0.6, .verdict = "fail");
    outcome = coldread("compare", "old", "new");
    assert_status(outcome, 1);
    assert_contains(outcome->out, "failed runs  0 of 5  5 of 5");
}

TEST(what_is_lost_on_the_new_side_is_never_no_regression)
{
    static const struct {
        const char *verdicts[5]; /* of the new side's runs of "two" */
        int status;
        const char *text;
    } cases[] = {
        {{"pass", "pass", "pass"}, 0, "no regression"},
        {{"fail", "fail", "fail"}, 1, "failed runs  0 of 3  3 of 3"},
        {{"fail", "fail", "pass"}, 77, "two never failed on the old side, and fails 2 of 3"},
        {{NULL}, 77, "two is missing on the new side"},
        {{"broken", "broken", "broken"}, 77, "two is broken in 3 of 3"},
        {{"pass", "pass", "pass", "broken"}, 77, "two is broken in 1 of 4"},
        {{"skip", "skip", "skip"}, 77, "two ran on the old side, but is skipped"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *new = test_format("new-%u", i);
        for (guint n = 1; n <= 3; n++) {
            fake_run(test_format("old/one-%u", n), .scenario = "one", .repeat = n);
            fake_run(test_format("old/two-%u", n), .scenario = "two", .repeat = n);
            fake_run(test_format("%s/one-%u", new, n), .scenario = "one", .repeat = n);
        }
        for (guint n = 1; cases[i].verdicts[n - 1]; n++)
            fake_run(test_format("%s/two-%u", new, n), .scenario = "two", .repeat = n,
                     .verdict = cases[i].verdicts[n - 1]);
        Outcome *outcome = coldread("compare", "old", new);
        assert_status(outcome, cases[i].status);
        assert_contains(outcome->out, cases[i].text);
    }
}

TEST(the_plan_tells_what_is_missing_or_left_over)
{
    for (guint n = 1; n <= 3; n++) {
        fake_run(test_format("old/%u", n), .repeat = n);
        fake_run(test_format("new/%u", n), .repeat = n);
    }
    test_write("new/matrix.json",
               "{\"format\": 1, \"cells\": [{\"kernel\": \"debian:6.18\", \"scheduler\": "
               "\"default\", \"topology\": \"default\", \"scenario\": \"lost\"}]}");
    Outcome *outcome = coldread("compare", "old", "new", "--format=json");
    assert_status(outcome, 77);
    JsonNode *found = json_parse(outcome->out);
    assert_contains(json_text(found, "doubts[0]"), "lost is missing in 1 of 1");
    assert_contains(json_text(found, "warnings[0]"), "left from an earlier matrix");
}

TEST(cgroup_globs_mean_what_they_do_in_expectations)
{
    static const char *const cases[][2] = {
        {"*", "g1"}, {"**", "g1 web/a"}, {"web/*", "web/a"}, {"g[0-3]", "g1"}, {"w*a", ""}};
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    side("old", 3, .first_name = "web/a");
    side("new", 3, .first_name = "web/a");
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome *outcome = run_shell("$COLDREAD compare old new --all --cgroup '%s' | "
                                     "awk '$2 == \"noisy\" { print $3 }' | sort -u | xargs",
                                     cases[i][0]);
        ck_assert_str_eq(g_strchomp(outcome->out), cases[i][1]);
    }
}

TEST(failing_everywhere_is_a_regression)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (guint i = 0; i < 10; i++) {
        side(test_format("old/%u", i), 5, .scenario = test_format("s%u", i));
        side(test_format("new/%u", i), 5, .scenario = test_format("s%u", i), .verdict = "fail");
    }
    Outcome *outcome = coldread("compare", "old", "new", "--format=markdown");
    assert_status(outcome, 1);
    assert_contains(outcome->out,
                    "| regression | (together) |  | failed runs | 0 of 50 | 50 of 50 |");
    outcome = coldread("compare", "new", "old", "--format=markdown");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "| improvement | (together) |");
}

TEST(a_run_without_a_verdict_does_not_spoil_the_pairing)
{
    for (guint i = 0; i < 3; i++) {
        fake_run(test_format("old/%u", i), .kernel = "a");
        fake_run(test_format("new/%u", i), .kernel = "b");
    }
    test_write("new/cut/result.json", "{\"format\": 1, \"ver");
    test_write("new/skipped/result.json",
               "{\"format\": 1, \"verdict\": \"skip\", \"scheduler\": {\"path\": \"x.bpf.o\"}}");
    Outcome *outcome = coldread("compare", "old", "new");
    assert_status(outcome, 77);
    assert_contains(outcome->out, "in doubt: cut is broken in 1 of 1 runs on the new side");
    assert_contains(outcome->out, "more never moved");
    assert_lacks(outcome->out, "noisy");
}

TEST(one_run_that_lacks_the_hosts_load_hides_no_warning)
{
    static const char *const runs[][2] = {{"old/1", "0.01"}, {"old/2", "null"}, {"new/1", "0.6"}};
    for (guint i = 0; i < G_N_ELEMENTS(runs); i++)
        test_write(test_format("%s/result.json", runs[i][0]),
                   test_format("{\"format\": 1, \"verdict\": \"pass\", \"scenario\": \"s\","
                               " \"host\": {\"vcpu_wait_share\": %s}}",
                               runs[i][1]));
    assert_contains(coldread("compare", "old", "new")->out, "much busier during the new side");
}

TEST(unlike_conditions_are_pointed_out)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    side("old", 3, .first_name = "\x1b[2J");
    side("new", 3, .first_name = "\x1b[2J", .accel = "kvm", .cpus = 4);
    const char *text = coldread("compare", "old", "new", "--all")->out;
    assert_contains(text, "warning: the accelerators differ: old has tcg, new has kvm");
    assert_contains(text, "warning: the topologies differ");
    assert_lacks(text, "\x1b");
}

TEST(bad_usage_is_named)
{
    fake_run("old");
    fake_run("other", .scenario = "other");
    assert_contains(coldread("compare", "old")->err, "name two sides");
    assert_contains(coldread("compare", "old", "debian:6.1")->err, "--in DIR or --run");
    assert_contains(coldread("compare", "old", "other")->err, "no scenario in common");
    assert_contains(coldread("compare", "old", "old", "--metric", "cpu.sum")->err,
                    "match no figure");
    assert_contains(coldread("compare", "x", "y", "--in", "old")->err, "has the kernel \"x\"");
    assert_status(coldread("compare", "old", "old", "--confidence", "100%"), 2);
    assert_status(coldread("compare", "a", "scheduler=b", "--run", "x"), 2);
    assert_status(run_shell("$COLDREAD compare old old >/dev/full"), 3);
}
