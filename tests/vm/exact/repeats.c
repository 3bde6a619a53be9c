/* Runs with --seed. */
#include "tests/support/host.h"
#include "tests/support/upstream.h"
#include "tests/vm/sched/kernels.h"

#define RUNS 20

static const char busy[] =
    "duration: 500ms\n"
    "cgroups:\n"
    "  a: {work: [{kind: spin}, {kind: io}]}\n"
    "  b: {work: [{kind: bursty}, {run: 'head -c 16 /dev/urandom | od -x; date +%s%N'}]}\n"
    "steps: [{at: 230ms, set: {a: {cpu.weight: 10}}}]\n";

static const char *guest_of(const Outcome *run)
{
    ck_assert_msg(run->result, "%s%s", run->out, run->err);
    ck_assert_str_ne(json_text(run->result, "exact memory"), "0000000000000000");
    return test_keep(json_to_string(json_find(run->result, "exact"), FALSE));
}

/* All of a result but what is measured in the host's time, and its samples. */
static const char *figures_of(const char *folder)
{
    JsonNode *result = json_load(test_format("%s/result.json", folder));
    static const char *const hosts[] = {"started", "reproduce", "wall_us", "boot_us",
                                        "warm",    "freezes",   "host",    "scenario"};
    for (guint i = 0; i < G_N_ELEMENTS(hosts); i++)
        json_object_remove_member(json_node_get_object(result), hosts[i]);
    return test_format("%s\n%s", (char *)test_keep(json_to_string(result, TRUE)),
                       test_read(test_format("%s/samples.jsonl", folder)));
}

static void assert_same_text(const char *text, const char *other)
{
    gsize same = 0;
    while (text[same] && text[same] == other[same])
        same++;
    gsize from = same - MIN(same, 200);
    ck_assert_msg(text[same] == other[same], "%.300s\ndiffers from\n%.300s", text + from,
                  other + from);
}

/* Returns the second run. */
static Outcome *assert_repeats(const char *const *arguments)
{
    const char *first = figures_of(run_scenario_argv(arguments)->folder);
    Outcome *again = run_scenario_argv(arguments);
    guest_of(again);
    assert_same_text(figures_of(again->folder), first);
    return again;
}
#define ASSERT_REPEATS(...) assert_repeats((const char *const[]){__VA_ARGS__, NULL})

TEST(a_seed_repeats_a_run_however_it_is_looked_at)
{
    Outcome *run = ASSERT_REPEATS(busy, "--seed", "1");
    assert_verdict(run, "pass");
    const char *guest = guest_of(run), *output = outcome_file(run, "output/1-sh.out");
    ck_assert_str_eq(guest_of(run_scenario(busy, "--seed=1", "--freeze-every=7ms", "--snapshot")),
                     guest);

    Outcome *other = run_scenario(busy, "--seed", "2");
    ck_assert_str_ne(json_text(other->result, "exact fingerprint"),
                     json_text(run->result, "exact fingerprint"));
    ck_assert_str_ne(outcome_file(other, "output/1-sh.out"), output);
}

SLOW_TEST(a_cold_run_and_parallel_ones_are_the_same)
{
    const char *cold = figures_of(run_scenario(busy, "--seed=1", "--cold")->folder);
    assert_same_text(figures_of(run_scenario(busy, "--seed=1")->folder), cold);

    const char *guest = guest_of(run_scenario(busy, "--seed=1", "-k", "default"));
    test_write("one.yaml", busy);
    test_write("two.yaml", busy);
    assert_status(
        coldread("run", "one.yaml", "two.yaml", "--seed=1", "-j2", "-k", "default", "-o", "both"),
        0);
    for (const char *const *name = (const char *const[]){"one", "two", NULL}; *name; name++) {
        JsonNode *result = json_load(test_format("both/default/%s/result.json", *name));
        ck_assert_str_eq(guest_of(&(Outcome){.result = result}), guest);
    }
}

/* A scenario, its vCPUs, and its scheduler if it has one. */
SLOW_TEST_EACH(twenty_runs_beside_hogs_are_identical, "wakeup-latency 1", "wakeup-latency 1 fifo",
               "noisy-neighbour 2", "noisy-neighbour 2 vtime", "cgroup-churn 2",
               "cgroup-churn 2 vtime", "ping-pong 4", "ping-pong 4 vtime", "wake-chain 8",
               "wake-chain 8 vtime")
{
    char **words = test_keep(g_strsplit(param, " ", -1));
    const char *options =
        test_format("-k default --seed=7 --duration=500ms --cpus=%s %s%s", words[1],
                    words[2] ? "--scheduler=" : "", words[2] ? words[2] : "");
    run_shell("\"$COLDREAD\" run %s %s --into first", words[0], options);
    Outcome alone = {.result = json_load("first/result.json")};
    ck_assert_double_ge(json_number(alone.result, "duration_us"), 5e5);
    const char *first = figures_of("first");

    /* The runs hold each other up too. */
    test_start_hogs(1);
    run_shell("\"$COLDREAD\" run $(yes %s | head -n %d) %s -j %u -o rest", words[0], RUNS - 1,
              options, g_get_num_processors() + 1);
    double waited = 0;
    for (guint i = 1; i < RUNS; i++) {
        const char *folder =
            test_format("rest/default/%s%s", words[0], i > 1 ? test_format("-%u", i) : "");
        assert_same_text(figures_of(folder), first);
        waited +=
            json_number(json_load(test_format("%s/result.json", folder)), "host vcpu_wait_share");
    }
    assert_between(waited / (RUNS - 1), 0.1, 1);
    test_report("%s, with the vCPUs kept waiting for %.0f%% of the time", guest_of(&alone),
                100 * waited / (RUNS - 1));
}

/* Reclaim clears the accessed bits of pages, by which a guest can tell what QEMU's TLB holds. */
SLOW_TEST_EACH(a_shipped_scenario_repeats, "memory-pressure", "cpu-hotplug", "fork-storm",
               "odd-machine")
{
    ASSERT_REPEATS(param, "--seed=3");
}

SLOW_TEST(a_loader_a_trace_and_a_file_system_repeat)
{
    static const char yaml[] =
        "duration: 1s\nscratch: /mnt\ntrace: wakeup-latency\ncgroups:\n"
        "  a: {work: [{kind: spin, count: 3}, {kind: bursty},\n"
        "    {run: 'dd if=/dev/urandom of=/mnt/x bs=64k count=8 conv=fsync; md5sum /mnt/x'}]}\n"
        "steps: [{at: 450ms, offline: last}]\n";
    const char *program = test_example_scheduler("7.3", "scx_simple");
    Outcome *run = ASSERT_REPEATS(yaml, "--seed=4", "-k", "debian:7.3", "--scheduler", program);
    assert_verdict(run, "pass");
    /* The run goes by what it sees of the restart, but not by the looks that the interval adds. */
    ck_assert_double_gt(json_number(run->result, "left_out_us"), 0);
    ck_assert_str_eq(guest_of(run_scenario(yaml, "--seed=4", "-k", "debian:7.3", "--scheduler",
                                           program, "--freeze-every=13ms")),
                     guest_of(run));
}

SLOW_TEST(a_guest_whose_agent_is_starved_repeats)
{
    static const char yaml[] = "machine: 1\nduration: 3s\ninclude: [/usr/bin/chrt]\nsysctls: "
                               "{kernel.sched_rt_runtime_us: -1}\n"
                               "cgroups: {a: {work: [{run: 'sleep 0.2; exec chrt -f 99 sh -c "
                               "\"while :; do :; done\"'}]}}\n";
    Outcome *run = ASSERT_REPEATS(yaml, "--seed=5", "--hang-timeout=1s");
    assert_cause(run, "guest-hung", "run");
    ck_assert_str_eq(
        guest_of(run_scenario(yaml, "--seed=5", "--hang-timeout=1s", "--freeze-every=9ms")),
        guest_of(run));
}

SLOW_TEST_EACH(a_failure_and_its_post_mortem_repeat, "raises_error", "runs_nothing")
{
    static const char yaml[] = "duration: 4s\ncgroups: {a: {work: [{kind: bursty, count: 3}]}}\n";
    Outcome *run = ASSERT_REPEATS(yaml, "--seed=6", "--scheduler", test_scheduler(param));
    assert_verdict(run, "fail");
    ck_assert_str_eq(guest_of(run_scenario(yaml, "--seed=6", "--scheduler", test_scheduler(param),
                                           "--freeze-every=17ms")),
                     guest_of(run));
}

SLOW_TEST_EACH(the_end_of_a_guest_repeats, "c", "b", "o")
{
    char *yaml = test_format("duration: 2s\ncgroups: {a: {work: [{kind: spin},\n"
                             "  {run: 'sleep 0.2; echo %s > /proc/sysrq-trigger'}]}}\n",
                             param);
    Outcome *run = run_scenario(yaml, "--seed=8");
    assert_verdict(run, "fail");
    assert_contains(outcome_causes(run), *param == 'c' ? "kernel-panic" : "guest-stopped");
    const char *fingerprint = json_text(run->result, "exact fingerprint");
    ck_assert_str_eq(json_text(run_scenario(yaml, "--seed=8", "--freeze-every=3ms")->result,
                               "exact fingerprint"),
                     fingerprint);
}

TEST(what_cannot_be_exact_is_refused_by_name)
{
    test_write("shared/file", "");
    const struct {
        Outcome *outcome;
        const char *named;
    } refusals[] = {
        {coldread("run", "lone-spinner", "--seed=1", "--share", "shared"), "/shared is live"},
        {coldread("run", "lone-spinner", "--seed=1", "--userland", "host"), "the userland host"},
        {coldread("run", "lone-spinner", "--seed=1", "--accel", "kvm"), "--seed needs emulation"},
        {coldread("run", "lone-spinner", "--seed=-1"), "--seed takes a whole number"},
        {coldread("debug", "lone-spinner", "--seed=1", "--gdb"), "gdb"},
        {coldread("shell", "--seed=1"), "its terminal"},
        {coldread("exec", "--seed=1", "--", "true"), "its terminal"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(refusals); i++) {
        assert_status(refusals[i].outcome, 2);
        assert_contains(refusals[i].outcome->err, refusals[i].named);
    }
}

SLOW_TEST(the_repeats_of_a_matrix_take_a_seed_each)
{
    test_write("busy.yaml", busy);
    test_write("m.yaml", "kernels: [default]\nscenarios: [busy.yaml]\nrepeat: 2\nseed: 1\n");
    assert_status(coldread("matrix", "m.yaml", "-o", "out"), 0);
    JsonNode *first = json_load("out/default/default/default/busy/result.json");
    JsonNode *second = json_load("out/default/default/default/busy@2/result.json");
    ck_assert_double_eq(json_number(first, "exact seed"), 1);
    ck_assert_double_eq(json_number(second, "exact seed"), 2);
    assert_status(coldread("replay", "out/default/default/default/busy@2"), 0);
}
