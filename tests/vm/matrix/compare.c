#include <string.h>
#include <unistd.h>

#include "tests/support/host.h"
#include "tests/support/process.h"

#define COMPARISONS 20
#define RUNS_A_SIDE 5
#define FAIR_RUNS 30
#define UNFAIR_RUNS 15

static const char weights[] =
    "duration: 1500ms\n"
    "machine: {cpus: 2, memory: 256M}\n"
    "cgroups:\n"
    "  heavy: {set: {cpu.weight: 300, cpuset.cpus: 1}, work: [{kind: spin}]}\n"
    "  light: {set: {cpu.weight: 100, cpuset.cpus: 1}, work: [{kind: spin}]}\n";

/* Links the runs of one side into @folder, drawing their numbers out of @pool. */
static void draw(const char *folder, const char *scheduler, GArray *pool, GRand *random)
{
    g_mkdir_with_parents(folder, 0777);
    for (guint i = 0; i < RUNS_A_SIDE; i++) {
        guint index = g_rand_int_range(random, 0, pool->len);
        guint repeat = g_array_index(pool, guint, index);
        const char *run = test_format("pool/default/%s/default/weights%s", scheduler,
                                      repeat > 1 ? test_format("@%u", repeat) : "");
        ck_assert_int_eq(symlink(test_path(run), test_format("%s/%u", folder, i)), 0);
        g_array_remove_index(pool, index);
    }
}

static GArray *numbers_to(guint last)
{
    GArray *numbers = test_keep(g_array_new(FALSE, FALSE, sizeof(guint)));
    for (guint number = 1; number <= last; number++)
        g_array_append_val(numbers, number);
    return numbers;
}

static void make_pool(void)
{
    test_write("weights.yaml", weights);
    test_write("both.yaml",
               test_format("{kernels: default, scenarios: weights.yaml, repeat: %d, schedulers:"
                           " [vtime, '%s']}",
                           UNFAIR_RUNS, test_build_path("tests/schedulers/ignores_weights.bpf.o")));
    test_write("fair.yaml", test_format("{kernels: default, scenarios: weights.yaml, repeat: %d,"
                                        " schedulers: vtime}",
                                        FAIR_RUNS));
    assert_status(coldread("matrix", "both.yaml", "-j", "1", "-o", "pool"), 0);
    assert_status(coldread("matrix", "fair.yaml", "-j", "1", "-o", "pool"), 0);
}

/* Fresh runs for each comparison would take 300 boots. So they are drawn from one pool: the sides
 * of a comparison share no run, but comparisons do. */
SLOW_TEST(like_raises_no_alarm_and_ignored_weights_always_do)
{
    make_pool();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint false_alarms = 0, caught = 0;
    for (guint i = 0; i < COMPARISONS; i++) {
        GArray *fair = numbers_to(FAIR_RUNS);
        const char *old = test_format("%u/old", i), *same = test_format("%u/same", i);
        const char *unfair = test_format("%u/unfair", i);
        draw(old, "vtime", fair, random);
        draw(same, "vtime", fair, random);
        draw(unfair, "ignores_weights", numbers_to(UNFAIR_RUNS), random);

        Outcome *outcome = coldread("compare", old, same);
        ck_assert_msg(outcome->status <= 1, "%s%s", outcome->out, outcome->err);
        false_alarms += outcome->status;
        outcome = coldread("compare", old, unfair);
        caught += outcome->status == 1 &&
                  g_regex_match_simple("regression +weights +heavy +cpu.some", outcome->out, 0, 0);
    }
    test_report("false alarms: %u of %d; ignored weights caught: %u of %d", false_alarms,
                COMPARISONS, caught, COMPARISONS);
    ck_assert_uint_le(false_alarms, 1);
    ck_assert_uint_eq(caught, COMPARISONS);
}

TEST(makes_its_own_runs_and_cannot_tell_from_one)
{
    test_need_feature("sched_ext");
    test_write("weights.yaml", weights);
    Outcome *outcome = coldread("compare", "scheduler=default", "scheduler=vtime", "-k", "default",
                                "--run", "weights.yaml", "--repeat", "1", "-j", "1", "--all");
    assert_status(outcome, 77);
    assert_contains(outcome->out, "cannot tell");
    ck_assert(g_regex_match_simple("heavy +cpu.some .* too few runs", outcome->out, 0, 0));
}
