#include "runner/run/monitor.h"

extern const Monitor sched_monitor, trace_monitor, workers_monitor, watch_monitor, verdict_monitor,
    requires_monitor, postmortem_monitor;

const Monitor *const all_monitors[] = {
    &sched_monitor,   &trace_monitor,    &workers_monitor,    &watch_monitor,
    &verdict_monitor, &requires_monitor, &postmortem_monitor, NULL};
