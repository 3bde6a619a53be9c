#include "tests/support/process.h"
#include "tests/support/upstream.h"

#include <signal.h>

#define KERNEL "debian:6.18"

static char *faulty(const char *name)
{
    return test_build_path(test_format("tests/schedulers/%s.bpf.o", name));
}

/* Starts a hunt, and sends it @signal once its hunt.json matches the regular expression @condition.
 */
static Outcome *hunt_until(const char *arguments, const char *condition, const char *signal)
{
    return run_shell("\"$COLDREAD\" hunt -o out --for 20min --seed 1 %s & hunt=$!\n"
                     "until grep -Pzqs '%s' out/hunt.json || [ -e out/report.html ]; do\n"
                     "    kill -0 $hunt || exit; sleep 0.2\n"
                     "done\n"
                     "kill -%s $hunt; wait $hunt",
                     arguments, condition, signal);
}

static guint count_lines(const char *path)
{
    g_auto(GStrv) lines = g_strsplit(test_read(path), "\n", -1);
    return g_strv_length(lines) - 1;
}

TEST(a_scheduler_that_does_not_load_ends_the_hunt)
{
    Outcome *hunt =
        coldread("hunt", "-k", KERNEL, "--scheduler", faulty("unverifiable"), "-o", "out");
    assert_status(hunt, 3);
    assert_contains(hunt->out, "the verifier rejected careless_enqueue");
    JsonNode *record = json_load("out/hunt.json");
    ck_assert_uint_eq(json_length(record, "findings"), 0);
    ck_assert_double_eq(json_number(record, "runs broken"), 1);
    assert_contains(test_read("out/junit.xml"), "careless_enqueue");
}

TEST(shrink_keeps_what_a_users_failure_needs)
{
    test_write("mine/data", "bad\n");
    const char *path = test_write("mine/big.yaml", "duration: until-done\n"
                                                   "include: data\n"
                                                   "cgroups:\n"
                                                   "  a: {work: [{run: '! grep bad data'}]}\n"
                                                   "  b: {work: [{kind: timer}]}\n");
    Outcome *shrink = coldread("shrink", path, "-k", KERNEL, "-o", "out");
    assert_status(shrink, 1);
    const char *folder = json_text(json_load("out/hunt.json"), "findings[0] folder");
    const char *minimal = test_format("out/%s/minimal.yaml", folder);
    assert_contains(test_read(minimal), "It failed 5 of 5 runs.");
    assert_contains(test_read(minimal), "include: data");
    assert_lacks(test_read(minimal), "timer");
    Outcome *again = run_scenario(minimal, "-k", KERNEL);
    assert_verdict(again, "fail");
    assert_contains(outcome_causes(again), "\ncommand-status ");
}

SLOW_TEST(shrink_says_that_a_scenario_which_passes_has_nothing_to_shrink)
{
    const char *path =
        test_write("a.yaml", "{duration: 100ms, cgroups: {a: {work: {kind: spin}}}}");
    Outcome *shrink = coldread("shrink", path, "-k", KERNEL, "-o", "out");
    assert_status(shrink, 0);
    assert_contains(shrink->out, "did not fail in 5 runs");
}

/* The lines of the oops are forged, since a stock kernel has no way to provoke one. */
SLOW_TEST(a_panic_after_an_oops_is_named_after_the_oops)
{
    const char *path = test_write(
        "a.yaml",
        "cgroups:\n  a:\n    work:\n    - run: echo Oops:' 0002 [#1] SMP' >/dev/kmsg;\n"
        "        echo RIP:' 0010:provoke+0x1/0x2' >/dev/kmsg; echo c >/proc/sysrq-trigger\n");
    assert_status(coldread("shrink", path, "-k", KERNEL, "-o", "out"), 1);
    JsonNode *record = json_load("out/hunt.json");
    ck_assert_uint_eq(json_length(record, "findings"), 1);
    ck_assert_str_eq(json_text(record, "findings[0] name"), "kernel-oops-provoke");
    assert_contains(test_read("out/kernel-oops-provoke/result.json"), "\"kernel-panic\"");
}

/* Taking a weight away would fail this under any scheduler. */
SLOW_TEST(shrinking_a_missed_bound_leaves_a_scenario_that_the_kernel_passes)
{
    Outcome *shrink = coldread("shrink", "cpu-weight-pinned", "-k", KERNEL, "--scheduler",
                               faulty("ignores_weights"), "-o", "out");
    assert_status(shrink, 1);
    ck_assert_str_eq(json_text(json_load("out/hunt.json"), "findings[0] own_scheduler"), "passes");
    assert_contains(run_shell("grep -v '^#' out/*/minimal.yaml")->out, "cpu.weight");
}

#define STALE "scheduler-lost-stale_home-task-N-may-not-run-on-its-home-CPU-N"

/* It also strands tasks, which these tests have no time for. */
static char *stale_home(void)
{
    test_write("known.yaml", "[stall-*]");
    return test_format("-k " KERNEL
                       " --known known.yaml --scheduler '%s' --scheduler-arg checks_home=1",
                       faulty("stale_home"));
}

SLOW_TEST(a_finding_is_shrunk_and_its_command_fails_in_the_same_way)
{
    Outcome *hunt =
        hunt_until(stale_home(), STALE "[^}]*shrunk\": true[^}]*own_scheduler\": \"", "TERM");
    assert_status(hunt, 128 + SIGTERM);
    JsonNode *finding = json_find(json_load("out/hunt.json"), "findings[name=" STALE "]");
    ck_assert_str_eq(json_text(finding, "own_scheduler"), "passes");
    ck_assert_uint_le(count_lines("out/" STALE "/minimal.yaml"), 12);
    assert_contains(test_read("out/" STALE "/postmortem.txt"), "home CPU");
    assert_contains(test_read("out/junit.xml"), STALE);
    ck_assert(!g_file_test("out/.coldread-trials", G_FILE_TEST_EXISTS));

    Outcome *again = run_shell("\"$COLDREAD\"%s --into again",
                               json_text(finding, "reproduce") + strlen("coldread"));
    assert_status(again, 1);
    assert_contains(again->out, "may not run on its home CPU");
}

SLOW_TEST(a_kill_keeps_the_findings)
{
    assert_status(hunt_until(stale_home(), STALE, "KILL"), 128 + SIGKILL);
    assert_status(coldread("check", "out/" STALE "/minimal.yaml"), 0);
    ck_assert_str_eq(json_text(json_load("out/" STALE "/result.json"), "verdict"), "fail");
}

SLOW_TEST(known_findings_do_not_fail_the_hunt)
{
    test_write("known.yaml", "scheduler-lost-raises_error-*: it is meant to\n");
    Outcome *hunt = coldread("hunt", "-k", KERNEL, "--scheduler", faulty("raises_error"),
                             "--scheduler-arg", "after_ticks=1", "--machine", "2", "--known",
                             "known.yaml", "--for", "1min", "--seed", "1", "-o", "out");
    assert_status(hunt, 0);
    JsonNode *finding = json_find(json_load("out/hunt.json"), "findings[0]");
    ck_assert_str_eq(json_text(finding, "state"), "known");
    ck_assert_double_gt(json_number(finding, "scenarios"), 1);
    assert_contains(hunt->out, "it is meant to");
    assert_lacks(test_read("out/junit.xml"), "<failure");
}

SLOW_TEST(a_sound_scheduler_gives_no_finding_and_its_idle_operations_are_named)
{
    Outcome *hunt = coldread("hunt", "-k", "debian:7.3", "--scheduler", "vtime", "--machine", "1",
                             "--for", "1min", "--seed", "1", "-o", "out");
    assert_status(hunt, 0);
    assert_contains(hunt->out, "never ran: ");
    const char *idle = test_keep(json_to_string(
        json_find(json_load("out/hunt.json"), "coverage operations_never_run"), FALSE));
    assert_contains(idle, "\"cpu_offline\"");
    assert_lacks(idle, "\"enqueue\"");
    assert_lacks(idle, "\"init\"");
    assert_contains(test_read("out/report.html"), "runs passed");
}

SLOW_TEST(a_hunt_whose_runs_are_broken_is_broken)
{
    Outcome *hunt = run_shell("COLDREAD_QEMU=/bin/false \"$COLDREAD\" hunt -k " KERNEL " -o out");
    assert_status(hunt, 3);
    ck_assert_uint_eq(json_length(json_load("out/hunt.json"), "findings"), 0);
}

SLOW_TEST(the_stale_node_of_scx_flatcg_is_found)
{
    test_write("known.yaml", "['*']");
    const char *arguments = test_format("-k debian:7.3 --known known.yaml --scheduler '%s'",
                                        test_example_scheduler("7.3", "scx_flatcg"));
    Outcome *hunt = hunt_until(arguments, "cgv_node", "TERM");
    assert_contains(hunt->out, "unexpected !NULL cgv_node stash");
}

/* bench/planted measures how soon a hunt finds them. */
SLOW_TEST(the_shipped_suite_misses_the_hidden_faults)
{
    Outcome *suite = coldread("run", "all", "--claims=none", "--scheduler",
                              test_build_path("tests/schedulers/hidden_faults.bpf.o"),
                              "--scheduler-arg=faults=255");
    assert_status(suite, 0);
    assert_contains(suite->out, " pass, 0 fail, 0 broken");
}
