/* What the command line of `exec` or `shell` asks for. */
#pragma once

#include "runner/commands/command.h"
#include "runner/run/options.h"

typedef struct {
    RunOptions options;
    char **argv; /* empty for an interactive shell */
    char **env;
    char *cgroup;    /* or NULL */
    char *user;      /* USER[:GROUP], or NULL */
    char *scratch;   /* DIR[:TYPE], or NULL */
    char **settings; /* FILE=VALUE */
    char *folder;    /* for results, or NULL */
    guint64 timeout_us;
    gboolean allowed[FAULT_KIND_COUNT];
    gboolean pty, pressure, kernel_log;
    gboolean second_attempt;
    Scenario *scenario; /* the machine and the cgroup, with no work */
} ExecRequest;

/* Errors are RUNNER_ERROR_USAGE. @request starts as all zeros. */
G_GNUC_WARN_UNUSED_RESULT
gboolean request_parse(ExecRequest *request, const Command *command, int argc, char **argv,
                       GError **error);
void request_clear(ExecRequest *request);

/* Whether it takes freezes and the monitors of a run, or only a booted guest. */
gboolean request_needs_run(const ExecRequest *request);

/* The one kernel that -k names, or the default. */
Kernel *open_only_kernel(const RunOptions *options, Ui *ui, GError **error);
