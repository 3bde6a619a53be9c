/* How often each callback of a sched_ext scheduler has run. */
#pragma once

#include "host/bpf/view.h"

/* The kernel counts only while this sysctl is 1. */
#define OPERATION_COUNTS_SYSCTL "/proc/sys/kernel/bpf_stats_enabled"

typedef struct {
    char *operation; /* "enqueue" */
    guint64 runs;
} OperationCount;

/* The OperationCounts of the scheduler that was loaded last. HOST_ERROR_MISSING if there is none.
 * Free with g_array_unref(). */
GArray *operation_counts_read(BpfView *view, GError **error);
