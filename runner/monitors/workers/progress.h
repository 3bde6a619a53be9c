/* Follows one worker's record from freeze to freeze. The record is untrusted. */
#pragma once

#include "guest/workloads/record.h"
#include "runner/run/ledger/ledger.h"

/* What one or more workers have done. */
typedef struct {
    guint64 iterations, cpu_ns, migrations;
    guint64 gap_ns; /* the longest */
    Histogram wakeups;
    Histogram open_wakeups; /* of workers that are due and have yet to run */
} Progress;

/* Zero is a worker that has not been seen. */
typedef struct {
    WorkerRecord last;
    guint64 longest_gap_ns;
    guint64 open_gap_ns; /* in progress at the latest freeze, or when it was killed */

    /* A time of the worker's clock that had passed by a time of the scheduler's. */
    guint64 anchor_ns, anchor_clock_ns;
} WorkerTrack;

void progress_add(Progress *sum, const Progress *more);

/* Adds to @histogram the wake-up that the worker is in the middle of, if it is. */
void worker_track_add_open_wakeup(const WorkerTrack *track, Histogram *histogram);

/* The latest time that @record shows to have passed. */
guint64 worker_record_time_ns(const WorkerRecord *record);

/* Takes in @record as read at @clock_ns, when the workers' clock had reached at least @known_ns.
 * Puts what happened since the freeze before into @interval, whose gap may be one in progress. */
void worker_track_update(WorkerTrack *track, const WorkerRecord *record, guint64 clock_ns,
                         guint64 known_ns, Progress *interval);
