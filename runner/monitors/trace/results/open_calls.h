/* The timed calls that have yet to return. One that never does would otherwise have no latency. */
#pragma once

#include "runner/monitors/trace/plan/plan.h"

typedef struct {
    guint function;
    guint64 cgroup_id;
    guint64 length_ns; /* so far */
} OpenCall;

/* The OpenCalls of a frozen guest at @now_ns, on its CLOCK_MONOTONIC. */
GArray *open_calls_read(Target *target, const Plan *plan, guint64 now_ns, GError **error);
