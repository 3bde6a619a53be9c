#include "runner/run/parse/figure.h"
#include "runner/scenario/expectation.h"
#include "tests/runner/scenario/fixture.h"

#include <math.h>

static char *scenario_with(const char *metric, const char *rest)
{
    return test_format("cgroups: {a: {work: {run: x, metrics: {m: {%s}}}}, b: }\n%s", metric, rest);
}

/* The figure as text, or why it is absent. */
static char *find(const char *metric, const char *text)
{
    g_autoptr(Scenario) scenario = load_good(scenario_with(metric, ""));
    g_autofree char *unterminated = g_memdup2(text, strlen(text));
    char *why;
    double value = figure_find(((const Work *)scenario->work->pdata[0])->figures, unterminated,
                               strlen(text), &why);
    ck_assert(!isnan(value) == !why);
    return why ? test_keep(why) : test_format("%.10g", value);
}

TEST(is_found_by_path)
{
    const char *json =
        "note: x\n[info] y\n{\"a\": [{\"n\": 1, \"x\": {\"n\": 9}}, {\"n\": \"4\"}],\n"
        "\"p\": {\"99.0\": 7, \"n\": 0}}\ndone\n";
    ck_assert_str_eq(find("json: a.1.n", json), "4");
    ck_assert_str_eq(find("json: '$.a[0].n'", json), "1");
    ck_assert_str_eq(find("json: '.p[\"99.0\"]'", json), "7");
    ck_assert_str_eq(find("json: 'p.99\\.0'", json), "7");
    ck_assert_str_eq(find("json: p.n", json), "0");
    ck_assert_str_eq(find("json: a.*.n", json), "2.5");
    ck_assert_str_eq(find("json: a.*.n, unit: ms", json), "4000");
    ck_assert_str_eq(find("json: a.*.n, unit: KiB/s", json), "1024");
    ck_assert_str_eq(find("json: a.*.n, combine: sum", json), "5");
    ck_assert_str_eq(find("json: '[1]'", "  [3, -4e2]"), "-400");
    ck_assert_str_eq(find("json: n", "{\"n\": 1}\n{\"n\": 2}\n{\"end\": true}\n"), "2");
}

TEST(is_found_by_regex)
{
    const char *text = "\xff Time: 1.5\nTime: 2.5\n";
    ck_assert_str_eq(find("regex: 'Time: (\\S+)', unit: s", text), "2500000");
    ck_assert_str_eq(find("regex: 'Time: (\\S+)$', combine: min", text), "1.5");
}

TEST(is_absent_with_the_reason)
{
    assert_contains(find("json: a.b.c", "{\"a\": {\"c\": 1}}"), "no \"b\" on the path a.b.c");
    assert_contains(find("json: a", "{\"a\": null}"), "\"null\", which is not a number");
    assert_contains(find("json: a", "{\"a\": {}}"), "not a number");
    assert_contains(find("json: a.*", "{\"a\": [1, true]}"), "not a number");
    assert_contains(find("json: a", "{\"a\": 1, \"b\""), "malformed");
    assert_contains(find("json: a", "{\"a\": 1}\n{\"a\": 2"), "malformed");
    assert_contains(
        find("json: a", test_format("{\"a\":%s", (char *)test_keep(g_strnfill(9999, '[')))),
        "levels deep");
    assert_contains(find("json: a", "words"), "there is no JSON");
    assert_contains(find("json: a", ""), "there is no JSON");
    assert_contains(find("regex: 'x=(\\S+)'", "y=1"), "nothing matches");
    for (const char *const *word = (const char *[]){"x=nan", "x=inf", "x=1,200", "x=3k", NULL};
         *word; word++)
        assert_contains(find("regex: 'x=(\\S+)'", *word), "not a number");
    assert_contains(find("regex: 'x=(\\d*)'", "x=y"), "not a number");
    assert_contains(find("regex: 'x=(\\S+)', unit: h", "x=1e308"), "too large");
}

static double bound_of(const char *unit, const char *bound)
{
    g_autoptr(Scenario) scenario =
        load_good(scenario_with(test_format("json: x, unit: '%s'", unit),
                                test_format("expect: {metric: command.m, max: %s}", bound)));
    const Expectation *expectation = &g_array_index(scenario->expect, Expectation, 0);
    ck_assert_str_eq(expectation->cgroup, "a");
    return expectation->max.quantity.value;
}

TEST(bounds_are_in_its_unit)
{
    ck_assert_double_eq(bound_of("us", "5ms"), 5000);
    ck_assert_double_eq(bound_of("ms", "5"), 5000);
    ck_assert_double_eq(bound_of("KiB/s", "2"), 2048);
    ck_assert_double_eq(bound_of("KiB/s", "1 MiB/s"), 1 << 20);
    ck_assert_double_eq(bound_of("ops/s", "30 ops/s"), 30);
    ck_assert_double_eq(bound_of("%", "5%"), 5);
}

TEST(mistakes_are_refused)
{
    const char *const cases[][3] = {
        {"regex: '(a'", "", "bad regex"},
        {"regex: a", "", "needs one group"},
        {"regex: '(a)(b)'", "", "and has 2"},
        {"json: a..b", "", "goes wrong at \"..b\""},
        {"json: 'a[x'", "", "not a JSON path"},
        {"json: ''", "", "not a JSON path"},
        {"json: a, regex: (a)", "", "either"},
        {"json: a, better: more", "", "direction"},
        {"json: a", "expect: {cgroup: b, metric: command.m, max: 1}", "no command in b reports"},
        {"json: a, unit: ops/s", "expect: {metric: command.m, max: 1k}", "is a size"},
        {"json: a", "steps: {run: y, metrics: {m: {json: a, unit: s}}}", "another unit"},
        {"json: a", "steps: {run: y, metrics: {elapsed: {json: a}}}", "coldread measures"},
        {"json: a", "steps: {run: y, known_failures: a}", "goes with \"results\""},
        {"json: a", "timeout: 1s", "goes with \"duration: until-done\""},
        {"json: a", "duration: until-done\nsteps: {at: 50%, phase: p}", "no length"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(load_bad(scenario_with(cases[i][0], cases[i][1])), cases[i][2]);
    assert_contains(load_bad("duration: until-done\ncgroups: {a: {work: {kind: spin}}}"),
                    "needs a command to wait for");
}
