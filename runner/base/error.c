#include "runner/base/error.h"

#include "host/base/error.h"
#include "runner/base/text.h"

#include <stdio.h>

typedef ErrorCause RunnerErrorPrivate;

static void runner_error_private_init(G_GNUC_UNUSED ErrorCause *cause)
{
}

static void runner_error_private_copy(const ErrorCause *from, ErrorCause *to)
{
    *to = *from;
}

#define runner_error_private_clear runner_error_private_init
G_DEFINE_EXTENDED_ERROR(RunnerError, runner_error)

ErrorCause *error_cause(const GError *error)
{
    return error->domain == RUNNER_ERROR ? runner_error_get_private(error) : NULL;
}

gboolean error_prefix(GError **error, const char *what)
{
    g_prefix_error(error, "%s: ", what);
    return FALSE;
}

static const struct {
    const char *name;
    int exit_code;
} verdicts[] = {
    [VERDICT_SKIP] = {"skip", 77},
    [VERDICT_PASS] = {"pass", 0},
    [VERDICT_BROKEN] = {"broken", EXIT_BROKEN},
    [VERDICT_FAIL] = {"fail", 1},
};

const char *verdict_name(Verdict verdict)
{
    return verdicts[verdict].name;
}

gboolean verdict_parse(const char *name, Verdict *out)
{
    for (guint i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        if (g_strcmp0(name, verdicts[i].name) == 0) {
            *out = i;
            return TRUE;
        }
    }
    return FALSE;
}

int verdict_exit_code(Verdict verdict)
{
    return verdicts[verdict].exit_code;
}

Verdict verdict_of_exit_code(int code)
{
    for (guint i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        if (verdicts[i].exit_code == code)
            return i;
    }
    return VERDICT_BROKEN;
}

Verdict error_verdict(const GError *error)
{
    if (g_error_matches(error, RUNNER_ERROR, RUNNER_ERROR_SKIP) ||
        g_error_matches(error, HOST_ERROR, HOST_ERROR_UNAVAILABLE))
        return VERDICT_SKIP;
    if (g_error_matches(error, RUNNER_ERROR, RUNNER_ERROR_GUEST))
        return VERDICT_FAIL;
    return VERDICT_BROKEN;
}

gboolean error_is_usage(const GError *error)
{
    return g_error_matches(error, RUNNER_ERROR, RUNNER_ERROR_USAGE) ||
           g_error_matches(error, HOST_ERROR, HOST_ERROR_INVALID);
}

int error_report(const GError *error)
{
    if (g_error_matches(error, RUNNER_ERROR, RUNNER_ERROR_HELP)) {
        g_print("%s", error->message);
        return 0;
    }
    g_autofree char *message = text_safe_lines(error->message);
    fprintf(stderr, "coldread: %s\n", message);
    return error_is_usage(error) ? EXIT_USAGE : verdict_exit_code(error_verdict(error));
}
