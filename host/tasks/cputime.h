/* What each cgroup's cpu.stat would print, without the flush that reading it causes. */
#pragma once

#include "host/psi/cgroups.h"
#include "host/tasks/runnable.h"

/* Times are summed over CPUs, and never fall. */
typedef struct {
    guint64 usage_ns;             /* with its descendants', also those since removed */
    guint64 throttled_ns;         /* by its own cpu.max, with the throttling in progress */
    guint64 subtree_throttled_ns; /* with that of its descendants, also those since removed */
    int parent;                   /* its index in the walk, or -1 */
} CgroupCpu;

typedef struct CputimeReader CputimeReader;

CputimeReader *cputime_reader_new(Target *target, GError **error);
void cputime_reader_free(CputimeReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CputimeReader, cputime_reader_free)

/* Why the kernel has no figure for throttling, or NULL. */
const char *cputime_reader_throttling_absent(const CputimeReader *reader);

/* A CgroupCpu for each Cgroup of @walk. They belong to @reader, and last until its next read.
 * @activity, from runnable_reader_activity(), spares it the cgroups in which nothing has run since
 * the last read; with NULL it reads them all. */
const GArray *cputime_reader_read(CputimeReader *reader, const GPtrArray *walk,
                                  const GArray *activity, guint64 now_ns, GError **error);

/* The whole machine's usage, which the kernel counts by ticks and with interrupts. */
G_GNUC_WARN_UNUSED_RESULT
gboolean cputime_reader_machine(CputimeReader *reader, guint64 *usage_ns, GError **error);
