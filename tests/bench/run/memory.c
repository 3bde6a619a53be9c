/* The memory of large runs, as time(1) gives it: the peak RSS of the largest process. */
#include "tests/bench/run/figures.h"
#include "tests/support/host.h"

#include <sys/resource.h>
#include <sys/wait.h>

static double peak_mib(void)
{
    const char *argv[] = {coldread_path(), "run", "s.yaml", "-q", NULL};
    GPid pid;
    ck_assert(g_spawn_async(NULL, (char **)argv, NULL,
                            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                            &pid, NULL));
    int status = 0;
    struct rusage usage;
    ck_assert_int_eq(wait4(pid, &status, 0, &usage), pid);
    ck_assert_int_eq(status, 0);
    return (double)usage.ru_maxrss / 1024;
}

/* The first run has to boot. */
static void check_peaks(const char *yaml, double most_mib)
{
    test_write("s.yaml", yaml);
    test_kernel("default");
    test_forget_saved_vms();
    double first_mib = peak_mib(), later_mib = peak_mib();
    test_report("the first run %.0f MiB, a later one %.0f MiB", first_mib, later_mib);
    check_ratio("a later run / its target", later_mib / most_mib, 0, 1);
    check_ratio("the first run / its target", first_mib / most_mib, 0, 1);
}

SLOW_TEST(five_thousand_tasks)
{
    check_peaks("machine: {cpus: 4, memory: 2G}\nduration: 1s\nstall_after: never\n"
                "cgroups: {a: {work: [{kind: spin, count: 2500}, {kind: spin, count: 2500}]}}\n",
                430);
}

SLOW_TEST(five_thousand_idle_cgroups)
{
    check_peaks("machine: 4\nduration: 10s\n"
                "cgroups: {busy: {count: 20, work: [{kind: bursty}]}, idle: {count: 5000}}\n",
                165);
}
