#pragma once

#include "runner/run/output/replay.h"
#include "runner/run/run.h"

typedef struct {
    char *from, *output, *kernel, *scheduler, *trace, *freeze_every;
    gboolean debug, json, snapshot, quiet;
    char **commands;
} ReplayFlags;

typedef struct {
    ReplayFlags flags;
    ReplayRecord *record;
    char *directory; /* that stands for the recorded one */
    RunOptions options;
    Scenario *scenario;
    Kernel *kernel;
    Ui ui;
    guint compared; /* how many of the guest's moments */
    int signal;
} Replay;

/* Fills in the directory, options, scenario and kernel from the flags and the record, and enters
 * that directory. */
G_GNUC_WARN_UNUSED_RESULT gboolean replay_load(Replay *replay, GError **error);

/* Drives @run to its end or its first difference, and prints which. Returns the exit code. */
int replay_confirm(Replay *replay, Run *run);

/* Returns the exit code. */
int replay_report_difference(const char *difference);
