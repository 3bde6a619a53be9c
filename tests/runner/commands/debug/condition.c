#include "runner/commands/debug/verbs/condition.h"

#include "tests/support/test.h"

#include <math.h>

/* A freeze at @now_us, by which web has stalled for @stall_us and batch not at all. */
static void freeze(Ledger *ledger, guint64 now_us, double stall_us)
{
    ledger_begin_freeze(ledger, now_us);
    Cgroup cgroups[] = {{virt(8), 1, 1, (char *)"web", TRUE},
                        {virt(16), 2, 2, (char *)"batch", TRUE}};
    ledger_see_cgroups(ledger, &(GPtrArray){(void *[]){&cgroups[0], &cgroups[1]}, 2});
    Subject *web = ledger->live->pdata[0], *batch = ledger->live->pdata[1];
    ledger_put(ledger, web, ledger_metric(ledger, "cpu.some"), stall_us);
    ledger_put(ledger, batch, ledger_metric(ledger, "cpu.some"), 0);
    ledger_put(ledger, ledger->machine, ledger_metric(ledger, "wait.longest"), 2000);
}

static Ledger *three_quarters_stalled(void)
{
    Ledger *ledger = ledger_new();
    ledger_declare(ledger, "wait.longest", METRIC_LEVEL, "us", BETTER_LOWER);
    metric_set_absent(ledger_metric(ledger, "irq.full"), "not built in");
    freeze(ledger, 0, 0);
    freeze(ledger, 100000, 75000);
    return ledger;
}

TEST(is_met_or_refused)
{
    static const char *const cases[][2] = {
        {"web cpu.some > 50%", "web cpu.some is 75.0%"},
        {"web cpu.some>=0.75 within 2s", "web cpu.some is 75.0%"},
        {"web cpu.some > 75%", "unmet"},
        {"'web' cpu.some < 50 %", "unmet"},
        {"* cpu.some < 50%", "batch cpu.some is 0.0%"},
        {"batch cpu.some != 0", "unmet"},
        {"web io.some < 50%", "unmet"},
        {"wait.longest > 1ms", "system wait.longest is 2"},
        {"wait.longest > 5", "takes a time"},
        {"wbe cpu.some > 50%", "did you mean \"web\"?"},
        {"web cpu.sum > 50%", "did you mean \"cpu.some\"?"},
        {"web irq.full < 5%", "absent: not built in"},
        {"web cpu.some => 50%", "METRIC > VALUE"},
        {"web cpu.some >", "METRIC > VALUE"},
        {"web cpu.some > much", "much"},
        {"failure within 0s", "a time above zero"},
        {"tomorrow", "until takes"},
    };
    g_autoptr(Ledger) ledger = three_quarters_stalled();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Condition) condition = {0};
        g_autoptr(GError) error = NULL;
        g_autofree char *match = condition_parse(&condition, cases[i][0], ledger, &error)
                                     ? condition_find_match(&condition, ledger)
                                     : g_strdup(error->message);
        assert_contains(match ? match : "unmet", cases[i][1]);
    }
}

TEST(a_cgroup_named_system_does_not_stand_in_for_the_machine)
{
    g_autoptr(Ledger) ledger = ledger_new();
    const Metric *wait = ledger_declare(ledger, "wait.longest", METRIC_LEVEL, "us", BETTER_LOWER);
    ledger_begin_freeze(ledger, 0);
    Cgroup namesake = {virt(8), 1, 1, (char *)"system", TRUE};
    ledger_see_cgroups(ledger, &(GPtrArray){(void *[]){&namesake}, 1});
    ledger_put(ledger, ledger->live->pdata[0], wait, 3000);
    ledger_put(ledger, ledger->machine, wait, 7000);

    static const char *const cases[][2] = {{"wait.longest > 1ms", "is 7"},
                                           {"system wait.longest > 1ms", "is 3"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Condition) condition = {0};
        ck_assert(condition_parse(&condition, cases[i][0], ledger, NULL));
        g_autofree char *match = condition_find_match(&condition, ledger);
        assert_contains(match, cases[i][1]);
    }
}

TEST(a_trend_passes_over_extra_freezes)
{
    g_autoptr(Ledger) ledger = three_quarters_stalled();
    Trends *trends = trends_new();
    trends_record(trends, ledger, 100000);
    freeze(ledger, 110000, 85000);
    trends_record(trends, ledger, 100000);
    freeze(ledger, 200000, 85000);
    trends_record(trends, ledger, 100000);
    double shares[3];
    trends_get(trends, ledger_find_path(ledger, "web"), PSI_CPU_SOME, shares, 3);
    trends_free(trends);
    ck_assert(isnan(shares[0]));
    assert_between(shares[1], 0.749, 0.751);
    assert_between(shares[2], 0.099, 0.101);
}

TEST(globs_mean_what_they_do_in_expectations)
{
    static const char *const cases[][2] = {
        {"*", "unmet"}, {"web*", "unmet"}, {"?", "unmet"}, {"**", "web/.a"}, {"web/*", "web/.a"}};
    g_autoptr(Ledger) ledger = ledger_new();
    const Metric *wait = ledger_declare(ledger, "wait.longest", METRIC_LEVEL, "us", BETTER_LOWER);
    ledger_begin_freeze(ledger, 0);
    Cgroup cgroups[] = {{virt(8), 1, 1, (char *)".", FALSE},
                        {virt(16), 2, 2, (char *)"web/.a", TRUE}};
    ledger_see_cgroups(ledger, &(GPtrArray){(void *[]){&cgroups[0], &cgroups[1]}, 2});
    ledger_put(ledger, ledger->live->pdata[0], wait, 3000);
    ledger_put(ledger, ledger->live->pdata[1], wait, 3000);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Condition) condition = {0};
        ck_assert(condition_parse(&condition, test_format("%s wait.longest > 1ms", cases[i][0]),
                                  ledger, NULL));
        g_autofree char *match = condition_find_match(&condition, ledger);
        assert_contains(match ? match : "unmet", cases[i][1]);
    }
}
