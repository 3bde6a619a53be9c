/* Why a run did not pass. Each reason has a code and a subject, which stay the same from run to run
 * and from release to release; its text does not. docs/reasons.md lists them for users. */
#pragma once

#include "runner/base/error.h"

typedef enum {
    REASON_LEFT_OUT, /* stands for those past the limit */

    REASON_KERNEL_OOPS,
    REASON_KERNEL_WARNING,
    REASON_KERNEL_LOCKDEP,
    REASON_KERNEL_RCU_STALL,
    REASON_KERNEL_SOFT_LOCKUP,
    REASON_KERNEL_HUNG_TASK,
    REASON_KERNEL_OOM_KILL,
    REASON_KERNEL_PANIC,
    REASON_GUEST_HUNG,
    REASON_GUEST_STOPPED,
    REASON_GUEST_MISBEHAVED,
    REASON_CPU_NOT_STARTED,
    REASON_SCHEDULER_NOT_ATTACHED,
    REASON_SCHEDULER_LOST,
    REASON_SCHEDULER_NOT_DETACHED,
    REASON_STALL,
    REASON_EXPECTATION_FAILED,
    REASON_COMMAND_STATUS,
    REASON_COMMAND_STATUS_UNSEEN,
    REASON_COMMAND_TIMEOUT,
    REASON_TEST_FAILED,
    REASON_TEST_OUTPUT,
    REASON_WORKER_DIED,
    REASON_WORK_NOT_READY,
    REASON_WORK_ENDED_EARLY,

    REASON_EXPECTATION_INCONCLUSIVE,
    REASON_STEP_LATE,
    REASON_STEP_REFUSED,
    REASON_SETTING_REFUSED,
    REASON_WORKER_GAVE_UP,
    REASON_VERIFY_FAILED,
    REASON_KERNEL_LOG_UNREAD,
    REASON_TRACE_FAILED,
    REASON_GUEST_UNREADABLE,
    REASON_EMULATOR_FAULT,
    REASON_INTERRUPTED,
    REASON_CELL_TIMEOUT,
    REASON_CELL_NO_RESULT,
    REASON_BAD_INPUT,
    REASON_AGENT_ERROR,
    REASON_REPLAY_INPUT,
    REASON_HOST_ERROR,

    REASON_REQUIREMENT_UNMET,
    REASON_POLICY_UNCLAIMED,
    REASON_MACHINE_UNAVAILABLE,
    REASON_KERNEL_UNAVAILABLE,
    REASON_KERNEL_BTF_FAULTY,
    REASON_TESTS_SKIPPED,
    REASON_CODE_COUNT,
} ReasonCode;

/* As result.json spells it: "kernel-oops". */
const char *reason_code_name(ReasonCode code);
Verdict reason_code_verdict(ReasonCode code);

typedef struct {
    ReasonCode code;
    char *subject; /* what it is about, with no pid, address or time in it */
    char *text;
    /* It is a command's own word: its status, its tests or its figures. The state of the guest
     * afterwards does not explain that. */
    gboolean is_commands_own;
    gboolean ignores_timing; /* it is a failure that a busy host cannot explain */
} Reason;

/* Copies @subject, and takes @text. */
Reason *reason_new(ReasonCode code, const char *subject, char *text);
void reason_free(Reason *reason);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reason, reason_free)

/* Like runner_fail(), for an error that has @code and @subject if it ends a run. The error's own
 * code is RUNNER_ERROR_GUEST, _BROKEN or _SKIP, as the verdict of @code is. Returns FALSE. */
gboolean reason_fail(GError **error, ReasonCode code, const char *subject, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* An error that reason_fail() did not make gets a code from its domain, and @subject. */
Reason *reason_from_error(const GError *error, const char *subject);

/* A subject for a line of the kernel's: the function that it names, or else the line with N for
 * each number that can change from run to run. Free it with g_free(). */
char *reason_subject_of_line(const char *line);
