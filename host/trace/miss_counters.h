/* The kernel's own counts of the probes that it skipped. */
#pragma once

#include "host/bpf/view.h"

typedef enum {
    MISS_CALL,   /* it came on a CPU that was inside another probe */
    MISS_RETURN, /* the kernel had no room to await it */
    MISS_KINDS
} MissKind;

typedef struct {
    VirtAddr addr;
    MissKind kind;
    guint program;   /* the number in its name, if it counts for all of a program's sites */
    VirtAddr probed; /* or else the address of its single kprobe */
    guint32 value;   /* when it was last read */
} MissCounter;

/* The MissCounters of the tracer's programs and links, and if @with_kprobes of every single kprobe.
 * Free them with g_array_unref(). */
GArray *miss_counters_find(BpfView *view, gboolean with_kprobes, GError **error);

/* How often the kernel has skipped the programs whose names begin with @prefix. */
G_GNUC_WARN_UNUSED_RESULT
gboolean miss_counters_total(BpfView *view, const char *prefix, guint64 *total, GError **error);

/* Returns by how much it has grown. */
guint32 miss_counter_read(MissCounter *counter, Reader *reader);
