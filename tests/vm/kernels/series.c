/* Every series of kernel that the Debian mirror has today, from the oldest that coldread supports.
 */
#include "kernels/fetch/debian.h"
#include "tests/kernels/fixtures.h"

#define OLDEST_SERIES "6.1"

static const char scenario[] =
    "duration: 2s\n"
    "cgroups: {busy: {work: [{kind: spin, count: 4}]}, naps: {work: [{run: [sh, -c, "
    "'while sleep 0.05; do sync; done']}]}}\n"
    "trace:\n"
    "  kprobes: [{call: ksys_sync, return: true,\n"
    "             selectors: [{matchCgroups: [{operator: In, values: [naps]}]}]}]\n"
    "  tracepoints: [{subsystem: sched, event: sched_switch, raw: true}]\n"
    "expect:\n"
    "  - {cgroup: busy, metric: cpu.some, min: 0.5}\n"
    "  - {cgroup: naps, metric: trace.ksys_sync.calls, min: 1}\n"
    "  - {cgroup: busy, metric: trace.sched_switch.calls, min: 10}\n";

/* Returns whether the run passed, or was skipped for a reason that has @excuse in it. */
static gboolean report(const char *what, const Outcome *outcome, const char *excuse)
{
    const char *reasons = outcome->result ? outcome_reasons(outcome) : outcome->err;
    const char *verdict = outcome->result ? json_text(outcome->result, "verdict") : "no result";
    test_report("%s: %s %.*s", what, verdict, (int)strcspn(reasons, "\n"), reasons);
    return outcome->status == 0 ||
           (excuse && g_str_equal(verdict, "skip") && strstr(reasons, excuse));
}

static gboolean try_series(const char *spec)
{
    g_autoptr(Kernel) kernel = fixture_open(spec);
    gboolean works = report(test_format("%s, --verify and a trace", kernel->release),
                            run_scenario(scenario, "-k", spec, "--verify"), NULL);
    const char *excuse = kernel_has_feature(kernel, "sched_ext", NULL)
                             ? "this kernel's BTF is faulty"
                             : "needs sched_ext";
    for (const char *const *name = ARGV("fifo", "vtime"); *name; name++)
        works &=
            report(test_format("  with %s", *name),
                   run_scenario(scenario, "-k", spec, "--verify", "--scheduler", *name), excuse);
    return works;
}

SLOW_TEST(each_verifies_traces_and_takes_a_scheduler)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) all = debian_list_series(&error);
    if (g_error_matches(error, HOST_ERROR, HOST_ERROR_UNAVAILABLE))
        test_skip("%s", error->message);
    assert_no_error(error);

    g_autoptr(GString) failed = g_string_new(NULL);
    guint tried = 0;
    for (char **series = all; *series; series++) {
        if (strverscmp(*series, OLDEST_SERIES) < 0)
            continue;
        tried++;
        if (!try_series(test_format("debian:%s", *series)))
            g_string_append_printf(failed, " %s", *series);
    }
    ck_assert_uint_gt(tried, 0);
    ck_assert_msg(failed->len == 0, "these series failed:%s", failed->str);
}
