/* The state of the trace's monitor, which trace.c keeps and summary.c shows. */
#pragma once

#include "host/scx/scx.h"
#include "runner/monitors/trace/loader.h"
#include "runner/monitors/trace/results/collect.h"
#include "runner/monitors/trace/results/tally.h"
#include "runner/run/monitor.h"

typedef enum {
    LOSS_BUFFER_FULL,
    LOSS_MAX_EVENTS,
    LOSS_NESTED,
    LOSS_NO_RETURN,
    LOSS_CALLS_FULL,
    LOSS_ROWS_FULL,
    LOSS_DAMAGED,
    LOSS_UNREADABLE,
    LOSS_KINDS
} Loss;

typedef struct {
    const Policy *policy;  /* the scenario's, or the next */
    Policy *option_policy; /* from --trace, or NULL */
    Plan *plan;
    TraceLoader loader;
    Collector *collector;
    Tally *tally;         /* NULL until the trace is attached */
    ScxView *scx;         /* if the scheduler's functions are traced */
    guint64 attach_count; /* of that scheduler */
    gboolean was_replaced;
    Metric *lost_metric;
    GError *read_error; /* of the latest freeze */
    FILE *events_file;
    JsonOut *events_out;
    gboolean has_baseline;
    gint64 clock_offset_ns;
    guint64 events; /* written */
    guint64 losses[LOSS_KINDS], losses_before[LOSS_KINDS];
} Trace;

/* The run's policy, or NULL. Good once the trace's monitor has opened. */
const Policy *trace_policy(const RunView *run);

/* Since the baseline. */
guint64 trace_lost(const Trace *trace);

/* Warns of losses, and of what was not traced. */
void trace_warn(const RunView *run, const Trace *trace);

void trace_write_result(const RunView *run, void *state, JsonOut *out);
void trace_print(const RunView *run, void *state, FILE *stream);
