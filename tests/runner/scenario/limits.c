#include "tests/runner/scenario/fixture.h"

#include <time.h>

/* CPU time, which a busy host does not stretch. Generous enough for a sanitized build. */
static void assert_quick(void)
{
    assert_between((double)clock() / CLOCKS_PER_SEC, 0, 10);
    test_report("%.2f s of CPU time", (double)clock() / CLOCKS_PER_SEC);
}

static char *repeated(const char *text, guint count)
{
    GString *all = g_string_new("");

    for (guint i = 0; i < count; i++)
        g_string_append(all, text);
    return test_keep(g_string_free(all, FALSE));
}

TEST(ten_thousand_cgroups_load_when_listed)
{
    g_autoptr(GString) text = g_string_new("cgroups:\n");

    for (guint i = 0; i < 10000; i++)
        g_string_append_printf(text, "  g%u: {set: {cpu.weight: 5}, work: [{kind: spin}]}\n", i);
    g_string_append(text, "steps: [{at: 1s, remove: 'g*'}]");
    const Scenario *scenario = load_good(text->str);
    ck_assert_uint_eq(scenario->cgroups->len, 10001);
    ck_assert_uint_eq(scenario->steps->len, 20000);
    assert_quick();
}

TEST(the_most_cgroups_load_and_one_more_does_not)
{
    ck_assert_uint_eq(load_good("cgroups: {g: {count: 20000}}")->cgroups->len, 20001);
    assert_contains(load_bad("cgroups: {g: {count: 20000}, one-more: }"), "at most 20000 cgroups");
    assert_contains(load_bad(test_format("cgroups: {%s: }", repeated("a/", 33))), "32 deep");
    assert_quick();
}

TEST(an_alias_bomb_is_refused)
{
    g_autoptr(GString) text = g_string_new("a0: &a0 [x, x]\n");

    for (guint i = 1; i < 40; i++)
        g_string_append_printf(text, "a%u: &a%u [*a%u, *a%u]\n", i, i, i - 1, i - 1);
    assert_contains(load_bad(text->str), "once its aliases are written out");
    assert_contains(
        load_bad(test_format("a: &a %s\nb: [%s]", repeated("x", 1 << 20), repeated("*a,", 10000))),
        "once its aliases are written out");
    assert_quick();
}

TEST(deep_and_endless_files_are_refused)
{
    g_autoptr(GError) error = NULL;

    assert_contains(load_bad(repeated("[", 100000)), "nested more than 64");
    ck_assert_ptr_null(scenario_load("/dev/zero", NULL, &error));
    assert_contains(error->message, "larger than 16 MiB");
    assert_quick();
}

TEST_EACH(what_multiplies_is_refused, "counts", "tasks", "repeats", "globs", "idle_repeats")
{
    const char *cases[][2] = {
        {"counts", "cgroups: {a: {count: 20000, cgroups: {b: {count: 20000}}}}"},
        {"tasks", "cgroups: {a: {count: 100, work: {kind: spin, count: 4000}}}"},
        {"repeats", "{cgroups: , duration: 24h, steps: {every: 1us, phase: p}}"},
        {"globs", "{cgroups: {a: {count: 20000}}, steps: {every: 1ms, freeze: '*-19999'}}"},
        {"idle_repeats",
         "{cgroups: , duration: 24h, steps: {every: 1us, steps: {at: 86399.99s, phase: p}}}"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        if (g_str_equal(cases[i][0], param))
            ck_assert(
                g_regex_match_simple("at most|more than|too large", load_bad(cases[i][1]), 0, 0));
    assert_quick();
}
