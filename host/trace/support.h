/* What the tracer's BPF programs need to know of a kernel, since they never read its BTF. */
#pragma once

#include "guest/trace/plan.h"
#include "host/kernel/target.h"

typedef struct {
    TraceOffsets offsets;
    guint32 mm_binary; /* the offset of an mm_struct's file */
    VirtAddr runqueues, percpu_offsets;
    gboolean has_kprobe_events;
    gboolean has_multi;     /* kprobe.multi links */
    gboolean pools_returns; /* theirs come from a pool, sized by the number of addresses */
} TraceSupport;

/* HOST_ERROR_MISSING names what the kernel lacks for any tracing. */
G_GNUC_WARN_UNUSED_RESULT
gboolean trace_support_read(Target *target, TraceSupport *out, GError **error);
