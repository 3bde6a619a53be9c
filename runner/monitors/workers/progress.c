#include "runner/monitors/workers/progress.h"

void progress_add(Progress *sum, const Progress *more)
{
    sum->iterations += more->iterations;
    sum->cpu_ns += more->cpu_ns;
    sum->migrations += more->migrations;
    sum->gap_ns = MAX(sum->gap_ns, more->gap_ns);
    for (guint i = 0; i < HISTOGRAM_BUCKETS; i++) {
        sum->wakeups.counts[i] += more->wakeups.counts[i];
        sum->open_wakeups.counts[i] += more->open_wakeups.counts[i];
    }
}

void worker_track_add_open_wakeup(const WorkerTrack *track, Histogram *histogram)
{
    if (track->last.asleep && track->open_gap_ns > 0)
        histogram->counts[histogram_bucket(track->open_gap_ns)]++;
}

guint64 worker_record_time_ns(const WorkerRecord *record)
{
    guint64 time_ns = MAX(record->seen_ns, record->ended_ns);
    /* Until it first runs, it is due from when it was let go. */
    return record->gaps[0].end_ns ? time_ns : MAX(time_ns, record->due_ns);
}

static guint64 excess(guint64 value, guint64 over)
{
    return value > over ? value - over : 0;
}

static guint64 longest_ended_gap(const WorkerRecord *last, const WorkerRecord *record)
{
    if (record->longest_gap_ns > last->longest_gap_ns)
        return record->longest_gap_ns;
    for (guint i = 0; i < WORKER_GAPS && record->gaps[i].end_ns; i++)
        if (record->gaps[i].end_ns > last->seen_ns)
            return record->gaps[i].length_ns;
    return 0;
}

/* The host cannot read the workers' clock, but it can tell how far the scheduler's has run since
 * the record stood still. So this errs only on the short side, by less than one interval. */
static guint64 open_gap(WorkerTrack *track, const WorkerRecord *record, guint64 clock_ns,
                        guint64 known_ns)
{
    guint64 now_ns = track->anchor_ns + excess(clock_ns, track->anchor_clock_ns);
    if (!track->last.magic || record->due_ns != track->last.due_ns || known_ns > now_ns) {
        track->anchor_ns = now_ns = known_ns;
        track->anchor_clock_ns = clock_ns;
    }
    if (record->due_ns == 0)
        return 0;
    return excess(record->ended_ns ? record->ended_ns : now_ns, record->due_ns);
}

void worker_track_update(WorkerTrack *track, const WorkerRecord *record, guint64 clock_ns,
                         guint64 known_ns, Progress *interval)
{
    const WorkerRecord *last = &track->last;
    interval->iterations = excess(record->iterations, last->iterations);
    interval->cpu_ns = excess(record->cpu_ns, last->cpu_ns);
    interval->migrations = excess(record->migrations, last->migrations);
    for (guint i = 0; i < HISTOGRAM_BUCKETS; i++)
        interval->wakeups.counts[i] = excess(record->wakeups[i], last->wakeups[i]);

    track->open_gap_ns = open_gap(track, record, clock_ns, known_ns);
    guint64 ended_ns = longest_ended_gap(last, record);
    interval->gap_ns = MAX(ended_ns, track->open_gap_ns);
    track->longest_gap_ns = MAX(track->longest_gap_ns, interval->gap_ns);
    track->last = *record;
    /* That of a worker that has been killed will grow no more. */
    worker_track_add_open_wakeup(track,
                                 record->ended_ns ? &interval->wakeups : &interval->open_wakeups);
}
