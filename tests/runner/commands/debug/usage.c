/* What is refused before anything boots. */
#include "tests/support/process.h"

TEST(bad_command_lines_are_refused)
{
    static const char *const cases[][2] = {
        {"exec", "needs a command"},
        {"exec --timeout soon -- true", "--timeout: "},
        {"exec --duration 1s -- true", "use --timeout"},
        {"exec --share missing -- true", "missing: there is no such folder"},
        {"exec --share / -- true", "as in /:/host"},
        {"exec --share . --share-rw . -- true", "two shares are to be at"},
        {"exec --include missing -- true", "missing"},
        {"exec --set cpu.weight -- true", "FILE=VALUE"},
        {"exec --cgroup ../up -- true", "cannot hold \"..\""},
        {"exec --env NO_SUCH_VARIABLE -- true", "no such variable"},
        {"exec -k a -k b -- true", "one kernel"},
        {"shell --cpus 0", "0"},
        {"debug", "usage: coldread debug SCENARIO"},
        {"debug missing.yaml", "missing.yaml"},
        {"inspect", "usage: coldread inspect SNAPSHOT"},
        {"inspect missing", "missing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome *outcome = run_shell("\"$COLDREAD\" %s", cases[i][0]);
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
}

TEST(a_missing_program_is_127)
{
    Outcome *outcome = coldread("exec", "--", "no-such-program");
    assert_status(outcome, 127);
    assert_contains(outcome->err, "no-such-program");
}
