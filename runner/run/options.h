/* The options that `run`, `exec`, `shell` and `debug` share. */
#pragma once

#include "runner/machine/machine.h"
#include "runner/scenario/scenario.h"

typedef struct {
    MachineOptions machine;
    char **kernels;              /* -k, as given; NULL for the default */
    ScenarioOverrides overrides; /* --machine, --duration and their like */
    char **kernel_args;
    char **includes;
    char *scheduler; /* --scheduler: replaces the scenario's */
    char **scheduler_args;
    char
        *claims; /* --claims, as needs_parse() reads it; NULL to go by the scheduler's operations */
    gboolean skip_unclaimed; /* treat a scenario that is named as one of a suite */
    char *trace;             /* --trace: a policy's path or shipped name */
    char **labels;           /* --label KEY=VALUE: copied to the result */
    gboolean verify;
    gboolean snapshot; /* save one at the end, whatever the verdict */
    gboolean quiet;

    /* Set by commands, not by flags. */
    gboolean ignore_duration;    /* the run goes on until its caller ends it */
    gboolean may_end_early;      /* so a command that has not exited by then has not failed */
    gboolean needs_no_checks;    /* a pass with nothing to judge gets no warning */
    gboolean one_command;        /* the caller runs a command in it, and the scenario has no work */
    gboolean interactive;        /* neither a failure nor a silent agent ends the run */
    gboolean end_at_failure;     /* even in the middle of a step, and with no winding down */
    gboolean hold_on_failure;    /* run_turn() leaves the guest frozen at the first failure */
    JsonObject *recorded_inputs; /* of the seeded run that this one repeats: see inputs_new() */
} RunOptions;

/* Adds the flags to @context. They fill @options, which starts as all zeros, when it parses. */
void run_options_add(RunOptions *options, GOptionContext *context);

/* The flags that give these options again, except -k, added to @argv as strings it owns. */
void run_options_to_argv(const RunOptions *options, GPtrArray *argv);

void run_options_clear(RunOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunOptions, run_options_clear)
