/* The shipped recipes, with the host's own benchmarks. */
#include "tests/support/process.h"

#define RUNS_A_SIDE 5

static void need_program(const char *name)
{
    if (!test_keep(g_find_program_in_path(name)))
        test_skip("needs %s", name);
}

SLOW_TEST_EACH(recipe_has_every_figure, "stress-ng", "hackbench", "cyclictest", "fio", "rt-app")
{
    need_program(param);
    Outcome *run = run_scenario(param);
    assert_verdict(run, "pass");
    JsonObject *figures = json_node_get_object(json_find(run->result, "commands[0] metrics"));
    g_autoptr(GList) names = json_object_get_members(figures);
    ck_assert_ptr_nonnull(names);
    for (GList *name = names; name; name = name->next)
        test_report(
            "%s: %g", (char *)name->data,
            json_number(run->result, "cgroups[path=bench] metrics %s value", (char *)name->data));
}

/* The loss is planted with a quota. Under --icount a busy host does not add a loss of its own. */
static void run_side(const char *side, guint quota_us)
{
    const char *path = test_write(
        test_format("%s.yaml", side),
        test_format(
            "name: throughput\n"
            "machine: 1\n"
            "duration: until-done\n"
            "cgroups:\n"
            "  bench:\n"
            "    set: {cpu.max: %u 20000}\n"
            "    work:\n"
            "      run: [stress-ng, --cpu, '1', --cpu-method, loop, --timeout, '1',\n"
            "            --temp-path, /tmp, --metrics-brief, --yaml, /tmp/out]\n"
            "      metrics:\n"
            "        rate: {regex: 'second-real-time: (\\S+)', file: /tmp/out, unit: ops/s}\n",
            quota_us));
    for (guint i = 0; i < RUNS_A_SIDE; i++)
        assert_status(coldread("run", path, "--icount", "--into", test_format("%s/%u", side, i)),
                      0);
}

SLOW_TEST(compare_catches_a_loss_of_15_percent_and_is_otherwise_quiet)
{
    need_program("stress-ng");
    run_side("old", 10000);
    run_side("same", 10000);
    run_side("slower", 8500);

    Outcome *outcome = coldread("compare", "old", "slower");
    assert_status(outcome, 1);
    g_autoptr(GRegex) row =
        g_regex_new("^regression .* command.rate .*", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    ck_assert_msg(g_regex_match(row, outcome->out, 0, &match), "%s", outcome->out);
    test_report("%s", (char *)test_keep(g_match_info_fetch(match, 0)));

    outcome = coldread("compare", "old", "same", "--all");
    assert_status(outcome, 0);
    ck_assert_msg(g_regex_match_simple("^same .* command.rate", outcome->out, G_REGEX_MULTILINE, 0),
                  "%s", outcome->out);
}
