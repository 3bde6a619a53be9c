/* A frozen guest in one file, which opens on any machine. docs/postmortem.md gives the format. */
#pragma once

#include "host/kernel/target.h"

/* What the guest's memory cannot tell. Every string may be NULL. */
typedef struct {
    char *scenario;
    char *root;             /* the workload's cgroup, relative to the mount */
    char *release;          /* of the kernel */
    char *trigger;          /* why it was taken */
    char **reasons;         /* of the run's verdict so far */
    char **findings;        /* what the run's history adds to the diagnosis */
    char *reproduce;        /* the command that runs the scenario again */
    guint64 clock_ns;       /* the scheduler's clock; 0 to go by the runqueues' */
    guint64 run_us;         /* guest time since the work was let go */
    guint64 stall_after_us; /* a wait this long is a stall; 0 for the default */
} SnapshotNotes;

void snapshot_notes_copy(const SnapshotNotes *notes, SnapshotNotes *out);
void snapshot_notes_clear(SnapshotNotes *notes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SnapshotNotes, snapshot_notes_clear)

/* Saves the frozen @target. @registers are CpuRegisters, or NULL. The file is private to its
 * owner, and appears whole or not at all. It replaces nothing but another snapshot. */
G_GNUC_WARN_UNUSED_RESULT
gboolean snapshot_write(const char *path, Target *target, const GArray *registers,
                        const SnapshotNotes *notes, GError **error);

typedef struct {
    Target *target;
    GArray *registers; /* CpuRegisters; empty if none were saved */
    SnapshotNotes notes;
} Snapshot;

/* Memory is unpacked as it is read, so damage to it shows only then, as HOST_ERROR_CORRUPT. */
Snapshot *snapshot_open(const char *path, GError **error);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
