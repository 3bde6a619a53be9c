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

TEST(the_make_target_hunts_on_every_kernel_and_fails_if_one_hunt_does)
{
    test_write("mine", "");
    test_write("fake", "echo \"$@\"; [ \"$3\" != a:1 ]");
    const Outcome *outcome =
        run_shell("MAKEFLAGS= make -sf '%s' vmhunt COLDREAD='sh fake' COLDREAD_KERNELS='a:1 ../b' "
                  "COLDREAD_SCHEDULER=mine COLDREAD_KNOWN=known.yaml",
                  test_source_path("runner/dist/coldread.mk"));
    assert_status(outcome, 2);
    const char *middle = test_format(
        "--for 10min --scheduler %s --known known.yaml -o coldread-hunt", test_path("mine"));
    ck_assert_str_eq(outcome->out,
                     test_format("hunt -k a:1 %s/a-1\nhunt -k ../b %s/up-b\n", middle, middle));
}
