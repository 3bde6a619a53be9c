/* Real KVM, on any host: coldread runs inside its own guest, whose emulated CPU has SVM. */
#include "tests/support/live.h"
#include "tests/support/machine.h"
#include "tests/support/process.h"

static const char inner[] = "name: inner\nmachine: {cpus: 1, memory: 256M}\nduration: 3s\n"
                            "sysctls: {kernel.watchdog_thresh: 4}\nscheduler: fifo\n"
                            "cgroups: {crowd: {work: [{kind: spin, count: 3}]}}\n"
                            "steps: [{at: 1s, pause: 35s}]\n";

static const char prelude[] =
    "set -ex\n"
    "echo libvirt-qemu:x:900:900::/:/bin/false >>/etc/passwd\n"
    "echo libvirt-qemu:x:900: >>/etc/group\n"
    "mkdir -p /var/tmp /dev/shm /tmp/out\n"
    "chmod 755 /root; chmod 666 /dev/kvm /dev/null /dev/urandom\n"
    "run() {\n"
    "    out=$1; shift\n"
    "    \"$PWD/prefix/bin/coldread\" run inner.yaml -k \"$PWD/bzImage\" --into /tmp/out/$out \\\n"
    "        --verify --boot-timeout 5min --hang-timeout 2min \"$@\"\n"
    "}\n";

static const char outer[] =
    "duration: 30min\nfreeze_every: 2s\nstall_after: never\n"
    "modules: [kvm-amd]\n"
    "include: [prefix, bzImage, inner.yaml, script.sh, /usr/bin/qemu-system-x86_64,\n"
    "  /usr/share/qemu, /usr/share/seabios, /usr/share/libvirt, /usr/lib/x86_64-linux-gnu/qemu,\n"
    "  /usr/lib/x86_64-linux-gnu/libvirt/connection-driver]\n"
    "cgroups: {host: {work: [{run: 'sh script.sh >/tmp/log 2>&1; echo $? >/tmp/status'}]}}\n";

/* Boots a guest that has KVM and coldread, and waits there for @script to succeed. */
static Run *run_in_outer_guest(guint cpus, const char *script)
{
    test_write("inner.yaml", inner);
    test_write("script.sh", test_format("%s%s", prelude, script));
    assert_status(run_program("cp", test_kernel("small")->image_path, "bzImage"), 0);
    test_install("prefix");

    /* Without XSAVE, whose emulated sizes make the inner kernel warn. */
    Run *run =
        live_start("debian:6.12",
                   test_format("machine: {cpus: %u, memory: 3G, cpu_features: [+svm, -xsave]}\n%s",
                               cpus, outer));
    const char *status;
    while (!*(status = live_shell(run, "cat /tmp/status 2>/dev/null; true")))
        live_advance(run, 2 * G_USEC_PER_SEC);
    ck_assert_msg(g_str_equal(status, "0\n"), "%s", live_shell(run, "tail -n 40 /tmp/log"));
    return run;
}

/* On one CPU: where there are two, a guest of emulated SVM hangs as it boots. */
SLOW_TEST(kvm_is_chosen_verifies_freezes_and_resumes)
{
    g_autoptr(Run) run =
        run_in_outer_guest(1, "run cold\n"
                              "run warm --duration 900ms --accel kvm\n"
                              "echo 'expect: [{metric: io.full, min: 90%}]' >>inner.yaml\n"
                              "sed -i /^scheduler:/d inner.yaml\n"
                              "run crowded --duration 900ms || true\n");
    JsonNode *cold = json_parse(live_shell(run, "cat /tmp/out/cold/result.json"));
    JsonNode *warm = json_parse(live_shell(run, "cat /tmp/out/warm/result.json"));
    ck_assert_str_eq(json_text(cold, "accel"), "kvm");
    ck_assert(!json_truth(cold, "warm") && json_truth(warm, "warm"));
    ck_assert(json_number(cold, "verify compared") > 0 && json_number(warm, "verify compared") > 0);
    assert_between(json_number(cold, "host vcpu_wait_share"), 0, 1);
    double stall_us = json_number(cold, "cgroups[path=crowd] psi cpu.some kernel_total_us");
    test_report("cold boot %.1f s, warm %.1f s; %.2f s of stall around a 35 s freeze",
                json_number(cold, "boot_us") / 1e6, json_number(warm, "boot_us") / 1e6,
                stall_us / 1e6);
    assert_between(stall_us, 2.5e6, 10e6);

    /* The vCPU shares the only CPU with QEMU and the runner, which is load enough. Beside a
     * spinner as well, a guest of emulated SVM can stop answering. */
    JsonNode *crowded = json_parse(live_shell(run, "cat /tmp/out/crowded/result.json"));
    ck_assert_str_eq(json_text(crowded, "accel"), "kvm");
    test_report("the vCPU waited for %.0f%% of the failed run",
                100 * json_number(crowded, "host vcpu_wait_share"));
    assert_contains(json_text(crowded, "warnings[0]"), "the host kept the vCPUs waiting");
}

/* The inner guest need not boot for this. Its vCPU is pinned before it first runs. */
SLOW_TEST(a_vcpu_is_pinned_to_the_cpu_asked_for)
{
    g_autoptr(Run) run = run_in_outer_guest(
        2, "run pinned --pin 1 &\n"
           "until grep -qs '[1-9]' /sys/kernel/debug/kvm/*/exits; do kill -0 $!; sleep 1; done\n"
           "vcpu=$(grep -ls 'CPU 0/KVM' /proc/*/task/*/comm || true)\n"
           "grep Cpus_allowed_list ${vcpu%comm}status >/tmp/out/affinity\n");
    ck_assert_str_eq(live_shell(run, "cat /tmp/out/affinity"), "Cpus_allowed_list:\t1\n");
}
