/* Copies a trace's results out of the BPF maps of a frozen guest. */
#pragma once

#include "runner/monitors/trace/results/misses.h"

/* Read the members freely. */
typedef struct {
    TraceState state;
    Misses *misses;
    guint64 overrun;    /* events that were overwritten before a freeze came */
    GByteArray *rows;   /* TraceRow, as long as the plan makes them */
    GByteArray *events; /* TraceSlot, likewise: those that are new at this freeze */
    struct CollectorSource *source;
} Collector;

/* Finds the maps. Borrows both arguments. */
Collector *collector_new(Target *target, const Plan *plan, GError **error);
void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

/* The first call is the baseline, and leaves out the events before it. */
G_GNUC_WARN_UNUSED_RESULT
gboolean collector_read(Collector *collector, GError **error);
