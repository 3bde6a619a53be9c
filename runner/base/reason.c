#include "runner/base/reason.h"

#include "host/base/error.h"
#include "runner/base/text.h"

#define SUBJECT_MAX_BYTES 200

/* Programs depend on these names. Add to them, and change none. */
static const struct {
    const char *name;
    Verdict verdict;
} codes[REASON_CODE_COUNT] = {
    [REASON_LEFT_OUT] = {"left-out", VERDICT_SKIP},
    [REASON_KERNEL_OOPS] = {"kernel-oops", VERDICT_FAIL},
    [REASON_KERNEL_WARNING] = {"kernel-warning", VERDICT_FAIL},
    [REASON_KERNEL_LOCKDEP] = {"kernel-lockdep", VERDICT_FAIL},
    [REASON_KERNEL_RCU_STALL] = {"kernel-rcu-stall", VERDICT_FAIL},
    [REASON_KERNEL_SOFT_LOCKUP] = {"kernel-soft-lockup", VERDICT_FAIL},
    [REASON_KERNEL_HUNG_TASK] = {"kernel-hung-task", VERDICT_FAIL},
    [REASON_KERNEL_OOM_KILL] = {"kernel-oom-kill", VERDICT_FAIL},
    [REASON_KERNEL_PANIC] = {"kernel-panic", VERDICT_FAIL},
    [REASON_GUEST_HUNG] = {"guest-hung", VERDICT_FAIL},
    [REASON_GUEST_STOPPED] = {"guest-stopped", VERDICT_FAIL},
    [REASON_GUEST_MISBEHAVED] = {"guest-misbehaved", VERDICT_FAIL},
    [REASON_CPU_NOT_STARTED] = {"cpu-not-started", VERDICT_FAIL},
    [REASON_SCHEDULER_NOT_ATTACHED] = {"scheduler-not-attached", VERDICT_FAIL},
    [REASON_SCHEDULER_LOST] = {"scheduler-lost", VERDICT_FAIL},
    [REASON_SCHEDULER_NOT_DETACHED] = {"scheduler-not-detached", VERDICT_FAIL},
    [REASON_STALL] = {"stall", VERDICT_FAIL},
    [REASON_EXPECTATION_FAILED] = {"expectation-failed", VERDICT_FAIL},
    [REASON_COMMAND_STATUS] = {"command-status", VERDICT_FAIL},
    [REASON_COMMAND_STATUS_UNSEEN] = {"command-status-unseen", VERDICT_FAIL},
    [REASON_COMMAND_TIMEOUT] = {"command-timeout", VERDICT_FAIL},
    [REASON_TEST_FAILED] = {"test-failed", VERDICT_FAIL},
    [REASON_TEST_OUTPUT] = {"test-output", VERDICT_FAIL},
    [REASON_WORKER_DIED] = {"worker-died", VERDICT_FAIL},
    [REASON_WORK_NOT_READY] = {"work-not-ready", VERDICT_FAIL},
    [REASON_WORK_ENDED_EARLY] = {"work-ended-early", VERDICT_FAIL},
    [REASON_EXPECTATION_INCONCLUSIVE] = {"expectation-inconclusive", VERDICT_BROKEN},
    [REASON_STEP_LATE] = {"step-late", VERDICT_BROKEN},
    [REASON_STEP_REFUSED] = {"step-refused", VERDICT_BROKEN},
    [REASON_SETTING_REFUSED] = {"setting-refused", VERDICT_BROKEN},
    [REASON_WORKER_GAVE_UP] = {"worker-gave-up", VERDICT_BROKEN},
    [REASON_VERIFY_FAILED] = {"verify-failed", VERDICT_BROKEN},
    [REASON_KERNEL_LOG_UNREAD] = {"kernel-log-unread", VERDICT_BROKEN},
    [REASON_TRACE_FAILED] = {"trace-failed", VERDICT_BROKEN},
    [REASON_GUEST_UNREADABLE] = {"guest-unreadable", VERDICT_BROKEN},
    [REASON_EMULATOR_FAULT] = {"emulator-fault", VERDICT_BROKEN},
    [REASON_INTERRUPTED] = {"interrupted", VERDICT_BROKEN},
    [REASON_CELL_TIMEOUT] = {"cell-timeout", VERDICT_BROKEN},
    [REASON_CELL_NO_RESULT] = {"cell-no-result", VERDICT_BROKEN},
    [REASON_BAD_INPUT] = {"bad-input", VERDICT_BROKEN},
    [REASON_AGENT_ERROR] = {"agent-error", VERDICT_BROKEN},
    [REASON_REPLAY_INPUT] = {"replay-input", VERDICT_BROKEN},
    [REASON_HOST_ERROR] = {"host-error", VERDICT_BROKEN},
    [REASON_REQUIREMENT_UNMET] = {"requirement-unmet", VERDICT_SKIP},
    [REASON_POLICY_UNCLAIMED] = {"policy-unclaimed", VERDICT_SKIP},
    [REASON_MACHINE_UNAVAILABLE] = {"machine-unavailable", VERDICT_SKIP},
    [REASON_KERNEL_UNAVAILABLE] = {"kernel-unavailable", VERDICT_SKIP},
    [REASON_KERNEL_BTF_FAULTY] = {"kernel-btf-faulty", VERDICT_SKIP},
    [REASON_TESTS_SKIPPED] = {"tests-skipped", VERDICT_SKIP},
};

const char *reason_code_name(ReasonCode code)
{
    return codes[code].name;
}

Verdict reason_code_verdict(ReasonCode code)
{
    return codes[code].verdict;
}

Reason *reason_new(ReasonCode code, const char *subject, char *text)
{
    Reason reason = {.code = code, .subject = g_strdup(subject), .text = text};
    reason.is_commands_own = code == REASON_COMMAND_STATUS || code == REASON_TEST_FAILED ||
                             code == REASON_TEST_OUTPUT || code == REASON_WORK_ENDED_EARLY;
    /* A busy host may bring on a race, but the crash or the report is the guest's own bug. */
    reason.ignores_timing = code == REASON_KERNEL_OOPS || code == REASON_KERNEL_WARNING ||
                            code == REASON_KERNEL_LOCKDEP || code == REASON_KERNEL_PANIC ||
                            code == REASON_GUEST_STOPPED || code == REASON_GUEST_MISBEHAVED ||
                            code == REASON_WORKER_DIED;
    return g_memdup2(&reason, sizeof reason);
}

void reason_free(Reason *reason)
{
    g_free(reason->subject);
    g_free(reason->text);
    g_free(reason);
}

gboolean reason_fail(GError **error, ReasonCode code, const char *subject, const char *format, ...)
{
    static const RunnerError kinds[] = {[VERDICT_SKIP] = RUNNER_ERROR_SKIP,
                                        [VERDICT_BROKEN] = RUNNER_ERROR_BROKEN,
                                        [VERDICT_FAIL] = RUNNER_ERROR_GUEST};
    g_autofree char *text = TEXT_FORMAT_REST(format);
    GError *failure = g_error_new_literal(RUNNER_ERROR, kinds[codes[code].verdict], text);
    *error_cause(failure) = (ErrorCause){.code = code, .subject = g_intern_string(subject)};
    g_propagate_error(error, failure);
    return FALSE;
}

static ReasonCode code_of_domain(const GError *error)
{
    if (error->domain == AGENT_ERROR)
        return REASON_AGENT_ERROR;
    if (error_verdict(error) == VERDICT_SKIP)
        return error->domain == HOST_ERROR ? REASON_KERNEL_UNAVAILABLE : REASON_REQUIREMENT_UNMET;
    if (error_verdict(error) == VERDICT_FAIL)
        return REASON_GUEST_MISBEHAVED;
    if (error_is_usage(error))
        return REASON_BAD_INPUT;
    if (g_error_matches(error, RUNNER_ERROR, RUNNER_ERROR_INTERRUPTED))
        return REASON_INTERRUPTED;
    if (error->domain == HOST_ERROR && error->code != HOST_ERROR_FAILED)
        return REASON_GUEST_UNREADABLE;
    return REASON_HOST_ERROR;
}

Reason *reason_from_error(const GError *error, const char *subject)
{
    const ErrorCause *own = error_cause(error);
    char *text = g_strdup(error->message);
    if (!own || !own->subject)
        return reason_new(code_of_domain(error), subject, text);
    Reason *reason = reason_new(own->code, own->subject, text);
    reason->ignores_timing |= own->ignores_timing;
    return reason;
}

char *reason_subject_of_line(const char *line)
{
    g_autofree char *start = g_strndup(line, SUBJECT_MAX_BYTES);
    g_autoptr(GRegex) function = g_regex_new("[\\w.]+(?=\\+0x)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(function, start, 0, &match)) {
        /* A BPF program's symbol has a digest of its code. */
        g_autofree char *name = g_match_info_fetch(match, 0);
        g_autoptr(GRegex) tag =
            g_regex_new("(?<=^bpf_prog)_[[:xdigit:]]{16}", G_REGEX_RAW, 0, NULL);
        return g_regex_replace_literal(tag, name, -1, 0, "", 0, NULL);
    }
    /* A line of a source file is a place, and is kept. */
    g_autoptr(GRegex) number = g_regex_new(
        "\\S+\\.[chS]:\\d+(*SKIP)(*FAIL)|\\b(?:0x[[:xdigit:]]+|[[:xdigit:]]{8,})\\b|\\d+",
        G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(number, start, -1, 0, "N", 0, NULL);
}
