#include "runner/inspect/sections.h"
#include "tests/support/process.h"

#include <string.h>

static const char wedge[] =
    "machine: {cpus: 2}\n"
    "duration: 2500ms\n"
    "stall_after: 1s\n"
    "sysctls: {kernel.sched_rt_runtime_us: -1}\n"
    "cgroups:\n"
    "  victim: {work: [{kind: spin, policy: fifo, priority: 1, affinity: 1}]}\n"
    "  hogs: {work: [{kind: spin, count: 2, pin: true, policy: fifo, priority: 99}]}\n";

static JsonNode *postmortem_of(const Outcome *outcome)
{
    return json_parse(outcome_file(outcome, json_text(outcome->result, "postmortem json")));
}

static char *diagnosis_of(JsonNode *holder)
{
    char *text = test_format("%s", "");
    for (guint i = 0; i < json_length(holder, "diagnosis"); i++)
        text = test_format("%s%s\n", text, json_text(holder, "diagnosis[%u]", i));
    return text;
}

static Snapshot *open_snapshot(const Outcome *outcome, const char *name)
{
    g_autoptr(GError) error = NULL;
    Snapshot *snapshot = snapshot_open(test_format("%s/%s", outcome->folder, name), &error);
    assert_no_error(error);
    return snapshot;
}

/* The snapshot, with no VM, tells just what the post-mortem told. */
static void assert_snapshot_agrees(const Outcome *outcome, const char *text)
{
    static const char *const names[] = {"rq", "cpus", "stacks", "dmesg"};
    g_autoptr(Snapshot) snapshot =
        open_snapshot(outcome, json_text(outcome->result, "postmortem snapshot"));
    g_autoptr(GuestView) guest =
        guest_view_new(snapshot->target, snapshot->registers, &snapshot->notes);
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GString) section = g_string_new(NULL);
        ck_assert(section_find(names[i])->write(guest, NULL, &(SectionOut){section}, NULL));
        ck_assert_msg(section->len && strstr(text, section->str), "%s differs", names[i]);
    }
}

static char *assert_complete(const Outcome *outcome)
{
    JsonNode *postmortem = postmortem_of(outcome);
    char *text = outcome_file(outcome, json_text(outcome->result, "postmortem text"));
    char *diagnosis = diagnosis_of(json_find(outcome->result, "postmortem"));
    ck_assert_str_eq(diagnosis_of(postmortem), diagnosis);
    ck_assert(g_str_has_prefix(text, diagnosis));
    assert_contains(outcome->out, json_text(postmortem, "diagnosis[0]"));
    assert_contains(outcome->out, json_text(outcome->result, "reproduce"));
    assert_contains(text, json_text(outcome->result, "reproduce"));

    double cpus = json_number(outcome->result, "machine cpus");
    ck_assert_uint_eq(json_length(postmortem, "rq"), cpus);
    ck_assert_uint_eq(json_length(postmortem, "cpus"), cpus);
    ck_assert_uint_gt(json_length(postmortem, "tasks"), 20);
    ck_assert_uint_eq(json_length(postmortem, "stacks"), json_length(postmortem, "tasks"));
    assert_contains(json_text(postmortem, "stacks[pid=2] frames[0] symbol"), "schedule");
    assert_contains(json_text(postmortem, "dmesg[0] text"), "Linux version");
    ck_assert(!json_is_null(postmortem, "maps"));
    assert_snapshot_agrees(outcome, text);
    return diagnosis;
}

static void explain_wedge(const char *kernel)
{
    Outcome *outcome = run_scenario(wedge, "-k", kernel);
    char *diagnosis = assert_complete(outcome);
    assert_contains(diagnosis, "SCHED_FIFO 1) in victim has waited");
    assert_contains(diagnosis, "it may run on CPU 1 only; it is behind real-time task");
    assert_contains(diagnosis, "SCHED_FIFO 99) in hogs, which holds CPU 1");

    /* The agent is shut out too, which is a failure of its own. */
    assert_verdict(outcome, "fail");
    assert_contains(diagnosis_of(json_find(outcome->result, "postmortem later")),
                    "every CPU is held by a real-time task, and real-time throttling is off");
    assert_contains(outcome_file(outcome, "postmortem-2.txt"), "stopped answering");

    JsonNode *samples = outcome_samples(outcome);
    guint last = json_array_get_length(json_node_get_array(samples)) - 1;
    JsonNode *sample = json_array_get_element(json_node_get_array(samples), last);
    ck_assert_double_ge(json_number(sample, "t_us"), 2500000);
    ck_assert_double_ge(json_number(sample, "cgroups[path=victim] metrics wait.longest"), 1500000);
    ck_assert_double_ge(json_number(sample, "cpus[1] length"), 2);
    ck_assert_double_ge(json_number(sample, "system metrics rq.length"), 2);
}

static void explain_panic(const char *kernel)
{
    Outcome *outcome = run_scenario("duration: 60s\n"
                                    "cgroups:\n"
                                    "  busy: {work: [{kind: spin}]}\n"
                                    "  culprit: {work: [{run: echo c > /proc/sysrq-trigger}]}\n",
                                    "-k", kernel);
    assert_verdict(outcome, "fail");
    char *diagnosis = assert_complete(outcome);
    assert_contains(diagnosis, "the kernel panicked on CPU ");
    assert_contains(diagnosis, " in culprit: sysrq triggered crash");
    JsonNode *postmortem = postmortem_of(outcome);
    JsonNode *stack = json_find(postmortem, "stacks[pid=%.0f]",
                                json_number(postmortem, "tasks[cgroup=culprit] pid"));
    char *frames = test_keep(json_to_string(stack, FALSE));
    assert_contains(frames, "sysrq_handle_crash");
    assert_contains(frames, "entry_SYSCALL_64");
}

TEST(explains_a_wedged_guest)
{
    explain_wedge("default");
}

SLOW_TEST_EACH(explains_any_wedged_guest, "debian:6.1", "debian:6.12", "debian:7.3", "small")
{
    explain_wedge(param);
}

TEST(explains_a_panic)
{
    explain_panic("default");
}

SLOW_TEST_EACH(explains_any_panic, "debian:6.1", "debian:6.12", "debian:7.3", "small")
{
    explain_panic(param);
}

TEST(explains_a_failed_expectation)
{
    Outcome *outcome = run_scenario("duration: 300ms\n"
                                    "cgroups: {web: {work: [{kind: spin}]}}\n"
                                    "expect: [{cgroup: web, metric: cpu.usage, max: 1%}]\n",
                                    "-k", "debian:6.1");
    assert_verdict(outcome, "fail");
    assert_contains(assert_complete(outcome), "in the whole run, web had ");
    JsonNode *postmortem = postmortem_of(outcome);
    assert_contains(json_text(postmortem, "reasons[0]"), "cpu.usage");
    assert_contains(json_text(postmortem, "absent dsq"), "sched_ext");
    ck_assert(json_truth(postmortem, "tasks[cgroup=web] runnable"));
}

TEST(captures_a_stall_before_the_watchdog)
{
    Outcome *outcome = run_scenario(
        "duration: 20s\n"
        "cgroups: {pinned: {work: [{kind: spin, count: 2, affinity: 1}]}}\n",
        "-k", "default", "--scheduler", test_build_path("tests/schedulers/strands_pinned.bpf.o"));
    assert_verdict(outcome, "fail");
    char *diagnosis = assert_complete(outcome);
    assert_contains(diagnosis, " in pinned has waited ");
    assert_contains(diagnosis, " in queue 0x");
    assert_contains(diagnosis, "; it may run on CPU 1 only; CPU 1 is idle");
    ck_assert_str_eq(json_text(postmortem_of(outcome), "dsq state"), "enabled");
}

static const char excuses[] =
    "machine: {cpus: 2}\n"
    "cgroups:\n"
    "  heavy: {set: {cpu.weight: 10000}, work: [{kind: spin, count: 2, pin: true}]}\n"
    "  light: {set: {cpu.weight: 1}, work: [{kind: spin, count: 2}]}\n"
    "  idle: {set: {cpu.idle: 1}, work: [{kind: spin}]}\n"
    "  mixed:\n"
    "    work: [{kind: spin, nice: -20, affinity: 0}, {kind: spin, policy: idle, affinity: 0}]\n"
    "  capped: {set: {cpu.weight: 10000}, work: [{kind: spin}]}\n"
    "  ice: {work: [{kind: spin}]}\n"
    "steps:\n"
    "  - {at: 100ms, freeze: ice, set: {capped: {cpu.max: 1000 1000000}}}\n"
    "  - {at: 500ms, snapshot: midway}\n"
    "  - {at: 95%, set: {capped: {cpu.max: max}}}\n";

static void raise_no_false_alarm(const char *kernel, const char *duration)
{
    Outcome *outcome = run_scenario(excuses, "-k", kernel, "--duration", duration, "--snapshot");
    assert_verdict(outcome, "pass");
    ck_assert_ptr_null(json_find(outcome->result, "postmortem"));
    ck_assert_double_gt(json_number(outcome->result, "system metrics wait.longest peak"), 2000000);

    ck_assert_str_eq(json_text(outcome->result, "snapshots[0]"), "snapshots/midway.snapshot");
    g_autoptr(Snapshot) midway = open_snapshot(outcome, "snapshots/midway.snapshot");
    g_autoptr(Snapshot) end = open_snapshot(outcome, json_text(outcome->result, "snapshots[1]"));
    assert_between(midway->notes.run_us, 500000, end->notes.run_us);
    ck_assert_double_eq(end->notes.run_us, json_number(outcome->result, "duration_us"));
}

TEST(long_waits_with_an_excuse_raise_no_alarm)
{
    raise_no_false_alarm("default", "4s");
}

SLOW_TEST_EACH(no_alarm_in_a_longer_run, STOCK_KERNELS)
{
    raise_no_false_alarm(param, "15s");
}

static const char failing_commands[] =
    "duration: until-done\n"
    "cgroups:\n"
    "  tests:\n"
    "    work:\n"
    "      - {name: quits, run: 'echo its last words >&2; exit 3'}\n"
    "      - name: suite\n"
    "        run: printf '1..3\\nok 1 a\\nnot ok 2 b\\nok 3 c %s SKIP no swap\\n' '#'\n"
    "        results: tap\n"
    "      - name: bench\n"
    "        run: echo 250 ops\n"
    "        metrics: {rate: {regex: '(\\d+) ops', unit: ops/s, better: higher}}\n"
    "expect: [{cgroup: tests, metric: command.rate, min: 300}]\n";

TEST(a_commands_own_failure_gets_its_output_and_no_postmortem)
{
    Outcome *outcome = run_scenario(failing_commands, "--snapshot");
    assert_verdict(outcome, "fail");
    assert_cause(outcome, "test-failed", "suite/b");
    assert_cause(outcome, "expectation-failed", "tests command.rate");
    ck_assert_ptr_null(json_find(outcome->result, "postmortem"));
    assert_lacks(run_program("ls", outcome->folder)->out, "postmortem");
    assert_contains(outcome->out, "reproduce: ");
    snapshot_free(open_snapshot(outcome, "end.snapshot"));

    const char *tap = coldread("report", outcome->folder, "--format", "tap")->out;
    assert_contains(tap, "# its last words\n");
    assert_contains(tap, "# command.rate of tests: 250 ops/s\n");
    assert_contains(tap, ": tests/suite/b\nok 4 - ");
    assert_contains(tap, ": tests/suite/c # SKIP no swap\n");
}

TEST(a_panic_after_a_failed_command_still_gets_a_postmortem)
{
    Outcome *outcome = run_scenario(
        "duration: 20s\n"
        "cgroups:\n"
        "  a: {work: [{run: exit 3}, {run: 'sleep 2; echo c >/proc/sysrq-trigger'}]}\n");
    assert_verdict(outcome, "fail");
    assert_contains(json_text(outcome->result, "reasons[0]"), "status 3");
    assert_contains(diagnosis_of(json_find(outcome->result, "postmortem")), "panic");
}
