/* Scenarios times kernels, on a pool of machines, and then the reports. `run` and
 * `kselftest` differ in where their scenarios come from. */
#pragma once

#include "runner/base/error.h"
#include "runner/base/process/pool.h"
#include "runner/commands/command.h"
#include "runner/run/options.h"

typedef struct {
    const Command *command;
    PoolJob *worker; /* if this is one cell of a matrix; otherwise NULL */
    gboolean hide_pressure;

    RunOptions options;
    char *output, *into;
    int parallel;
    Ui ui;
    GPtrArray *scenarios, *kernels;
    GPtrArray *invocations;                   /* for each scenario, as RunSpec has it */
    GPtrArray *scenario_names, *kernel_names; /* unique, and fit for a path */
    GPtrArray *folders;                       /* of the jobs */
    guint counts[VERDICT_FAIL + 1];
    gboolean bad_input;
} RunRequest;

void run_request_init(RunRequest *request, const Command *command);
void run_request_clear(RunRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunRequest, run_request_clear)

/* As command_parse(), with the shared options after the command's @own, which may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
gboolean run_request_parse(RunRequest *request, const GOptionEntry *own, int *argc, char ***argv,
                           GError **error);

/* Takes @scenario and @invocation, which may be NULL, and checks the scenario. */
G_GNUC_WARN_UNUSED_RESULT
gboolean run_request_add(RunRequest *request, Scenario *scenario, char **invocation,
                         GError **error);

/* Runs them all. Returns the exit code. */
int run_request_execute(RunRequest *request);
