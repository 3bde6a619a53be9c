/* What the monitor keeps through a run, and how it reports that. */
#pragma once

#include "host/bpf/globals.h"
#include "runner/base/json/writer.h"
#include "runner/monitors/sched/attach/attacher.h"

#define SCHEDULER_DUMP "scheduler-dump.txt" /* in the run's folder */

#define SAMPLES_PREFIX "scheduler."

/* A number of the scheduler's, or one of the kernel's event counters, as a metric of the machine
 * called scheduler.NAME. */
typedef struct {
    const char *path; /* the end of its metric's name */
    const Metric *metric;
    BpfGlobal *global; /* where it was last found, or NULL */
    char *absent;      /* why it could not be read, or NULL */
    gboolean hopeless; /* the attached scheduler has no such number */
    gboolean fresh;    /* @value is this freeze's */
    double value;      /* as last read */
} SampledGlobal;

typedef struct {
    GPtrArray *sources;             /* every SchedulerSource of the run */
    GHashTable *by_spec;            /* those that steps swap in, by SchedulerSpec */
    const SchedulerSource *current; /* that `attach` and `restart` mean, or NULL */
    Attacher *attacher;
    gboolean wanted;    /* the scenario counts on a scheduler now */
    gboolean unused;    /* its claims had the run skipped before any work, so it is left attached */
    guint64 seen_count; /* the attach_count of the one that the last freeze found, or 0 */
    guint interruptions;   /* returns since the last interval that counted */
    GArray *samples;       /* SampledGlobal */
    guint64 sampled_count; /* the attach_count of the scheduler in which those were looked up */
    guint64 confirmed;     /* freezes that found the scheduler attached */
    GPtrArray *events;     /* ScxEvent, at the end; or NULL */
    GError *no_events;
} SchedulerMonitor;

void sample_clear(void *pointer);

/* Declares the metric for a variable or a part of one, unless that has been done. */
void samples_add(SchedulerMonitor *sched, const char *path);

/* Copies the values from the frozen guest. @attachment is the attached scheduler, or NULL. */
void samples_read(SchedulerMonitor *sched, const Attachment *attachment);

/* Hooks of the monitor. */
extern const HeadStart sched_head_start;
void sched_fold(const RunView *run, void *state);
void sched_write_result(const RunView *run, void *state, JsonOut *out);
void sched_print(const RunView *run, void *state, FILE *stream);
