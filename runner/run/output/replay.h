/* replay.json: all that it takes to make a seeded run again, and to tell whether that has worked.
 */
#pragma once

#include "runner/run/run.h"

#define REPLAY_FILE "replay.json"

/* A seeded run at its conclusion. All zeros if it never got there. */
typedef struct {
    VmMoment moment;
    guint64 memory; /* a digest of the guest's RAM; 0 if QEMU had ended */
} ExactEnd;

ExactEnd run_exact_end(const Run *run);

/* For a run with a seed. The first writes the member of result.json, and the second the file. */
void replay_write_summary(const Run *run, JsonOut *out);
G_GNUC_WARN_UNUSED_RESULT gboolean replay_write(const Run *run, GError **error);

/* The strings belong to @root. */
typedef struct {
    JsonObject *root, *inputs;
    const char *directory; /* in which the run was started */
    const char *kernel;
    GPtrArray *arguments; /* the options of `run` */
    const char *scenario_file, *scenario_folder, *scenario_text;
    gboolean in_suite;

    GArray *moments;     /* VmMoment, up to the end of the wind-down */
    guint64 baseline_ns; /* the guest's time at time 0; 0 if it got no further than the set-up */
    ExactEnd end;
    const char *verdict;
} ReplayRecord;

/* @path is a result's folder, or a file in it. Errors are RUNNER_ERROR_USAGE. */
ReplayRecord *replay_read(const char *path, GError **error);
void replay_record_free(ReplayRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReplayRecord, replay_record_free)
