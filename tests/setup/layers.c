/* The lint of includes, on small trees that break each of its rules. */
#include "tests/support/process.h"

#include <stdio.h>

static Outcome *lint_with(const char *file, const char *header)
{
    const char *const sound[][2] = {
        {"guest/a.c", "guest/a.h"},
        {"host/psi/a.c", "host/memory/a.h"},
        {"host/memory/a.c", "host/arch/a.h"},
        {"kernels/a.c", "host/psi/a.h"},
        {"runner/run/loop/a.c", "runner/run/private.h"},
        {"runner/results/a.c", "runner/base/a.h"},
        {"tests/a.c", "runner/run/private.h"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(sound); i++)
        test_write(sound[i][0], test_format("#include \"%s\"\n", sound[i][1]));
    test_write(file, test_format("#include <stdio.h>\n#include \"%s\"\n", header));
    return run_program(test_source_path(".ci/layers"), ".");
}

TEST(an_include_may_go_down_the_stack)
{
    assert_status(lint_with("runner/commands/b.c", "runner/scenario/a.h"), 0);
}

TEST(each_rule_is_enforced)
{
    const char *cases[][3] = {
        {"runner/machine/b.c", "runner/run/run.h",
         "runner/machine/b.c:2: runner/run/run.h is above"},
        {"host/b.h", "runner/base/text.h", "is above host"},
        {"runner/results/b.c", "runner/run/run.h", "runner/results may not use"},
        {"runner/base/b.c", "../run/run.h", "not a path from the top"},
        {"runner/extra/b.c", "runner/base/text.h", "in no layer"},
        {"runner/commands/b.c", "runner/run/private.h", "is private to runner/run"},
        {"runner/monitors/b.c", "runner/run/run.h", "is not for runner/monitors"},
        {"runner/run/b.c", "runner/base/yaml/yaml.h", "is not for runner/run"},
        {"host/arch/deep/b.c", "host/psi/a.h", "in a circle"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome *outcome = lint_with(cases[i][0], cases[i][1]);
        assert_status(outcome, 1);
        assert_contains(outcome->out, cases[i][2]);
        ck_assert_int_eq(remove(cases[i][0]), 0);
    }
}
