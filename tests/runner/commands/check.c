/* `coldread check`, and the shipped scenarios. */
#include "guest/workloads/kinds.h"
#include "runner/base/text.h"
#include "runner/scenario/scenario.h"
#include "tests/support/process.h"

static GPtrArray *shipped(void)
{
    GPtrArray *paths = test_keep(g_ptr_array_new_with_free_func(g_free));

    ck_assert(scenario_expand(test_source_path("tests/scenarios"), paths, NULL));
    ck_assert_uint_ge(paths->len, 20);
    return paths;
}

TEST(shipped_scenarios_suit_every_preset)
{
    g_auto(GStrv) presets = shape_presets();

    for (char **preset = presets; *preset; preset++)
        assert_status(coldread("check", "all", "--machine", *preset), 0);
}

TEST(reports_every_bad_file_and_still_checks_the_good)
{
    test_write("a.yaml", "cgroups:\n  web: {wrok: }");
    test_write("b.yaml", "cgroups:\nexpect: {metric: cpu.usag, max: 1}");
    test_write("c.yaml", "cgroups:\nrequires: [psi, sched-ext]");
    const Outcome *outcome = coldread("check", ".", "noisy-neighbor", "cpu-weight");

    assert_status(outcome, 2);
    assert_contains(outcome->err, "a.yaml:2:9: unknown key \"wrok\"; did you mean \"work\"?");
    assert_contains(outcome->err, "b.yaml:2:18: unknown metric");
    assert_contains(outcome->err, "c.yaml:2:17: unknown feature");
    assert_contains(outcome->err, "did you mean \"noisy-neighbour\"?");
    assert_contains(outcome->out, "cpu-weight: ok");
}

TEST(the_plan_is_resolved_and_safe_for_a_terminal)
{
    test_write("a.yaml", "cgroups: {\"x\\e[2J\": {set: {cpuset.cpus: node 1}}}");
    const Outcome *outcome = coldread("check", "--plan", "--machine", "numa-8", "a.yaml");

    assert_status(outcome, 0);
    assert_contains(outcome->out, "cpuset.cpus = 4-7");
    assert_lacks(outcome->out, "\033");
}

/* Debian's python3-jsonschema and python3-yaml are for the system's Python. */
static int validate(const char *files)
{
    const char *script = "import json, jsonschema, sys, yaml\n"
                         "schema = json.load(open(sys.argv[1]))\n"
                         "jsonschema.Draft202012Validator.check_schema(schema)\n"
                         "validator = jsonschema.Draft202012Validator(schema)\n"
                         "for path in sys.argv[2:]: validator.validate(yaml.safe_load(open(path)))";
    const Outcome *outcome =
        run_shell("/usr/bin/python3 '%s' '%s' %s", test_write("validate.py", script),
                  test_source_path("docs/schemas/scenario.schema.json"), files);

    ck_assert_msg(outcome->status == 0 || strstr(outcome->err, "ValidationError"), "%s",
                  outcome->err);
    return outcome->status;
}

TEST(the_schema_takes_the_shipped_scenarios_and_refuses_mistakes)
{
    ck_assert_int_eq(validate(test_format("'%s'/*.yaml", test_source_path("tests/scenarios"))), 0);
    for (const char *const *bad = WORDS("{}", "{cgroups: {a: {work: [{kind: spinn}]}}}",
                                        "{cgroups: {}, steps: [{at: 1s, ofline: 1}]}",
                                        "{cgroups: {}, expect: [{metric: cpu.some}]}");
         *bad; bad++) {
        test_write("bad.yaml", *bad);
        ck_assert_msg(validate("bad.yaml") != 0, "%s", *bad);
    }
}

TEST(the_schema_and_the_manual_know_every_kind_preset_and_scenario)
{
    const char *schema = test_read(test_source_path("docs/schemas/scenario.schema.json"));
    const char *manual = test_read(test_source_path("docs/scenarios.md"));
    const GPtrArray *paths = shipped();
    g_auto(GStrv) presets = shape_presets();

    for (const WorkKind *kind = work_kinds; kind->name; kind++) {
        assert_contains(schema, test_format("\"%s\"", kind->name));
        for (const WorkParam *parameter = kind->params; parameter->name; parameter++)
            assert_contains(schema, test_format("\"%s\":", parameter->name));
    }
    for (char **preset = presets; *preset; preset++)
        assert_contains(manual, test_format("`%s`", *preset));
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(Scenario) scenario = scenario_load(paths->pdata[i], NULL, NULL);
        assert_contains(manual, test_format("`%s`", scenario->name));
    }
}
