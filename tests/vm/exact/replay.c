/* coldread replay. */
#include "tests/support/host.h"
#include "tests/vm/sched/kernels.h"

static const char scenario[] =
    "duration: 300ms\ninclude: [data]\n"
    "cgroups: {a: {work: [{kind: spin, count: 2}, {run: [./sum, data/a]}]}}\n"
    "expect: [{cgroup: a, metric: io.some, min: 50%}]\n";

/* Leaves only a copy, in the folder "laptop", of a checkout with the results of a failing run. */
static void record_elsewhere(const char *options)
{
    test_write("ci/job/checkout/tests/s.yaml", scenario);
    test_write("ci/job/checkout/tests/data/a", "first\n");
    test_write("ci/job/checkout/tests/sum", "#!/bin/sh\npwd; md5sum \"$@\"\n");
    assert_status(run_shell("cd ci/job/checkout && chmod +x tests/sum && "
                            "\"$COLDREAD\" run tests/s.yaml --seed 9 --into results %s",
                            options),
                  1);
    assert_status(run_shell("umask 077; cp -r ci/job/checkout laptop && rm -r ci"), 0);
}

static Outcome *replay(const char *options)
{
    return run_shell("cd laptop && \"$COLDREAD\" replay %s", options);
}

static void assert_differs(const Outcome *outcome, const char *how)
{
    assert_status(outcome, 1);
    assert_contains(outcome->out, "NOT THE SAME RUN");
    assert_contains(outcome->out, how);
    assert_lacks(outcome->out, "The same run");
}

TEST(a_result_from_another_place_is_confirmed_or_told_apart)
{
    record_elsewhere("");
    Outcome *same = replay("results -o again");
    assert_status(same, 0);
    assert_contains(same->out, "FAIL s on");
    assert_contains(same->out, "The same run");
    ck_assert_str_eq(test_read("laptop/again/output/1-sum.out"),
                     test_read("laptop/results/output/1-sum.out"));

    /* Something that the record does not know of: here, an edit that comes to bear at 200 ms. */
    assert_status(
        run_shell("cd laptop && cp -r results edited && sed -i "
                  "'s/expect:/steps: [{at: 200ms, freeze: a}]\\\\n&/' edited/replay.json"),
        0);
    assert_differs(replay("edited"), "it diverged by 2");

    test_write("laptop/tests/data/a", "second\n");
    assert_differs(replay("results/result.json"), "laptop/tests/data/a differs from");
}

SLOW_TEST(each_kind_of_input_is_named_when_it_differs)
{
    record_elsewhere(
        test_format("--scheduler %s --trace migrations", test_scheduler("ignores_weights")));
    assert_status(replay("results --freeze-every 11ms"), 0);
    assert_status(coldread("replay", "laptop/results", "--from", "laptop"), 0);
    assert_status(replay("results --debug -c 'step 200ms'"), 0);
    assert_differs(replay("results --scheduler fifo"), "fifo.bpf.o differs from");
    assert_differs(replay("results --trace wakeup-latency"), "the trace policy");
    test_kernel("debian:6.12");
    assert_differs(replay("results -k debian:6.12"), "the kernel differs");
    test_write("laptop/tests/data/b", "");
    assert_differs(replay("results"), "data/b was not there");
    assert_status(run_shell("cd laptop && rm tests/data/b && "
                            "sed -i 's/QEMU emulator version /&0/' results/replay.json"),
                  0);
    assert_differs(replay("results"), "QEMU differs");
    assert_status(run_shell("rm -r laptop/tests/data"), 0);
    Outcome *lacking = replay("results");
    assert_status(lacking, 2);
    assert_contains(lacking->err, "tests/data");
}

TEST(what_is_no_record_is_refused)
{
    test_write("plain/result.json", "{}");
    test_write("cut/replay.json", "{\"format\": 1, \"scen");
    test_write("other/replay.json", "{\"format\": 1, \"scenario\": 3}");
    test_write("later/replay.json", "{\"format\": 2}");
    static const char *const cases[][2] = {{"plain", "made with --seed"},
                                           {"absent", "not the folder of one run"},
                                           {"cut", "cut/replay.json"},
                                           {"other", "not the record of a run"},
                                           {"later", "a later coldread"}};
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome *outcome = coldread("replay", cases[i][0]);
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
}
