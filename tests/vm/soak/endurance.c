/* Many runs and many freezes, with nothing wrong and nothing left behind. */
#include "host/base/files.h"
#include "runner/commands/run/run.h"
#include "runner/run/private.h"
#include "tests/support/host.h"
#include "tests/support/live.h"
#include "tests/support/process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUNS_PER_KERNEL 50
#define RESETS 1000
#define FREEZES 50000

static guint open_descriptors(void)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    guint count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count;
}

/* Whatever a run leaves running becomes this process's child. */
SLOW_TEST_EACH(fifty_runs_in_a_row, STOCK_KERNELS)
{
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    g_setenv("TMPDIR", test_path("tmp"), TRUE);
    ck_assert_int_eq(g_mkdir_with_parents("tmp", 0700), 0);
    /* Other tests have VMs in these too. */
    gboolean alone =
        test_try_tmpfs("/dev/shm", "size=64m") && test_try_tmpfs("/var/tmp", "size=512m");
    for (guint i = 0; i < RUNS_PER_KERNEL; i++) {
        Outcome *run =
            run_scenario("duration: 300ms\nfreeze_every: 20ms\n"
                         "cgroups: {a: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 3}]}}\n"
                         "expect: [{cgroup: a, metric: cpu.some, of: peak, min: 95%}]\n",
                         "-k", param, "--verify");
        assert_verdict(run, "pass");
        while (waitpid(-1, NULL, WNOHANG) > 0)
            ;
        ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
    }
    ck_assert_int_eq(rmdir("tmp"), 0);
    if (alone)
        ck_assert_str_eq(
            run_shell("find /dev/shm /var/tmp -mindepth 2 ! -path '*/qemu-*'; ls -A /dev/shm")->out,
            "");
    else
        test_report("without a mount namespace, only $TMPDIR was searched for files left behind");
}

/* Of this process and its QEMU: descriptors, mappings and anonymous memory in KiB; and the KiB in
 * the VM's folders and other files that QEMU has open. */
typedef enum {
    OUR_FDS,
    OUR_MAPS,
    OUR_KIB,
    QEMU_FDS,
    QEMU_MAPS,
    QEMU_KIB,
    FILE_KIB,
    FILES,
    HOLDING_COUNT
} Holding;

static void measure_holdings(long *held)
{
    const char *text =
        run_shell("qemu=$(pgrep -P %d -f 'qemu-system.* guest=')\n"
                  "for pid in %d $qemu; do ls /proc/$pid/fd | wc -l; wc -l </proc/$pid/maps\n"
                  "    awk '/^RssAnon/ { print $2 }' /proc/$pid/status; done\n"
                  "root=$(ps -ww -o args= $qemu | grep -oE '/[^ "
                  "\"=]*/coldread-vm-[0-9a-f]+(-files)?' | sort -u)\n"
                  "du -skc $root | awk 'END { print $1 }'; find $root | wc -l",
                  getpid(), getpid())
            ->out;
    for (Holding i = 0; i < HOLDING_COUNT; i++) {
        char *end;
        held[i] = strtol(text, &end, 10);
        ck_assert_ptr_ne(end, text);
        text = end;
    }
}

/* As a matrix's worker runs them. Every tenth is meant to fail. */
SLOW_TEST(a_thousand_resets_in_a_row)
{
    static const char yaml[] = "duration: 60ms\nfreeze_every: 20ms\nmachine: 1\n"
                               "cgroups: {a: {work: [{kind: spin, count: 3}]}}\n"
                               "expect: [{cgroup: a, metric: cpu.some, %s: 50%%}]\n";
    test_write("pass.yaml", test_format(yaml, "min"));
    test_write("fail.yaml", test_format(yaml, "max"));
    test_kernel("default");
    ck_assert(freopen("log", "we", stdout));
    PoolJob worker = {.may_recur = TRUE};
    long early[HOLDING_COUNT], late[HOLDING_COUNT];
    for (guint i = 0; i <= RESETS; i++) {
        gboolean fails = i % 10 == 5;
        const char *argv[] = {"run",    fails ? "fail.yaml" : "pass.yaml", "-k", "default", "-q",
                              "--into", fails ? "fail" : "pass",           NULL};
        ck_assert_int_eq(run_command_in_worker((char **)argv, &worker), fails);
        g_autofree char *result = files_read_text(fails ? "fail" : "pass", "result.json");
        ck_assert_msg(i == 0 || strstr(result, "\"reset\": true"), "run %u was not reset", i);
        if (i == RESETS / 10)
            measure_holdings(early);
    }
    measure_holdings(late);
    machine_free(worker.kept);
    test_report(
        "from reset %d to %d: coldread %ld to %ld KiB, QEMU %ld to %ld KiB, files %ld to %ld KiB",
        RESETS / 10, RESETS, early[OUR_KIB], late[OUR_KIB], early[QEMU_KIB], late[QEMU_KIB],
        early[FILE_KIB], late[FILE_KIB]);
    /* Allocators and QEMU's pool of threads come and go by a few MiB. */
    static const long slack[HOLDING_COUNT] = {
        [OUR_MAPS] = 16, [OUR_KIB] = 4096, [QEMU_MAPS] = 64, [QEMU_KIB] = 8192, [FILE_KIB] = 64};
    for (Holding i = 0; i < HOLDING_COUNT; i++)
        ck_assert_msg(late[i] <= early[i] + slack[i], "holding %d grew from %ld to %ld", i,
                      early[i], late[i]);
}

static gboolean stalls_are_sound(const Ledger *ledger)
{
    for (guint i = 0; i < ledger->live->len; i++) {
        const Subject *subject = ledger->live->pdata[i];
        for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
            const Series *series = ledger_series(subject, ledger->metrics->pdata[m]);
            /* The fold's own figure, not only the ledger's rounded one. */
            double lived_ns = (double)(ledger->now_us - subject->born_us + 2) * 1000;
            if (subject->psi->stall_ns[m] > lived_ns || (series && series->growth < 0))
                return FALSE;
        }
    }
    return TRUE;
}

SLOW_TEST(fifty_thousand_freezes_under_churn)
{
    g_autoptr(LiveRun) run =
        live_start("default", "duration: 60min\nfreeze_every: 1ms\ncgroups:\n"
                              "  churn: {work: [{kind: cgroup-churn, count: 2}]}\n"
                              "  crowd: {work: [{kind: spin, count: 2}]}\n");
    guint descriptors = open_descriptors();
    while (run_view(run)->ledger->freeze < FREEZES) {
        if (!run_turn(run, RUN_NO_LIMIT, NULL, 0) || !stalls_are_sound(run_view(run)->ledger))
            ck_abort_msg("at freeze %u: %s", (guint)run_view(run)->ledger->freeze,
                         run_view(run)->status->reasons->len
                             ? ((Reason *)run_view(run)->status->reasons->pdata[0])->text
                             : "a stall is unsound");
    }
    ck_assert_uint_eq(open_descriptors(), descriptors);
    ck_assert_uint_gt(run_view(run)->ledger->cgroups->len, 100);
    test_report("%u cgroups came and went; %u freezes were retried, and %u stayed torn",
                run_view(run)->ledger->cgroups->len, run->sampler->retried,
                run->sampler->torn_count);
    run_conclude(run);
    ck_assert_int_eq(run_finish(run), VERDICT_PASS);
}

SLOW_TEST(five_thousand_workers_are_stopped)
{
    Outcome *run = run_scenario("machine: {cpus: 4, memory: 2G}\nduration: 1s\nstall_after: never\n"
                                "cgroups: {a: {count: 5, work: {kind: spin, count: 1000}}}\n"
                                "expect: {cgroup: ., metric: cpu.some, min: 50%}\n");
    assert_verdict(run, "pass");
    ck_assert_uint_eq(json_length(run->result, "warnings"), 0);
}
