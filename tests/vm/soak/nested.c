/* Real KVM, on any host: coldread runs inside its own guest, whose emulated CPU has SVM. */
#include "kernels/cache/folder.h"
#include "tests/support/host.h"
#include "tests/support/live.h"
#include "tests/support/process.h"

/* The same for each inner scenario, so that one saved VM serves them. */
#define INNER_MACHINE                                                                              \
    "machine: {cpus: 1, memory: 256M}\nkernel_args: rcupdate.rcu_cpu_stall_timeout=8\n"

/* Each detector would fire after 8 s. */
static const char healthy[] =
    INNER_MACHINE "duration: 4s\nscheduler: fifo\n"
                  "sysctls: {kernel.watchdog_thresh: 4, kernel.hung_task_timeout_secs: 8}\n"
                  "cgroups: {crowd: {work: [{kind: spin, count: 3}]}}\n"
                  "steps: [{at: 1s, pause: 35s}, {at: 2500ms, phase: late}]\n"
                  "expect: [{cgroup: crowd, metric: cpu.some, min: 80%},\n"
                  "  {cgroup: crowd, metric: io.full, max: {kvm: 1%, tcg: 2%}}]\n";

/* The soft lockup has to come before the RCU stall, whose report resets that detector. */
static const char faulty[] =
    INNER_MACHINE "duration: 25s\nstall_after: never\ninclude: [module/faulty.ko]\n"
                  "sysctls: {kernel.watchdog_thresh: 2, kernel.hung_task_timeout_secs: 1}\n"
                  "cgroups: {a: {work: [{run: insmod module/faulty.ko, status: any}]}}\n";

static const char crowded[] = INNER_MACHINE "duration: 2s\ncgroups: {a: {work: [{kind: spin}]}}\n"
                                            "expect: [{metric: io.full, min: 90%}]\n";

/* It sleeps as a hung task, gives up the TSC, and then keeps the CPU with a grace period open. */
static const char module_source[] =
    "#include <linux/delay.h>\n"
    "#include <linux/module.h>\n"
    "MODULE_LICENSE(\"GPL\");\n"
    "static int __init provoke(void)\n"
    "{\n"
    "    unsigned long before;\n"
    "    ktime_t end;\n"
    "    msleep(4000);\n"
    "    mark_tsc_unstable(\"a test\");\n"
    "    do {\n"
    "        before = get_state_synchronize_rcu();\n"
    "        start_poll_synchronize_rcu();\n"
    "        while (get_state_synchronize_rcu() == before)\n"
    "            yield();\n"
    "    } while (poll_state_synchronize_rcu(before));\n"
    "    for (end = ktime_add_ms(ktime_get(), 13000); ktime_before(ktime_get(), end);)\n"
    "        barrier();\n"
    "    return 0;\n"
    "}\n"
    "module_init(provoke);\n";

static const char prelude[] =
    "set -ex\n"
    "echo libvirt-qemu:x:900:900::/:/bin/false >>/etc/passwd\n"
    "echo libvirt-qemu:x:900: >>/etc/group\n"
    "echo /lib/x86_64-linux-gnu >>/etc/ld.so.conf\n"
    "mkdir -p /var/tmp /dev/shm /tmp/out\n"
    "chmod 755 /root; chmod 666 /dev/kvm /dev/null /dev/urandom\n"
    "run() {\n"
    "    out=$1 scenario=$2; shift 2\n"
    "    \"$PWD/prefix/bin/coldread\" run inner/$scenario.yaml -k \"$PWD/bzImage\" \\\n"
    "        --into /tmp/out/$out --boot-timeout 5min --hang-timeout 2min \"$@\" ||\n"
    "        test -s /tmp/out/$out/result.json\n"
    "}\n";

static const char outer[] =
    "duration: 30min\nfreeze_every: 2s\npsi_window: 2s\nstall_after: never\n"
    "modules: [kvm-amd]\n"
    "include: [prefix, bzImage, inner, script.sh, /usr/bin/qemu-system-x86_64,\n"
    "  /usr/share/qemu, /usr/share/seabios, /usr/share/libvirt, /usr/lib/x86_64-linux-gnu/qemu,\n"
    "  /usr/lib/x86_64-linux-gnu/libvirt/connection-driver]\n"
    "cgroups: {host: {work: [{run: 'sh script.sh >/tmp/log 2>&1; echo $? >/tmp/status'}]}}\n";

static Run *start_outer_guest(guint cpus, const char *script)
{
    test_write("inner/healthy.yaml", healthy);
    test_write("script.sh", test_format("%s%s", prelude, script));
    assert_status(run_program("cp", test_kernel("small")->image_path, "bzImage"), 0);
    test_install("prefix");

    /* Without XSAVE, whose emulated sizes make the inner kernel warn. */
    return live_start(
        "debian:6.12",
        test_format("machine: {cpus: %u, memory: 3G, cpu_features: [+svm, -xsave]}\n%s", cpus,
                    outer));
}

/* Boots a guest that has KVM and coldread, and waits there for @script to succeed. */
static Run *run_in_outer_guest(guint cpus, const char *script)
{
    Run *run = start_outer_guest(cpus, script);
    const char *status;
    while (!*(status = live_shell(run, "cat /tmp/status 2>/dev/null; true")))
        live_advance(run, 2 * G_USEC_PER_SEC);
    ck_assert_msg(g_str_equal(status, "0\n"), "%s", live_shell(run, "tail -n 40 /tmp/log"));
    return run;
}

/* The result of the inner run @name, which must have had KVM and @verdict. */
static Outcome *inner_outcome(Run *run, const char *name, const char *verdict)
{
    Outcome *outcome = test_keep(g_new0(Outcome, 1));
    outcome->result = json_parse(live_shell(run, test_format("cat /tmp/out/%s/result.json", name)));
    ck_assert_msg(g_str_equal(json_text(outcome->result, "verdict"), verdict), "%s is %s: %s", name,
                  json_text(outcome->result, "verdict"), outcome_reasons(outcome));
    ck_assert_str_eq(json_text(outcome->result, "accel"), "kvm");
    return outcome;
}

static void assert_unharmed_by_the_long_freeze(Run *run, const char *name)
{
    JsonNode *result = inner_outcome(run, name, "pass")->result;
    ck_assert_int_eq(json_truth(result, "warm"), g_str_equal(name, "warm"));
    ck_assert(json_number(result, "verify compared") > 0);
    ck_assert_double_eq(json_number(result, "expectations[metric=io.full] max"), 0.01);

    double duration_us = json_number(result, "duration_us");
    double stall_us = json_number(result, "cgroups[path=crowd] psi cpu.some stall_us");
    double irq_us = json_number(result, "system psi irq.full phases late stall_us");
    double wait_share = json_number(result, "host vcpu_wait_share");
    test_report("%s: boot %.1f s; %.2f s of stall in %.2f s around a 35 s freeze; %.0f ms in "
                "interrupts after it; the vCPU waited for %.0f%%",
                name, json_number(result, "boot_us") / 1e6, stall_us / 1e6, duration_us / 1e6,
                irq_us / 1e3, 100 * wait_share);
    assert_between(duration_us, 4e6, 6e6);
    assert_between(stall_us, 0.8 * duration_us, duration_us);
    assert_between(irq_us, 1e3, duration_us);

    /* The vCPU shares the only CPU with QEMU and the runner. Its wait is a share of the time for
     * which the guest was not held: its own time, and that which the freezes took to come and go.
     */
    double expected_share = json_number(result, "host vcpu_wait_us") / duration_us;
    assert_between(expected_share, 0.02, 0.9);
    assert_between(wait_share, 0.4 * expected_share, 1.1 * expected_share);
}

static void build_faulty_module(void)
{
    g_autofree char *objects = cache_path("builds", "small", "objects", NULL);
    test_kernel("small");
    test_write("inner/faulty.yaml", faulty);
    test_write("source/Kbuild", "obj-m := faulty.o\n");
    test_write("source/faulty.c", module_source);
    assert_status(run_program("make", "-C", objects, test_format("M=%s", test_path("source"))), 0);
    assert_status(run_shell("install -D source/faulty.ko inner/module/faulty.ko"), 0);
}

static void assert_every_detector_fired(const Outcome *outcome)
{
    assert_reason(outcome, "unexpected hung-task on the console: INFO: task insmod");
    assert_reason(outcome, "unexpected soft-lockup on the console: watchdog: BUG: soft lockup");
    assert_reason(outcome, "unexpected rcu-stall on the console: rcu: INFO: rcu_");
    test_report("%s: the detectors fired among %.0f freezes in %.1f s",
                json_text(outcome->result, "accel"), json_number(outcome->result, "freezes count"),
                json_number(outcome->result, "duration_us") / 1e6);
    ck_assert(json_number(outcome->result, "freezes count") > 50);

    assert_contains(json_text(outcome->result, "absent irq.full"), "IRQ time accounting off");
    ck_assert(json_is_null(outcome->result, "system psi irq.full"));
    ck_assert(json_is_null(outcome->result, "cgroups[path=a] psi irq.full"));
}

SLOW_TEST(the_faulty_module_fails_under_emulation)
{
    build_faulty_module();
    Outcome *outcome = run_scenario("inner/faulty.yaml", "-k", "small", "--accel", "tcg",
                                    "--hang-timeout", "2min");
    assert_verdict(outcome, "fail");
    assert_every_detector_fired(outcome);
}

/* On one CPU: where there are two, a guest of emulated SVM hangs as it boots. */
SLOW_TEST(freezes_neither_trip_nor_silence_the_guests_detectors)
{
    build_faulty_module();
    test_write("inner/crowded.yaml", crowded);
    g_autoptr(LiveRun) run = run_in_outer_guest(1, "run cold healthy --verify\n"
                                                   "run warm healthy --verify --accel kvm\n"
                                                   "run faulty faulty\n"
                                                   "run crowded crowded --freeze-every 20ms\n");
    assert_unharmed_by_the_long_freeze(run, "cold");
    assert_unharmed_by_the_long_freeze(run, "warm");

    Outcome *failed = inner_outcome(run, "faulty", "fail");
    ck_assert(json_truth(failed->result, "warm"));
    assert_every_detector_fired(failed);

    /* QEMU and the runner are load enough. Beside a spinner as well, a guest of emulated SVM can
     * stop answering. */
    JsonNode *busy = inner_outcome(run, "crowded", "fail")->result;
    test_report("the vCPU waited for %.0f%% of the crowded run",
                100 * json_number(busy, "host vcpu_wait_share"));
    assert_contains(json_text(busy, "warnings[0]"), "the host kept the vCPUs waiting");
}

SLOW_TEST(a_machine_that_cannot_be_had_is_skipped)
{
    test_write("inner/features.yaml", "machine: {paging: 5, cpu_features: [+avx512f, +smap]}\n"
                                      "cgroups: {a: {work: [{kind: spin}]}}\n");
    g_autoptr(LiveRun) run =
        run_in_outer_guest(1, "run features features\n"
                              "run fewer healthy --cold --cpus 2 --append nr_cpus=1\n"
                              "run clock healthy --cold --append no-kvmclock\n");
    ck_assert_str_eq(json_text(inner_outcome(run, "features", "skip")->result, "reasons[0]"),
                     "the machine asks for CPU features that this host's KVM lacks: "
                     "la57 (5-level paging), avx512f");
    Outcome *fewer = inner_outcome(run, "fewer", "skip");
    assert_reason(fewer, "with nr_cpus=1 the guest came up with 1 of the machine's 2 CPUs");
    ck_assert_double_eq(json_number(fewer->result, "machine cpus"), 1);
    assert_reason(inner_outcome(run, "clock", "skip"), "CONFIG_KVM_GUEST=y");
}

/* The inner guest need not boot for this. Its vCPU is pinned before it first runs. */
SLOW_TEST(a_vcpu_is_pinned_to_the_cpu_asked_for)
{
    g_autoptr(LiveRun) run = run_in_outer_guest(
        2, "run pinned healthy --pin 1 &\n"
           "until grep -qs '[1-9]' /sys/kernel/debug/kvm/*/exits; do kill -0 $!; sleep 1; done\n"
           "vcpu=$(grep -ls 'CPU 0/KVM' /proc/*/task/*/comm || true)\n"
           "grep Cpus_allowed_list ${vcpu%comm}status >/tmp/out/affinity\n");
    ck_assert_str_eq(live_shell(run, "cat /tmp/out/affinity"), "Cpus_allowed_list:\t1\n");
}

/* TCG's VMRUN loads a nested guest's DR7 without arming it, so the watchpoint cannot fire here. */
SLOW_TEST(kvm_takes_the_watchpoint_for_a_schedulers_error)
{
    test_write("inner/failing.yaml", "duration: 60s\nfreeze_every: 2s\nstall_after: never\n"
                                     "machine: {cpus: 1}\n"
                                     "cgroups: {a: {work: [{kind: spin}]}}\n");
    assert_status(
        run_program("cp", test_build_path("tests/schedulers/raises_error.bpf.o"), "inner/"), 0);
    g_autoptr(LiveRun) run =
        run_in_outer_guest(1, "run failing failing --scheduler inner/raises_error.bpf.o\n");
    Outcome *outcome = inner_outcome(run, "failing", "fail");
    assert_cause(outcome, "scheduler-lost", "raises_error: SCX_EXIT_ERROR_BPF");
    assert_lacks(live_shell(run, "cat /tmp/out/failing/result.json"), "may not be frozen");
    ck_assert_double_gt(json_number(outcome->result, "scheduler confirmed_freezes"), 0);
}

/* Each run looks for the last one's file. kvm-clock goes back too, or the uptimes would add up. */
SLOW_TEST(a_guest_under_kvm_is_reset)
{
    static const char *const names[] = {"a", "b", "c"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        test_write(test_format("inner/suite/%s.yaml", names[i]),
                   INNER_MACHINE "duration: 8s\nfreeze_every: 500ms\npsi_window: 500ms\n"
                                 "cgroups:\n  crowd: {work: [{kind: spin, count: 3}]}\n"
                                 "  look: {work: [{run: 'mkdir /tmp/mark && cat /proc/uptime', "
                                 "status: 0, name: look}]}\n"
                                 "expect: [{cgroup: crowd, metric: cpu.some, min: 80%}]\n");
    g_autoptr(LiveRun) run = run_in_outer_guest(
        1, "\"$PWD/prefix/bin/coldread\" run inner/suite -k \"$PWD/bzImage\" -o /tmp/all \\\n"
           "    --scheduler fifo --boot-timeout 5min --hang-timeout 2min\n"
           "mv /tmp/all/*/[abc] /tmp/out\n");
    double uptime_s[G_N_ELEMENTS(names)];
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        JsonNode *result = inner_outcome(run, names[i], "pass")->result;
        ck_assert_int_eq(json_truth(result, "reset"), i > 0);
        uptime_s[i] = g_ascii_strtod(
            live_shell(run, test_format("cat /tmp/out/%s/output/*.out", names[i])), NULL);
        test_report("%s began at an uptime of %.2f s", names[i], uptime_s[i]);
        assert_between(uptime_s[i], 0.1, uptime_s[0] + 4);
    }
}
