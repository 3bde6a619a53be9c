#include "runner/base/reason.h"
#include "host/base/error.h"
#include "tests/support/test.h"

static void assert_reason_of(const GError *error, const char *code, const char *subject)
{
    g_autoptr(Reason) reason = reason_from_error(error, "stage");
    ck_assert_str_eq(reason_code_name(reason->code), code);
    ck_assert_str_eq(reason->subject, subject);
    ck_assert_str_eq(reason->text, error->message);
    ck_assert_int_eq(reason_code_verdict(reason->code), error_verdict(error));
}

TEST(a_code_and_a_subject_travel_with_an_error)
{
    for (ReasonCode code = 0; code < REASON_CODE_COUNT; code++) {
        g_autoptr(GError) error = NULL;
        ck_assert(!reason_fail(&error, code, "web", "it took %d s", 3));
        g_prefix_error(&error, "a.yaml:1: ");
        g_autoptr(GError) copy = g_error_copy(error);
        ck_assert_str_eq(copy->message, "a.yaml:1: it took 3 s");
        assert_reason_of(copy, reason_code_name(code), "web");
    }
}

TEST(any_other_error_gets_a_code_that_suits_its_verdict)
{
    const struct {
        GQuark domain;
        int code;
        const char *name;
    } cases[] = {
        {RUNNER_ERROR, RUNNER_ERROR_SKIP, "requirement-unmet"},
        {RUNNER_ERROR, RUNNER_ERROR_GUEST, "guest-misbehaved"},
        {RUNNER_ERROR, RUNNER_ERROR_INTERRUPTED, "interrupted"},
        {RUNNER_ERROR, RUNNER_ERROR_USAGE, "bad-input"},
        {HOST_ERROR, HOST_ERROR_UNAVAILABLE, "kernel-unavailable"},
        {HOST_ERROR, HOST_ERROR_CORRUPT, "guest-unreadable"},
        {HOST_ERROR, HOST_ERROR_FAILED, "host-error"},
        {G_FILE_ERROR, G_FILE_ERROR_NOSPC, "host-error"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = g_error_new_literal(cases[i].domain, cases[i].code, "text");
        assert_reason_of(error, cases[i].name, "stage");
    }
}

TEST(one_fault_has_one_subject_in_every_run)
{
    const char *cases[][3] = {
        {"WARNING: CPU: 1 PID: 9 at kernel/sched/fair.c:10 pick_eevdf.isra.0+0x1/0x2",
         "WARNING: kernel/sched/fair.c:12 at pick_eevdf.isra.0+0x31/0x90, CPU#0: spin/77",
         "pick_eevdf.isra.0"},
        {"BUG: unable to handle page fault for address: ffffa1b2c3d4e5f6",
         "BUG: unable to handle page fault for address: 0000000000001000",
         "BUG: unable to handle page fault for address: N"},
        {"watchdog: BUG: soft lockup - CPU#0 stuck for 22s! [spin:9]",
         "watchdog: BUG: soft lockup - CPU#12 stuck for 104s! [spin:311]",
         "watchdog: BUG: soft lockup - CPU#N stuck for Ns! [spin:N]"},
        {"BUG: scheduling while atomic: spin/9/0x00000002",
         "BUG: scheduling while atomic: spin/80/0x0000010a",
         "BUG: scheduling while atomic: spin/N/N"},
        {"Memory cgroup out of memory: Killed process 9 (cache) total-vm:1kB, anon-rss:70kB",
         "Memory cgroup out of memory: Killed process 131 (cache) total-vm:9100kB, anon-rss:0kB",
         "Memory cgroup out of memory: Killed process N (cache) total-vm:NkB, anon-rss:NkB"},
        {"kernel BUG at kernel/sched/core.c:10!", "kernel BUG at kernel/sched/core.c:10!",
         "kernel BUG at kernel/sched/core.c:10!"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        for (guint run = 0; run < 2; run++)
            ck_assert_str_eq(test_keep(reason_subject_of_line(cases[i][run])), cases[i][2]);
}

TEST(the_manual_lists_every_code_with_its_verdict)
{
    const char *page = test_read(test_source_path("docs/reasons.md"));
    for (ReasonCode code = REASON_LEFT_OUT + 1; code < REASON_CODE_COUNT; code++)
        assert_contains(page, test_format("| `%s` | `%s` |", reason_code_name(code),
                                          verdict_name(reason_code_verdict(code))));
}
