#include "tests/runner/scenario/fixture.h"

static const char *shape_text(const VmShape *shape)
{
    return test_format("%ux%ux%ux%u", shape->nodes, shape->llcs, shape->cores, shape->threads);
}

TEST(presets_have_the_cpus_that_they_are_named_for)
{
    g_auto(GStrv) names = shape_presets();
    VmShape shape = {0};

    for (char **name = names; *name; name++) {
        ck_assert(shape_parse(*name, &shape, NULL));
        ck_assert(g_str_has_suffix(*name, test_format("-%u", vm_shape_cpus(&shape))));
    }
    ck_assert_uint_eq(vm_shape_cpus(&shape), MACHINE_MAX_CPUS);
}

TEST(counts_that_are_left_out_are_worked_out)
{
    const char *cases[][2] = {
        {"{}", "1x1x2x1"},
        {"6", "1x1x6x1"},
        {"numa-16", "2x2x2x2"},
        {"'nodes=2, threads=2'", "2x1x1x2"},
        {"{nodes: 2}", "2x1x1x1"},
        {"{cpus: 8, nodes: 2, threads: 2}", "2x1x2x2"},
        {"{nodes: 2, cores: [2, 4, 1]}", "2x3x4x1"},
        {"{preset: uneven-12, cpus: 4}", "1x1x2x2"},
        {"{preset: numa-8, threads: 1}", "2x1x2x1"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Scenario *scenario = load_good(test_format("{machine: %s, cgroups: }", cases[i][0]));
        ck_assert_str_eq(shape_text(&scenario->shape), cases[i][1]);
    }
}

TEST(selects_cpus_by_their_place)
{
    const VmShape shape = {.nodes = 2, .llcs = 2, .cores = 2, .threads = 2};
    const char *cases[][2] = {
        {"all", "0-15"},       {"last", "15"},
        {"3, 1-2", "1-3"},     {"node 1", "8-15"},
        {"LLC 2", "8-11"},     {"llc last", "12-15"},
        {"core 1-2", "2-5"},   {"thread 1, not node 0", "9,11,13,15"},
        {"not 0", "1-15"},     {"part 0/3", "0-4"},
        {"part 2/3", "10-15"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) cpus = shape_select_cpus(&shape, cases[i][0], NULL);
        ck_assert_msg(cpus, "%s", cases[i][0]);
        ck_assert_str_eq(test_keep(units_format_cpus(cpus)), cases[i][1]);
    }
}

TEST(selects_cpus_on_uneven_and_large_machines)
{
    const char *cases[][3] = {
        {"nodes=2,cores=3+1,threads=2", "llc 1", "6-7"},
        {"nodes=2,cores=3+1,threads=2", "llc 2, not thread 1", "8,10,12"},
        {"nodes=2,cores=3+1,threads=2", "node 1", "8-15"},
        {"nodes=2,cores=3+1,threads=2", "core last", "14-15"},
        {"cpuless-4", "node last", "2-3"},
        {"sparse-4", "all", "0-3"},
        {"numa-254", "node 1, not 200", "127-199,201-253"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        VmShape shape = {0};
        ck_assert(shape_parse(cases[i][0], &shape, NULL));
        g_autoptr(GArray) cpus = shape_select_cpus(&shape, cases[i][1], NULL);
        ck_assert_str_eq(test_keep(units_format_cpus(cpus)), cases[i][2]);
    }
}

TEST(the_parts_of_any_machine_cover_it_once)
{
    for (guint cpus = 1; cpus <= MACHINE_MAX_CPUS; cpus += cpus < 70 ? 1 : 92) {
        const VmShape shape = {.nodes = 1, .llcs = 1, .cores = cpus, .threads = 1};
        for (guint parts = 1; parts <= cpus; parts += 3) {
            guint next = 0;
            for (guint i = 0; i < parts; i++) {
                g_autofree char *text = g_strdup_printf("part %u/%u", i, parts);
                g_autoptr(GArray) part = shape_select_cpus(&shape, text, NULL);
                ck_assert_uint_eq(g_array_index(part, guint, 0), next);
                next += part->len;
            }
            ck_assert_uint_eq(next, cpus);
        }
    }
}

static Scenario *load_on(const char *text, ScenarioOverrides overrides)
{
    g_autoptr(GError) error = NULL;
    Scenario *scenario = test_keep(scenario_parse("s", text, &overrides, &error));

    assert_no_error(error);
    return scenario;
}

TEST(overrides_come_before_what_depends_on_them)
{
    const Scenario *scenario =
        load_on("cgroups: {n: {count: per-node, set: {cpuset.cpus: node $i}}}\n"
                "steps: [{at: 50%, phase: half}, {at: 2s, phase: cut}]",
                (ScenarioOverrides){.machine = test_format("numa-4"),
                                    .cpus = test_format("8"),
                                    .memory = test_format("1 GiB"),
                                    .duration = test_format("1s")});
    const ScenarioCgroup *last = scenario->cgroups->pdata[2];

    ck_assert_str_eq(shape_text(&scenario->shape), "2x1x4x1");
    ck_assert_uint_eq(scenario->shape.memory_bytes, 1 << 30);
    ck_assert_str_eq(g_array_index(last->settings, Setting, 0).value, "4-7");
    ck_assert_uint_eq(scenario->steps->len, 1);
    ck_assert_uint_eq(((Step *)scenario->steps->pdata[0])->at_us, 500000);
}

TEST(too_small_a_machine_is_a_skip_only_where_the_scenario_says_so)
{
    const char *text = "cgroups: {a: {set: {cpuset.cpus: 1}}}";
    ScenarioOverrides one = {.cpus = test_format("1")};

    ck_assert_ptr_null(scenario_parse("s", text, &one, NULL));
    ck_assert_str_eq(load_on(test_format("requires: {cpus: 2}\n%s", text), one)->unmet,
                     "the scenario requires 2 cpus, and the machine has 1");
}
