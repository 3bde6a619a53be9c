/* Which scenarios `coldread run` takes, and which of them count as named. */
#include "runner/commands/run/choose.h"
#include "runner/base/text.h"
#include "tests/support/process.h"

/* The names, with a ? after those of a suite; or the error. */
static char *chosen(const char *const *operands, const char *const *excluded)
{
    test_write("suite/a.yaml", "cgroups:");
    test_write("suite/b.yaml", "{name: bee, cgroups: }");
    test_write("suite/c.yaml", "cgroups:");
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) scenarios = choose_scenarios(operands, excluded, NULL, &error);
    char *text = test_format("%s", error ? error->message : "");
    for (guint i = 0; scenarios && i < scenarios->len; i++) {
        const Scenario *scenario = scenarios->pdata[i];
        text = test_format("%s%s%s ", text, scenario->name, scenario->in_suite ? "?" : "");
    }
    return text;
}

TEST(a_name_beats_a_suite)
{
    ck_assert_str_eq(chosen(WORDS("suite", "./suite/a.yaml"), NULL), "bee? c? a ");
    const char *all = chosen(WORDS("cpu-max", "all"), NULL);
    ck_assert(g_str_has_prefix(all, "cpu-max "));
    assert_contains(all, " cpu-weight? ");
    assert_lacks(all, "cpu-max?");
}

TEST(exclusions_match_a_name_or_a_files_name)
{
    ck_assert_str_eq(chosen(WORDS("suite"), WORDS("[ac]")), "bee? ");
    ck_assert_str_eq(chosen(WORDS("suite"), WORDS("be*", "a")), "c? ");
    test_write("suite/broken.yaml", "cgroups: 7");
    ck_assert_str_eq(chosen(WORDS("suite"), WORDS("broken", "b")), "a? c? ");
}

TEST(slips_are_refused)
{
    assert_contains(chosen(WORDS("suite"), WORDS("a", "d*")), "\"d*\" matches none");
    assert_contains(chosen(WORDS("suite"), WORDS("*")), "leaves no scenario");

    const Outcome *outcome = coldread("run", "all", "--claims", "nice,cgroup-wieght");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "did you mean \"cgroup-weight\"?");
    assert_status(coldread("run", "all", "--claims", ""), 2);
    outcome = coldread("check", test_write("s.yaml", "{needs: fairness, cgroups: }"));
    assert_contains(outcome->err, "s.yaml:1:9: unknown policy");
}
