#include "tests/support/process.h"

TEST(mistakes_are_refused_before_a_kernel_is_needed)
{
    const char *cases[][2] = {
        {"hunt --for 1s", "--for must be from 5 s"},
        {"hunt --for soon", "--for: "},
        {"hunt -j 0", "-j must be from 1"},
        {"hunt --seed -1", "--seed takes a number"},
        {"hunt --shard 3/2", "--shard takes I/N"},
        {"hunt --known nowhere.yaml", "nowhere.yaml"},
        {"hunt --disk-limit much", "--disk-limit: "},
        {"hunt --duration 1s", "--for says how long"},
        {"hunt --machine numa-3", "numa-3"},
        {"hunt --scheduler ./nowhere", "nowhere"},
        {"hunt -k a -k b", "one kernel"},
        {"hunt cpu-max", "coldread shrink cpu-max"},
        {"shrink", "one scenario"},
        {"shrink all", "one scenario"},
        {"shrink nowhere.yaml", "nowhere.yaml"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Outcome *outcome = run_shell("\"$COLDREAD\" %s", cases[i][0]);
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
    ck_assert_str_eq(run_shell("ls")->out, "");
}
