#include "host/vm/private.h"
#include "runner/run/private.h"
#include "tests/bench/run/figures.h"
#include "tests/support/live.h"

#define FREEZES 100
#define BETWEEN_US 30000

typedef struct {
    double bare_us, pause_us, read_us;
} Costs;

static const char *tree_of(guint cgroups, guint cpus, const char *rest)
{
    return test_format("machine: {cpus: %u, memory: 2G}\n%s\ncgroups:\n"
                       "  busy: {count: %u, work: [{kind: bursty}]}\n  quiet: {count: %u}\n",
                       cpus, rest, cpus, cgroups - cpus - 1);
}

static double last_pause_us(const Machine *machine)
{
    return (double)(machine_resumed_at_us(machine) - machine_frozen_at_us(machine));
}

static double bare_freeze_us(Vm *vm)
{
    gint64 start_us = g_get_monotonic_time();
    ck_assert(virDomainSuspend(vm->domain) == 0 && virDomainResume(vm->domain) == 0);
    return (double)(g_get_monotonic_time() - start_us);
}

static Costs measure(guint cgroups, const char *yaml)
{
    g_autoptr(LiveRun) run = live_start("default", yaml);
    double bare[FREEZES], whole[FREEZES];
    for (guint i = 0; i < FREEZES; i++) {
        g_usleep(BETWEEN_US);
        bare[i] = bare_freeze_us(machine_vm(run_machine(run)));
        g_usleep(BETWEEN_US);
        ck_assert(run_sample(run, (FreezeRequest){0}, NULL));
        whole[i] = last_pause_us(run_machine(run));
    }
    ck_assert_uint_eq(run_view(run)->ledger->live->len, cgroups);
    Costs costs = {median(bare, FREEZES), median(whole, FREEZES),
                   histogram_percentile_us(&run->sampler->read, 0.5)};
    test_report("bare suspend and resume %.0f us, whole pause %.0f us, read %.0f us", costs.bare_us,
                costs.pause_us, costs.read_us);
    return costs;
}

SLOW_TEST(a_hundred_cgroups_on_4_cpus)
{
    Costs costs = measure(100, tree_of(100, 4, "duration: 10min"));
    check_ratio("read / bare", costs.read_us / costs.bare_us, 0, 0.5);
    check_ratio("pause / bare", costs.pause_us / costs.bare_us, 0, 1.25);
}

SLOW_TEST(a_thousand_cgroups_on_16_cpus)
{
    Costs costs = measure(1000, tree_of(1000, 16, "duration: 10min"));
    check_ratio("read / bare", costs.read_us / costs.bare_us, 0, 0.4);
}

SLOW_TEST(a_thousand_spinners_in_cgroups_of_their_own)
{
    Costs costs =
        measure(1000, "machine: {cpus: 16, memory: 2G}\nduration: 10min\nstall_after: never\n"
                      "cgroups: {busy: {count: 999, work: [{kind: spin}]}}\n");
    check_ratio("read / bare", costs.read_us / costs.bare_us, 0, 2);
}

static JsonNode *result_of(const char *yaml)
{
    Outcome *run = run_scenario(yaml);
    assert_verdict(run, "pass");
    test_report("%u cgroups for %.0f s: read %.0f us, runner %.1f MiB",
                json_length(run->result, "cgroups"), json_number(run->result, "duration_us") / 1e6,
                json_number(run->result, "freezes read_us p50"),
                json_number(run->result, "host runner_rss_bytes") / (1 << 20));
    return run->result;
}

static double growth(JsonNode *from, JsonNode *to, const char *path)
{
    return json_number(to, "%s", path) / json_number(from, "%s", path);
}

SLOW_TEST(the_runner_stays_small)
{
    JsonNode *result = result_of(tree_of(100, 4, "duration: 3s"));
    assert_between(json_number(result, "host runner_rss_bytes"), 1, 100 << 20);
}

SLOW_TEST(ten_times_the_cgroups)
{
    JsonNode *few =
        result_of(tree_of(1000, 2, "duration: 5s\nfreeze_every: 250ms\npsi_window: 250ms"));
    JsonNode *many =
        result_of(tree_of(10000, 2, "duration: 5s\nfreeze_every: 250ms\npsi_window: 250ms"));
    check_ratio("read", growth(few, many, "freezes read_us p50"), 0, 12);
    check_ratio("memory", growth(few, many, "host runner_rss_bytes"), 0, 12);
}

SLOW_TEST(ten_times_the_duration)
{
    const char *idle =
        "machine: 1\ncgroups: {a: {count: 20}, b: {work: [{kind: timer, period: 100ms}]}}";
    JsonNode *brief = result_of(test_format("duration: 1min\n%s", idle));
    JsonNode *lengthy = result_of(test_format("duration: 10min\n%s", idle));
    check_ratio("memory", growth(brief, lengthy, "host runner_rss_bytes"), 0, 1.2);
}

static double spin_rate(Run *run, guint freezes)
{
    const Metric *metric = ledger_metric(run_view(run)->ledger, "work.iterations");
    double iterations = ledger_series(run_view(run)->ledger->machine, metric)->value;
    guint64 start_us = run_view(run)->ledger->now_us;
    for (guint i = 0; i < freezes; i++) {
        g_usleep(500000 / freezes);
        ck_assert(run_sample(run, (FreezeRequest){0}, NULL));
    }
    return (ledger_series(run_view(run)->ledger->machine, metric)->value - iterations) /
           (double)(run_view(run)->ledger->now_us - start_us);
}

SLOW_TEST(freezing_every_10_ms_does_not_slow_a_spinner)
{
    g_autoptr(LiveRun) run =
        live_start("default", "machine: 1\nduration: 10min\ncgroups: {a: {work: [{kind: spin}]}}");
    double ratios[21];
    for (guint i = 0; i < G_N_ELEMENTS(ratios); i++) {
        double undisturbed = spin_rate(run, 1);
        ratios[i] = spin_rate(run, 50) / undisturbed;
    }
    check_ratio("iterations a guest second, frozen / not", median(ratios, G_N_ELEMENTS(ratios)),
                0.985, 1.015);
}
