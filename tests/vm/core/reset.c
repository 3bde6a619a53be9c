/* Runs that share a VM. */
#include "host/vm/libvirt/driver.h"
#include "host/vm/private.h"
#include "runner/base/text.h"
#include "tests/support/host.h"
#include "tests/support/live.h"
#include "tests/support/process.h"

#include <sys/stat.h>

#define MARK "left-behind-"

/* Turning on schedstats patches the kernel's text. /proc/self/sched would still show them if QEMU
 * kept its translation of that text. */
static const char dirty[] =
    "echo " MARK "$((6 * 7)) | tee /tmp/file /dev/vda /dev/console >/dev/kmsg\n"
    "sync; date -s 2001-01-01; hostname other\n"
    "echo 1 >/proc/sys/kernel/sched_schedstats\n"
    "echo 0 >/sys/devices/system/cpu/cpu1/online\n"
    "grep -q wait_count /proc/self/sched\n";

static const char look[] =
    "ls /tmp/file; head -c 4096 /dev/vda | tr -d '\\0'; dmesg | grep " MARK "\n"
    "grep -c wait_count /proc/self/sched\n"
    "hostname; cat /sys/devices/system/cpu/online /proc/sys/kernel/tainted\n"
    "[ $(date +%s) -ge $SINCE ] && echo today\n";

static void write_scenario(const char *name, const char *script, const char *more)
{
    test_write(test_format("%s.sh", name), script);
    test_write(test_format("%s.yaml", name),
               test_format("duration: until-done\ninclude: [%s.sh]\n%s\n"
                           "cgroups: {a: {work: {run: 'SINCE=%ld sh %s.sh'}}}\n",
                           name, more, (long)time(NULL) - 1, name));
}

static JsonNode *result_of(const char *name)
{
    return json_load(test_format("out/default/%s/result.json", name));
}

static void assert_run(const char *name, const char *verdict, gboolean reset)
{
    ck_assert_str_eq(json_text(result_of(name), "verdict"), verdict);
    ck_assert_msg(json_truth(result_of(name), "reset") == reset, "%s was %sreset", name,
                  reset ? "not " : "");
}

static void assert_looked_at_a_clean_guest(const char *name)
{
    ck_assert_str_eq(run_shell("cat out/default/%s/output/*.out", name)->out,
                     "0\ncoldread\n0-1\n0\ntoday\n");
    const char *console = test_read(test_format("out/default/%s/console.log", name));
    assert_lacks(console, MARK);
    assert_lacks(console, "panic");
}

TEST(nothing_is_left_of_a_run_that_dirties_the_guest_or_panics)
{
    test_need_feature("CONFIG_SCHEDSTATS");
    write_scenario("dirty", dirty, "");
    write_scenario("panic", test_format("%secho c >/proc/sysrq-trigger\n", dirty), "");
    write_scenario("look", look, "");
    write_scenario("again", look, "");
    assert_status(coldread("run", "dirty.yaml", "look.yaml", "panic.yaml", "again.yaml", "-k",
                           "default", "-o", "out"),
                  1);
    assert_run("dirty", "pass", FALSE);
    assert_contains(test_read("out/default/dirty/console.log"), MARK "42");
    assert_run("look", "pass", TRUE);
    assert_looked_at_a_clean_guest("look");
    assert_run("panic", "fail", TRUE);
    assert_run("again", "pass", TRUE);
    assert_looked_at_a_clean_guest("again");
}

/* A run that inherited the time of the one before would start later than that one ended. */
static void check_clocks(const char *option)
{
    static const char now[] = "echo now >/dev/kmsg; cut -d' ' -f1 /proc/uptime\n"
                              "dmesg | tail -n 1 | tr -d '[' | cut -d] -f1\n";
    write_scenario("first", test_format("sleep 6\n%s", now), "");
    write_scenario("second",
                   test_format("cpu=/sys/devices/system/cpu/cpu1/online\n"
                               "echo 0 >$cpu; echo 1 >$cpu; taskset -p 2 $$ >/dev/null\n%s",
                               now),
                   "");
    assert_status(
        coldread("run", "first.yaml", "second.yaml", "-k", "default", "-o", "out", option), 0);
    assert_run("second", "pass", TRUE);
    double clocks[4];
    char *text =
        run_shell("cat out/default/first/output/*.out out/default/second/output/*.out")->out;
    for (guint i = 0; i < G_N_ELEMENTS(clocks); i++)
        clocks[i] = g_ascii_strtod(text, &text);
    assert_between(clocks[2], 0.1, clocks[0] - 1);
    assert_between(clocks[3], 0.1, clocks[1] - 1);
}

TEST(the_clocks_go_back_too)
{
    check_clocks("--accel=auto");
}

SLOW_TEST(so_they_do_under_icount)
{
    check_clocks("--icount");
}

static guint count_in_ram(Machine *machine, const char *text)
{
    g_autoptr(GError) error = NULL;
    ck_assert(machine_freeze(machine, &error));
    guint count = 0;
    static char chunk[1 << 20];
    for (guint64 at = 0; at < 512 << 20; at += sizeof chunk)
        count +=
            memory_read(machine_target(machine)->memory, phys(at), chunk, sizeof chunk, NULL) &&
            memmem(chunk, sizeof chunk, text, strlen(text));
    return count;
}

/* A fresh QEMU has the kernel's image, and copies it into RAM at each reset of its own. */
SLOW_TEST_EACH(no_byte_of_ram_is_left, "warm", "booted")
{
    if (g_str_equal(param, "booted"))
        g_setenv("COLDREAD_WARM_LIMIT", "0", TRUE);
    g_autoptr(GError) error = NULL;
    const Kernel *kernel = test_kernel("default");
    MachineOptions options = {.reused = TRUE};
    Ui ui = {.quiet = TRUE};
    VmShape shape = {.nodes = 1, .llcs = 1, .cores = 2, .threads = 1, .memory_bytes = 512 << 20};
    BootSpec spec = {.shape = &shape, .kernel_args = g_str_equal(param, "warm") ? NULL : "unsaved"};
    g_autoptr(Machine) machine = machine_new(kernel, &options, &ui);
    for (guint round = 0; round < 2; round++) {
        machine_assign(machine, kernel, &options, &ui);
        ck_assert_msg(machine_boot(machine, &spec, &error), "%s", error->message);
        ck_assert_int_eq(machine_boot_record(machine)->reset, round == 1);
        ck_assert_uint_eq(count_in_ram(machine, MARK "42"), 0);
        const char *argv[] = {AGENT_SHELL, "yes " MARK "$((6 * 7)) | head -c 20000000 >/tmp/f",
                              NULL};
        ck_assert(machine_resume(machine, &error));
        ck_assert_int_eq(
            agent_run(machine_agent(machine), &(SpawnSpec){.argv = argv}, NULL, NULL, &error), 0);
        ck_assert_uint_ge(count_in_ram(machine, MARK "42"), 19);
    }
}

static guint64 count_flushes(Machine *machine)
{
    g_autofree char *figures = driver_ask(machine_vm(machine)->domain, "info jit", NULL);
    const char *count = figures ? strstr(figures, "TB flush count") : NULL;
    ck_assert_ptr_nonnull(count);
    return g_ascii_strtoull(count + strlen("TB flush count"), NULL, 10);
}

/* Each round finds schedstats off, and leaves the kernel's text patched to have them on. */
static guint64 flushes_in_resets(void)
{
    test_need_feature("CONFIG_SCHEDSTATS");
    g_autoptr(GError) error = NULL;
    const Kernel *kernel = test_kernel("default");
    MachineOptions options = {.accel = ACCEL_TCG, .reused = TRUE};
    Ui ui = {.quiet = TRUE};
    VmShape shape = {.nodes = 1, .llcs = 1, .cores = 2, .threads = 1, .memory_bytes = 512 << 20};
    const char *argv[] = {AGENT_SHELL,
                          "! grep -q wait_count /proc/self/sched && "
                          "echo 1 >/proc/sys/kernel/sched_schedstats && "
                          "grep -q wait_count /proc/self/sched",
                          NULL};
    g_autoptr(Machine) machine = machine_new(kernel, &options, &ui);
    guint64 at_first = 0;
    for (guint round = 0; round < 3; round++) {
        machine_assign(machine, kernel, &options, &ui);
        ck_assert_msg(machine_boot(machine, &(BootSpec){.shape = &shape}, &error), "%s",
                      error->message);
        ck_assert_int_eq(machine_boot_record(machine)->reset, round > 0);
        ck_assert_int_eq(
            agent_run(machine_agent(machine), &(SpawnSpec){.argv = argv}, NULL, NULL, &error), 0);
        at_first = round ? at_first : count_flushes(machine);
    }
    return count_flushes(machine) - at_first;
}

TEST(only_the_code_of_changed_pages_is_translated_again)
{
    if (run_shell("grep -q qemu_ram_foreach_block \"$(command -v qemu-system-x86_64)\"")->status ||
        g_getenv("COLDREAD_QEMU"))
        test_skip("this QEMU is not known to export its functions");
    ck_assert_uint_eq(flushes_in_resets(), 0);
}

SLOW_TEST(a_qemu_without_the_module_translates_all_again)
{
    char *qemu =
        test_write("qemu", "#!/bin/sh\nunset LD_PRELOAD\nexec qemu-system-x86_64 \"$@\"\n");
    ck_assert(chmod(qemu, 0755) == 0 && chmod(".", 0755) == 0);
    g_setenv("COLDREAD_QEMU", qemu, TRUE);
    ck_assert_uint_ge(flushes_in_resets(), 2);
}

TEST(an_overlay_over_the_hosts_files_is_not_passed_on)
{
    test_need_namespaces();
    write_scenario("dirty", "touch /usr/bin/mine ./mine /out/kept\n",
                   "userland: host\nshares: [{from: shared, to: /out, writable: true}]");
    write_scenario("look", "ls /usr/bin/mine ./mine; ls /out\n",
                   "userland: host\nshares: [{from: other, to: /out}]");
    test_write("shared/old", "");
    test_write("other/theirs", "");
    assert_status(coldread("run", "dirty.yaml", "look.yaml", "-k", "default", "-o", "out"), 0);
    ck_assert_str_eq(run_shell("cat out/default/look/output/*.out")->out, "theirs\n");
    assert_run("look", "pass", TRUE);
    ck_assert(g_file_test("shared/kept", G_FILE_TEST_EXISTS));
}

/* The script's $qemus are those below the runner, oldest first, once the run "wait" has begun. */
static Outcome *interfere(const char *scenarios, const char *script)
{
    test_write("first.yaml", "{duration: 100ms, cgroups: {a: {work: {kind: spin}}}}");
    test_write("last.yaml", "{duration: 100ms, cgroups: {a: {work: {kind: spin}}}}");
    return run_shell("$COLDREAD run %s -k default -o out & runner=$!\n"
                     "until [ -s out/default/wait/samples.jsonl ]; do kill -0 $runner || exit 99; "
                     "sleep .02; done\n"
                     "qemus=$(for worker in $(ps -o pid= --sort start_time --ppid $runner); do\n"
                     "    pgrep -P $worker -f 'qemu-system.* guest='; done)\n"
                     "%s\nwait $runner",
                     scenarios, script);
}

SLOW_TEST_EACH(a_qemu_that_dies_or_hangs_costs_only_its_own_run, "KILL", "STOP")
{
    test_write("wait.yaml", "{duration: 5min, cgroups: {a: {}}}");
    assert_status(
        interfere("first.yaml wait.yaml last.yaml", test_format("kill -%s $qemus", param)), 3);
    assert_run("first", "pass", FALSE);
    assert_run("wait", "broken", TRUE);
    assert_contains(json_text(result_of("wait"), "reasons[0]"), "QEMU");
    assert_run("last", "pass", FALSE);
}

SLOW_TEST_EACH(a_qemu_that_is_lost_while_it_waits_costs_nothing, "KILL", "STOP")
{
    test_write("wait.yaml", "{machine: 1, duration: 2s, cgroups: {a: {}}}");
    assert_status(interfere("first.yaml wait.yaml last.yaml",
                            test_format("set -- $qemus; kill -%s $1", param)),
                  0);
    assert_run("last", "pass", FALSE);
}

TEST(a_worker_whose_folders_are_removed_is_replaced)
{
    test_write("wait.yaml", "{duration: 2s, cgroups: {a: {}}}");
    interfere("first.yaml wait.yaml last.yaml",
              "rm -r $(ps -ww -o args= $qemus |\n"
              "    grep -oE '/[^ \"=]*/coldread-vm-[0-9a-f]+(-files)?' | sort -u)");
    assert_run("last", "pass", FALSE);
}

TEST(a_killed_runner_leaves_neither_a_busy_vm_nor_a_waiting_one)
{
    test_write("wait.yaml", "{machine: 1, duration: 5min, cgroups: {a: {}}}");
    Outcome *outcome = interfere(
        "first.yaml wait.yaml last.yaml",
        "set -- $qemus; echo $#\n"
        "folders=$(ps -ww -o args= $qemus | grep -oE '/[^ \"=]*/coldread-vm-[0-9a-f]+(-files)?')\n"
        "kill -KILL $runner\n"
        "for try in $(seq 600); do\n"
        "    left=$(ps -o stat= $qemus | grep -v Z; ls -d $folders 2>/dev/null)\n"
        "    [ -n \"$left\" ] || break; sleep .05\n"
        "done; echo \"left: $left\"");
    assert_status(outcome, 137);
    ck_assert_str_eq(outcome->out + strlen(outcome->out) - strlen("2\nleft: \n"), "2\nleft: \n");
}

TEST(the_cells_of_a_matrix_share_vms_and_keep_their_own_logs)
{
    test_write("one.yaml", "{duration: 100ms, cgroups: {a: {}}}");
    test_write("m.yaml",
               "{kernels: default, topologies: ['1', '2'], scenarios: one.yaml, repeat: 2}");
    assert_status(coldread("matrix", "m.yaml", "-j", "1", "-o", "out"), 0);
    ck_assert_str_eq(run_shell("grep -rl '\"reset\": true' out --include=result.json | wc -l")->out,
                     "2\n");
    ck_assert_str_eq(run_shell("grep -rhc ^PASS out --include=runner.log")->out, "1\n1\n1\n1\n");
}

SLOW_TEST_EACH(verdicts_do_not_depend_on_how_the_guest_started, "default", "debian:6.1",
               "debian:7.3")
{
    test_write("s/1.yaml", "{duration: 100ms, cgroups: {a: {}}}");
    test_write("s/crowd.yaml",
               "duration: 1s\nmachine: 2\n"
               "cgroups: {a: {set: {cpuset.cpus: 0}, work: {kind: spin, count: 3}}}\n"
               "expect: [{cgroup: a, metric: cpu.some, min: 95%}]\n");
    test_write("s/missed.yaml", "duration: 1s\ncgroups: {a: {work: {kind: spin, count: 6}}}\n"
                                "expect: [{cgroup: a, metric: cpu.some, max: 5%}]\n");
    test_write("s/oops.yaml", "duration: 1s\ncgroups: {a: {}}\n"
                              "steps: [{at: 0s, run: 'echo \"<2>BUG: planted\" >/dev/kmsg'}]\n");
    assert_status(coldread("run", "s", "-k", param, "--verify", "-o", "reset"), 1);
    assert_status(coldread("run", "s", "-k", param, "--verify", "-o", "cold", "--cold"), 1);
    for (const char *const *name = WORDS("crowd", "missed", "oops"); *name; name++) {
        Outcome *warm = run_scenario(test_format("s/%s.yaml", *name), "-k", param, "--verify");
        assert_verdict(warm, g_str_equal(*name, "crowd") ? "pass" : "fail");
        ck_assert(json_truth(warm->result, "warm") && !json_truth(warm->result, "reset"));
        for (const char *const *start = WORDS("reset", "cold"); *start; start++) {
            Outcome other = {.result = json_load(g_strchomp(
                                 run_shell("ls %s/*/%s/result.json", *start, *name)->out))};
            ck_assert_int_eq(json_truth(other.result, "reset"), g_str_equal(*start, "reset"));
            ck_assert_int_eq(json_truth(other.result, "warm"), g_str_equal(*start, "reset"));
            ck_assert_str_eq(json_text(other.result, "verdict"),
                             json_text(warm->result, "verdict"));
            ck_assert_str_eq(outcome_causes(&other), outcome_causes(warm));
        }
    }
}
