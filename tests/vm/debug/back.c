/* `back`, `goto` and `back until`. */
#include "tests/support/upstream.h"
#include "tests/vm/debug/converse.h"
#include "tests/vm/debug/screen.h"

#define MIXED                                                                                      \
    "machine: {cpus: 2}\n"                                                                         \
    "cgroups:\n"                                                                                   \
    "  web: {set: {cpu.weight: 100}, work: [{kind: bursty, count: 3, busy: 1ms, sleep: 2ms}]}\n"

static const char *fingerprint(JsonNode *replies, guint index)
{
    return json_text(replies, "[%u] result fingerprint", index);
}

static double time_us(JsonNode *replies, guint index)
{
    return json_number(replies, "[%u] result t_us", index);
}

static void assert_same_result(JsonNode *replies, guint first, guint second)
{
    ck_assert_str_eq(test_keep(json_to_string(json_find(replies, "[%u] result", first), FALSE)),
                     test_keep(json_to_string(json_find(replies, "[%u] result", second), FALSE)));
}

TEST(comes_back_to_the_same_guest)
{
    test_write("mixed.yaml", MIXED);
    JsonNode *replies = converse("debug mixed.yaml --seed 1",
                                 "goto 123.4ms\nstatus\nprint rq(cpu)\n"
                                 "step 100ms\nstatus\n"
                                 "back 100ms\nstatus\nprint rq(cpu)\n"
                                 "watch rq(0).nr_switches\nwatch rq(1).nr_running\n"
                                 "goto 223.4ms\nstatus\n"
                                 "back soon\nback until 1s\nback until (jifies)\nshell\n",
                                 1);
    ck_assert(time_us(replies, 0) == 123400 && time_us(replies, 5) == 123400);
    ck_assert_str_ne(fingerprint(replies, 1), fingerprint(replies, 4));
    assert_same_result(replies, 1, 6);
    assert_same_result(replies, 2, 7);
    assert_same_result(replies, 4, 11);
    assert_contains(json_text(replies, "[12] error"), "usage: back TIME");
    assert_contains(json_text(replies, "[13] error"), "use goto");
    assert_contains(json_text(replies, "[14] error"), "did you mean");
    assert_contains(json_text(replies, "[15] error"), "a terminal cannot be part of a seeded run");
}

TEST(needs_a_seed)
{
    test_write("mixed.yaml", MIXED);
    JsonNode *replies = converse("debug mixed.yaml", "back 1ms\nback until failure\ngoto 0s\n", 1);
    for (guint i = 0; i < 3; i++)
        assert_contains(json_text(replies, "[%u] error", i), "--seed N");
}

TEST(repeats_the_users_actions_on_the_way_and_forgets_later_ones)
{
    test_write("mixed.yaml", MIXED);
    JsonNode *replies = converse("debug mixed.yaml --seed 2",
                                 "goto 50ms\n"
                                 "set web cpu.weight 250\n"
                                 "shell echo made >/tmp/mark\n"
                                 "goto 400ms\nstatus\n"
                                 "set web cpu.weight 300\n"
                                 "goto 400ms\nstatus\n"
                                 "shell cat /tmp/mark /sys/fs/cgroup/workload/web/cpu.weight\n"
                                 "goto 50ms\ngoto 400ms\nstatus\n"
                                 "shell cat /sys/fs/cgroup/workload/web/cpu.weight\n",
                                 0);
    assert_same_result(replies, 4, 7);
    ck_assert_str_eq(json_text(replies, "[8] result"), "made\n250\n");
    ck_assert_str_ne(fingerprint(replies, 4), fingerprint(replies, 11));
    ck_assert_str_eq(json_text(replies, "[12] result"), "100\n");
}

/* A runqueue is locked for a few microseconds at a time, and a beat is 100. With two CPUs, turns of
 * the other can come in between. */
TEST_EACH(finds_the_write_that_made_a_brief_condition_true, "1", "2")
{
    guint last_cpu = param[0] - '1';
    test_write("mixed.yaml", MIXED);
    const char *locked = test_format("rq(%u).__lock.raw_lock.locked", last_cpu);
    JsonNode *replies =
        converse(test_format("debug mixed.yaml --seed 3 --cpus %s", param),
                 test_format("goto 20ms\n"
                             "watch %s if %s\n"
                             "watch %s if %s\n"
                             "watch %s\n"
                             "back until (%s)\n"
                             "back until (%s)\n"
                             "goto 30ms\n"
                             "back until (rq(0).cpu == 0)\n",
                             locked, locked, locked, locked, locked, locked, locked),
                 1);
    ck_assert(json_number(replies, "[3] result new") == 0);
    if (last_cpu == 0)
        assert_between(time_us(replies, 3) - time_us(replies, 2), 0, 99);
    for (guint back = 4, forward = 2; back <= 5; back++, forward--) {
        ck_assert(time_us(replies, back) == time_us(replies, forward));
        ck_assert_str_eq(writer_symbols(replies, back), writer_symbols(replies, forward));
    }
    assert_contains(
        json_text(replies, "[7] error"),
        "has not turned true since 0.000 s, when it held already; the guest is at 0.030");
}

SLOW_TEST(stops_inside_a_step_without_disturbing_it)
{
    test_write("unplug.yaml", MIXED "steps: [{at: 100ms, offline: 1}]\n");
    JsonNode *replies = converse("debug unplug.yaml --seed 4",
                                 "goto 600ms\nstatus\n"
                                 "back until (__num_online_cpus.counter == 1)\n"
                                 "back 100us\nprint __num_online_cpus.counter\n"
                                 "watch __num_online_cpus.counter\n"
                                 "goto 600ms\nstatus\n",
                                 0);
    assert_contains(writer_symbols(replies, 2), "take_cpu_down+");
    assert_between(time_us(replies, 2) - time_us(replies, 3), 100, 199);
    ck_assert(json_number(replies, "[4] result value") == 2);
    ck_assert(time_us(replies, 5) == time_us(replies, 2));
    assert_same_result(replies, 1, 7);
}

SLOW_TEST(goes_back_to_a_sample_that_met_a_bound_or_failed)
{
    test_write("late.yaml", "machine: {cpus: 1}\n"
                            "stall_after: 100ms\n"
                            "cgroups: {web: {work: [{kind: spin}]}, hog: {}}\n"
                            "expect: [{check: no-starvation, cgroup: web, max: 150ms}]\n"
                            "steps: [{at: 200ms, start: {hog: [{kind: spin, policy: fifo}]}}]\n");
    JsonNode *replies = converse("debug late.yaml --seed 5",
                                 "until web cpu.some > 90%\nuntil failure\nstep 200ms\n"
                                 "back until failure\nback until web cpu.some > 90%\n",
                                 0);
    ck_assert(time_us(replies, 3) == time_us(replies, 1));
    ck_assert(time_us(replies, 4) == time_us(replies, 0) && time_us(replies, 0) > 200000);
}

SLOW_TEST(goes_back_from_a_schedulers_error_and_across_a_reload)
{
    assert_status(
        run_program("cp", test_build_path("tests/schedulers/stale_home.bpf.o"), "mine.bpf.o"), 0);
    JsonNode *replies =
        converse("debug task-move --seed 6 --scheduler mine.bpf.o --scheduler-arg checks_home=1",
                 "until failure\nback 1ms\nuntil failure\nreload\nstep 100ms\nstatus\n"
                 "step 10ms\nback 10ms\nstatus\n",
                 0);
    ck_assert(time_us(replies, 2) == time_us(replies, 0));
    ck_assert_str_eq(fingerprint(replies, 5), fingerprint(replies, 8));
}

SLOW_TEST(goes_back_from_a_panic)
{
    test_write("mixed.yaml", MIXED);
    JsonNode *replies = converse("debug mixed.yaml --seed 11",
                                 "shell (sleep 0.2; echo c >/proc/sysrq-trigger) >&- 2>&- &\n"
                                 "until 60s\nback until (panic_cpu.counter >= 0)\n"
                                 "back 10ms\nshell echo alive\n",
                                 1);
    assert_contains(json_text(replies, "[1] error"), "the run has ended");
    assert_contains(writer_symbols(replies, 2), "sysrq_handle_crash+");
    ck_assert_str_eq(json_text(replies, "[4] result"), "alive\n");
}

/* The driver waits for each reply, so that it changes a file between two commands. */
static JsonNode *go_back_after(const char *change, const char *arguments)
{
    test_write("drive",
               test_format("say() { echo \"$1\"; read -r reply <&3; echo \"$reply\" >>out; }\n"
                           "exec 3<replies\n"
                           "say 'goto 200ms'; %s; say 'back 10ms'; say status\n",
                           change));
    assert_status(run_shell("rm -f out replies; mkfifo replies; "
                            "sh drive | \"$COLDREAD\" debug %s --seed 7 --json >replies",
                            arguments),
                  1);
    return json_load_lines("out");
}

SLOW_TEST(never_passes_off_another_run_as_the_same)
{
    test_write("mixed.yaml", MIXED);
    test_write("data", "one");
    JsonNode *replies = go_back_after("echo a longer one >data", "mixed.yaml --include data");
    assert_contains(json_text(replies, "[1] error"), "this is not the run that you went back in");
    assert_contains(json_text(replies, "[2] result diverged"), "it diverged");

    assert_status(run_program("cp", test_build_path("guest/schedulers/fifo.bpf.o"), "mine.bpf.o"),
                  0);
    replies = go_back_after("echo >>mine.bpf.o", "mixed.yaml --scheduler mine.bpf.o");
    assert_contains(json_text(replies, "[1] error"), "mine.bpf.o has changed");
    ck_assert(time_us(replies, 2) == 200000);
}

SLOW_TEST(a_failed_run_keeps_its_results_after_going_back)
{
    test_write("fails.yaml", MIXED "duration: 300ms\n"
                                   "expect: [{cgroup: web, metric: cpu.usage, max: 1%}]\n");
    Outcome *plain = run_scenario("fails.yaml", "--seed", "8");
    assert_verdict(plain, "fail");
    Outcome *outcome =
        run_shell("printf 'back 100ms\\nshell true\\n' | \"$COLDREAD\" run fails.yaml "
                  "--seed 8 --debug-on-failure -o debugged");
    assert_status(outcome, 1);
    assert_contains(outcome->out, "frozen at 0.200 s");
    JsonNode *result = json_parse(run_shell("cat debugged/*/fails/result.json")->out);
    const char *path = "cgroups[path=web] psi cpu.some stall_us";
    ck_assert(json_number(result, "%s", path) == json_number(plain->result, "%s", path));
    ck_assert(json_find(result, "postmortem snapshot"));
}

SLOW_TEST(ctrl_c_in_a_step_leaves_the_run_the_same)
{
    test_write("slow.yaml", MIXED "steps: [{at: 10ms, every: 10ms, scheduler: restart}]\n");
    screen_open();
    screen_enter("\"$COLDREAD\" debug slow.yaml --scheduler fifo --seed 9 --prompt");
    screen_expect("^\\(frozen 0.0");
    screen_enter("goto 20ms");
    screen_expect("^\\(frozen 0.020s\\)");
    screen_enter("step 500s");
    screen_expect("step 500s\\n");
    screen_press("C-c");
    screen_expect("interrupted");
    screen_enter("step 30ms");
    screen_enter("back 10ms");
    screen_expect("back 10ms\\s+frozen at");
    screen_enter("goto 15ms");
    screen_expect("^frozen at 0.015 s");
    screen_enter("view");
    screen_expect("FROZEN +0.015 s");
    screen_press("b");
    screen_expect("FROZEN +0.005 s");
    screen_press("q");
    screen_expect_exit(0);
}

SLOW_TEST(finds_a_line_in_a_scheduler_of_the_kernels)
{
    test_write("mixed.yaml", MIXED);
    JsonNode *replies = converse(
        test_format("debug mixed.yaml --seed 10 -k debian:7.3 --scheduler '%s'",
                    test_example_scheduler("7.3", "scx_simple")),
        "goto 300ms\nstatus\nback until (map(\"stats\", 0) % 16 == 0)\ngoto 300ms\nstatus\n", 0);
    assert_contains(json_text(replies, "[2] result writer frames[0] source text"), "(*cnt_p)++");
    assert_same_result(replies, 1, 4);
}
