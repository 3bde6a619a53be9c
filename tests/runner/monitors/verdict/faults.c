/* The lines follow the format strings of Linux 6.1 to 7.3. */
#include "runner/base/text.h"
#include "tests/runner/monitors/verdict/fake_run.h"

TEST(console_faults_are_told_apart_from_each_other_and_from_chatter)
{
    const char *cases[][2] = {
        {"BUG: kernel NULL pointer dereference, address: 0000000000000008", "oops"},
        {"Oops: int3: 0000 [#1] SMP NOPTI", "oops"},
        {"divide error: 0000 [#1] PREEMPT SMP", "oops"},
        {"WARNING: CPU: 1 PID: 9 at kernel/sched/fair.c:10 pick+0x1/0x2", "warning"},
        {"WARNING: kernel/sched/ext.c:10 at pick+0x1/0x2, CPU#0: spin/9", "warning"},
        {"WARNING: possible circular locking dependency detected", "lockdep"},
        {"WARNING: HARDIRQ-safe -> HARDIRQ-unsafe lock order detected", "lockdep"},
        {"[ BUG: Invalid wait context ]", "lockdep"},
        {"rcu: INFO: rcu_preempt self-detected stall on CPU", "rcu-stall"},
        {"rcu: INFO: rcu_sched detected expedited stalls on CPUs/tasks: {", "rcu-stall"},
        {"watchdog: BUG: soft lockup - CPU#0 stuck for 22s! [spin:9]", "soft-lockup"},
        {"INFO: task sh:9 blocked for more than 120 seconds.", "hung-task"},
        {"Memory cgroup out of memory: Killed process 9 (cache) total-vm:1kB", "oom-kill"},
        {"WARNING: at pick+0x1/0x2, CPU#0: spin/9", "warning"},
        {"WARNING: CPU: 1 PID: 9 at pick+0x1/0x2", "warning"},
        {"Kernel BUG at pick+0x1/0x2 [verbose debug info unavailable]", "oops"},
        {"general protection fault, maybe for address 0x1: 0000 [#1] SMP", "oops"},
        {"BUG: scheduling while atomic: spin/9/0x00000002", "oops"},
        {"BUG: key ffff888001234560 has not been registered!", "lockdep"},
        {"BUG: looking up invalid subclass: 8", "lockdep"},
        {"WARNING: possible irq lock inversion dependency detected", "lockdep"},
        {"WARNING: bad unlock balance detected!", "lockdep"},
        {"WARNING: spin/9 still has locks held!", "lockdep"},
        {"INFO: rcu_tasks detected stalls on tasks:", "rcu-stall"},
        {"NMI watchdog: Watchdog detected hard LOCKUP on cpu 1", "soft-lockup"},
        {"watchdog: CPU0: Watchdog detected hard LOCKUP on cpu 1", "soft-lockup"},
        {"Out of memory (oom_kill_allocating_task): Killed process 9 (cache)", "oom-kill"},
        {"INFO: task sh:9 is blocked on a mutex likely owned by task sh:8.", "none"},
        {"INFO: lockdep is turned off.", "none"},
        {"RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable", "none"},
        {"printk: debug: ignoring loglevel setting.", "none"},
        {"cache invoked oom-killer: gfp_mask=0xcc0", "none"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        FaultReport report;
        gboolean found = fault_recognise(cases[i][0], &report);
        ck_assert_str_eq(found ? fault_kind_names[report.fault] : "none", cases[i][1]);
    }
}

TEST(an_oops_with_two_headings_counts_once)
{
    FakeRun *fake = fake_run_new("cgroups:\nexpect: {console: oops, max: 4}");
    const char *const *lines = WORDS(
        "BUG: kernel NULL pointer dereference, address: 0000000000000008",
        "Oops: Oops: 0000 [#1] SMP", "kernel BUG at kernel/sched/core.c:10!",
        "WARNING: CPU: 1 PID: 9 at pick+0x1/0x2", "invalid opcode: 0000 [#2] SMP",
        "BUG: scheduling while atomic: spin/9/0x00000002", "Oops: divide error: 0000 [#3] SMP");

    for (; *lines; lines++) {
        FaultReport report;
        ck_assert(fault_recognise(*lines, &report));
        run_hear_fault(&report, fake->run);
    }
    ck_assert_double_eq(fake_worst(fake)->value, 4);
}

static void note_subject(const FaultReport *report, void *subjects)
{
    g_autoptr(Reason) reason = fault_reason(report);
    g_string_append_printf(subjects, "%s;", reason->subject);
}

TEST(the_subject_of_an_oops_is_its_function)
{
    g_autoptr(GString) subjects = g_string_new(NULL);
    FaultReader reader = {.place_prefix = "RIP: ", .listener = note_subject, .data = subjects};
    const char *const *lines = WORDS(
        "BUG: kernel NULL pointer dereference, address: 0000000000000008", "Oops: 0000 [#1] SMP",
        "CPU: 1 UID: 0 PID: 9", "RIP: 0010:pick+0x1/0x2", "RIP: 0010:later+0x1/0x2",
        "Oops: divide error: 0000 [#2] SMP", "RIP: 0010:bpf_prog_0123456789abcdef_mine+0x1/0x2",
        "Oops: 0010 [#3] SMP", "RIP: 0010:0x0", "Oops: 0000 [#4] SMP",
        "WARNING: CPU: 1 PID: 9 at warn+0x1/0x2", "kernel BUG at mm/slub.c:10!");

    for (; *lines; lines++)
        fault_reader_feed(&reader, *lines);
    fault_reader_flush(&reader);
    ck_assert_str_eq(subjects->str,
                     "pick;pick;bpf_prog_mine;Oops: N [#N] SMP;Oops: N [#N] SMP;warn;"
                     "kernel BUG at mm/slub.c:10!;");
}
