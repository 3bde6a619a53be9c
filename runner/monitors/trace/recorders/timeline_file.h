/* Writes timeline.jsonl, which docs/reports.md describes. */
#pragma once

#include "host/trace/switches.h"
#include "runner/run/view.h"

#define TIMELINE_FILE "timeline.jsonl"

/* What one CPU has done since the last of these. */
typedef struct {
    GArray *records; /* SwitchRecord */
    guint64 lost;    /* that came before them */
} CpuTurns;

typedef struct TimelineFile TimelineFile;

/* Borrows @run, whose baseline must have been taken. */
TimelineFile *timeline_file_new(const RunView *run, GError **error);
void timeline_file_free(TimelineFile *file);

/* Takes a CpuTurns for each CPU, and empties them. */
G_GNUC_WARN_UNUSED_RESULT
gboolean timeline_file_add(TimelineFile *file, CpuTurns *cpus, GError **error);

/* The turns that have been written, and the switches that were lost. */
guint64 timeline_file_turns(const TimelineFile *file);
guint64 timeline_file_lost(const TimelineFile *file);
