/* What the monitor keeps through a run, and how it reports that. */
#pragma once

#include "runner/monitors/sched/samples.h"

#define SCHEDULER_DUMP "scheduler-dump.txt" /* in the run's folder */

typedef struct {
    GPtrArray *sources;             /* every SchedulerSource of the run */
    GHashTable *by_spec;            /* those that steps swap in, by SchedulerSpec */
    const SchedulerSource *current; /* that `attach` and `restart` mean, or NULL */
    Attacher *attacher;
    Samples *samples;
    guint64 confirmed; /* freezes that found the scheduler attached */
    GPtrArray *events; /* ScxEvent, at the end; or NULL */
    GError *no_events;
} SchedulerMonitor;

void sched_write_result(const RunView *run, void *state, JsonOut *out);
void sched_print(const RunView *run, void *state, FILE *stream);
