/* Copies a psi_group out of a frozen guest, and says what its pressure files would print. */
#pragma once

#include "host/kernel/reader.h"
#include "host/psi/metrics.h"

/* One CPU's share of a group. Times are 32-bit nanoseconds, as in the kernel, and wrap. */
typedef struct {
    guint32 times_ns[PSI_BUCKET_COUNT];      /* up to the last change of state */
    guint32 aggregated_ns[PSI_BUCKET_COUNT]; /* how far the kernel's totals have got */
    guint64 state_start_ns;
    guint32 active; /* a bit for each bucket that has been filling since @state_start_ns */
} PsiCpuReading;

typedef enum {
    PSI_READ_WHOLE,
    PSI_READ_TORN,     /* the freeze fell inside an update, so the totals cannot be trusted */
    PSI_READ_DISABLED, /* cgroup.pressure is 0 */
} PsiReadState;

typedef struct {
    PsiReadState state;
    guint64 total_ns[PSI_METRIC_COUNT];
    guint64 averages[PSI_METRIC_COUNT][PSI_AVERAGE_COUNT]; /* fixed point */
    guint64 averaged_ns[PSI_METRIC_COUNT];                 /* how much of the total is in them */
    guint64 average_last_ns, average_next_ns;
    guint64 latest_ns; /* the latest change of state: the time is at least this */

    /* The reader's own, to skip what cannot have changed. */
    VirtAddr group, percpu;
    guint64 dormant_at_ns; /* when it was read, if it was dormant then; otherwise 0 */
    guint64 *settled_ns;   /* for each CPU */

    guint cpu_count;
    PsiCpuReading cpus[];
} PsiReading;

/* What a pressure file prints. */
typedef struct {
    guint64 total_us;
    double average_percent[PSI_AVERAGE_COUNT];
} PsiFigures;

typedef struct PsiReader PsiReader;

/* HOST_ERROR_MISSING, with the reason as its message, if the kernel has no PSI or has it off. */
PsiReader *psi_reader_new(Target *target, GError **error);
void psi_reader_free(PsiReader *psi);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PsiReader, psi_reader_free)

/* Why the kernel keeps no @metric for cgroups, or for the whole @machine; NULL if it does. The
 * kernel may give up irq.full at any time, which psi_reader_begin() notices. */
const char *psi_reader_absent(const PsiReader *psi, PsiMetric metric, gboolean machine);

/* Call it once in each freeze, before the reads, with the guest's clock. */
G_GNUC_WARN_UNUSED_RESULT
gboolean psi_reader_begin(PsiReader *psi, guint64 now_ns, GError **error);

/* Reads the group of the struct cgroup at @cgroup; of the whole machine if that is 0. It is
 * much quicker if @out is the same group's last reading. */
G_GNUC_WARN_UNUSED_RESULT
gboolean psi_reader_read(PsiReader *psi, VirtAddr cgroup, PsiReading *out, GError **error);

/* A hint that @cgroup will soon be read. @last is what it may have been read into before. */
void psi_reader_prefetch(const PsiReader *psi, VirtAddr cgroup, const PsiReading *last);

/* Free with g_free(). */
PsiReading *psi_reading_new(guint cpu_count);

/* A bucket at @now_ns, with the stall in progress. */
static inline guint32 psi_bucket_at(const PsiCpuReading *cpu, guint bucket, guint64 now_ns)
{
    gboolean filling = (cpu->active >> bucket & 1) && now_ns > cpu->state_start_ns;
    return cpu->times_ns[bucket] + (filling ? (guint32)(now_ns - cpu->state_start_ns) : 0);
}

/* Replays the aggregation that reading the pressure files at @now_ns would start. */
void psi_reading_replay(const PsiReading *reading, guint64 now_ns, guint hz,
                        PsiFigures out[PSI_METRIC_COUNT]);
