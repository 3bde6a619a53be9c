/* A line of events.jsonl. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/monitors/trace/results/tally.h"

/* Writes the TraceSlot at @slot, which is as long as @plan makes it. @zero_ns is the run's time 0
 * on the clock of the record. Returns FALSE, and writes nothing, if the record makes no sense. */
gboolean event_write(JsonOut *out, const Plan *plan, const Tally *tally, const void *slot,
                     gint64 zero_ns);
