/* How things end: errors, verdicts and exit codes. */
#pragma once

#include <glib.h>

#define RUNNER_ERROR (runner_error_quark())
GQuark runner_error_quark(void);

typedef enum {
    RUNNER_ERROR_USAGE,       /* bad usage or input */
    RUNNER_ERROR_BROKEN,      /* the runner, the host or the set-up failed */
    RUNNER_ERROR_SKIP,        /* the kernel lacks what is needed */
    RUNNER_ERROR_GUEST,       /* the kernel or its scheduler crashed, stalled or hung */
    RUNNER_ERROR_INTERRUPTED, /* by a signal */
    RUNNER_ERROR_HELP,        /* --help ends the command; the message is the help */
} RunnerError;

/* For what goes wrong between the host and the guest's agent. */
#define AGENT_ERROR (g_quark_from_static_string("coldread-agent-error"))

/* Sets @error in the RUNNER_ERROR domain and evaluates to FALSE. */
#define runner_fail(error, code, ...) (g_set_error(error, RUNNER_ERROR, code, __VA_ARGS__), FALSE)

/* Puts "@what: " before the message of an error that is already set. Returns FALSE. */
gboolean error_prefix(GError **error, const char *what);

/* What an error of the runner's carries besides its message: see reason_fail(). */
typedef struct {
    int code;
    const char *subject;     /* interned; NULL if the cause has not been set */
    gboolean ignores_timing; /* see Reason */
} ErrorCause;

/* NULL for an error of another domain. */
ErrorCause *error_cause(const GError *error);

/* In order of rank: the verdict of several runs is the greatest. */
typedef enum { VERDICT_SKIP, VERDICT_PASS, VERDICT_BROKEN, VERDICT_FAIL } Verdict;

#define EXIT_USAGE 2
#define EXIT_BROKEN 3

const char *verdict_name(Verdict verdict);
gboolean verdict_parse(const char *name, Verdict *out);
int verdict_exit_code(Verdict verdict);

/* VERDICT_BROKEN for a code that is no verdict's. */
Verdict verdict_of_exit_code(int code);

/* The verdict of a run that @error ended. Any other domain's error is VERDICT_BROKEN. */
Verdict error_verdict(const GError *error);
gboolean error_is_usage(const GError *error);

/* Prints @error to standard error, made safe for a terminal, and returns its exit code. Help
 * goes to standard output, with the code 0. */
int error_report(const GError *error);
