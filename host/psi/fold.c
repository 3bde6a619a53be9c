#include "host/psi/fold.h"

#include <string.h>

/* A bucket that seems to have grown by this much more than the interval has in truth gone back. */
#define CATCH_UP_NS G_GUINT64_CONSTANT(200000000)

PsiFold *psi_fold_new(guint cpu_count, guint64 now_ns)
{
    PsiFold *fold = g_malloc0(sizeof(PsiFold) + cpu_count * sizeof(PsiCpuFold));
    fold->cpu_count = cpu_count;
    fold->now_ns = now_ns;
    return fold;
}

void psi_fold_rebase(PsiFold *fold, const PsiReading *reading, guint64 now_ns)
{
    for (guint cpu = 0; cpu < fold->cpu_count; cpu++) {
        for (guint bucket = 0; bucket < PSI_BUCKET_COUNT; bucket++)
            fold->cpus[cpu].folded_ns[bucket] = psi_bucket_at(&reading->cpus[cpu], bucket, now_ns);
    }
    fold->now_ns = now_ns;
}

/* How far to fold a bucket that stands ahead of the fold, modulo 2^32. No bucket fills faster
 * than time passes, so more than that is kept for later: IRQ time arrives in lumps. A bucket can
 * also step back, when a change of state was stamped just before the last freeze and stored just
 * after it; then the fold waits for it. */
static guint32 cpu_growth(const PsiFold *fold, const PsiReading *reading, guint cpu, guint bucket,
                          guint64 now_ns)
{
    guint32 position = psi_bucket_at(&reading->cpus[cpu], bucket, now_ns);
    guint32 ahead = position - fold->cpus[cpu].folded_ns[bucket];
    guint64 interval_ns = now_ns - fold->now_ns;
    /* Half an update can put a bucket anywhere; the next whole reading will make up for it. */
    if (reading->state == PSI_READ_TORN && ahead > interval_ns + CATCH_UP_NS)
        return 0;
    gboolean behind = ahead > G_MAXINT32 && ahead > interval_ns + CATCH_UP_NS;
    return behind ? 0 : MIN(ahead, interval_ns);
}

static void fold_interval(PsiFold *fold, const PsiReading *reading, guint64 now_ns)
{
    double weighted[PSI_METRIC_COUNT] = {0};
    for (guint cpu = 0; cpu < fold->cpu_count; cpu++) {
        PsiCpuFold *folded = &fold->cpus[cpu];
        guint32 busy_ns = cpu_growth(fold, reading, cpu, PSI_NONIDLE, now_ns);
        folded->folded_ns[PSI_NONIDLE] += busy_ns;
        folded->open_ns[PSI_NONIDLE] += busy_ns;
        fold->open_busy_ns += busy_ns;
        for (guint m = 0; m < PSI_METRIC_COUNT && folded->open_ns[PSI_NONIDLE] > 0; m++) {
            guint32 stalled_ns = cpu_growth(fold, reading, cpu, m, now_ns);
            folded->folded_ns[m] += stalled_ns;
            folded->open_ns[m] += stalled_ns;
            weighted[m] += (double)folded->open_ns[m] * (double)folded->open_ns[PSI_NONIDLE];
        }
    }
    for (guint m = 0; m < PSI_METRIC_COUNT; m++) {
        fold->open_ns[m] = fold->open_busy_ns > 0 ? weighted[m] / fold->open_busy_ns : 0;
        fold->stall_ns[m] = CLAMP(fold->closed_ns[m] + fold->open_ns[m], fold->stall_ns[m],
                                  fold->stall_ns[m] + (double)(now_ns - fold->now_ns));
    }
    fold->now_ns = now_ns;
}

static double cpu_open_ns(const PsiFold *fold, guint cpu, PsiMetric metric)
{
    const guint64 *open_ns = fold->cpus[cpu].open_ns;
    return open_ns[PSI_NONIDLE]
               ? (double)open_ns[metric] * ((double)open_ns[PSI_NONIDLE] / fold->open_busy_ns)
               : 0;
}

void psi_fold_close_window(PsiFold *fold)
{
    for (guint cpu = 0; cpu < fold->cpu_count && fold->open_busy_ns > 0; cpu++) {
        for (guint m = 0; m < PSI_METRIC_COUNT; m++)
            fold->cpus[cpu].closed_ns[m] += cpu_open_ns(fold, cpu, m);
        memset(fold->cpus[cpu].open_ns, 0, sizeof fold->cpus[cpu].open_ns);
    }
    for (guint m = 0; m < PSI_METRIC_COUNT; m++) {
        fold->closed_ns[m] += fold->open_ns[m];
        fold->open_ns[m] = 0;
    }
    fold->open_busy_ns = 0;
}

double psi_fold_cpu_stall_ns(const PsiFold *fold, guint cpu, PsiMetric metric)
{
    double all_ns = fold->closed_ns[metric] + fold->open_ns[metric];
    double own_ns = fold->cpus[cpu].closed_ns[metric] + cpu_open_ns(fold, cpu, metric);
    return all_ns > 0 ? own_ns / all_ns * fold->stall_ns[metric] : 0;
}

void psi_fold_add(PsiFold *fold, const PsiReading *reading, guint64 now_ns, guint hz)
{
    now_ns = MAX(now_ns, fold->now_ns);
    fold->kernel_is_fresh = reading->state == PSI_READ_WHOLE;
    fold->was_disabled |= reading->state == PSI_READ_DISABLED;
    gboolean too_long = now_ns - fold->now_ns > PSI_FOLD_MAX_INTERVAL_NS;
    if (too_long || reading->state == PSI_READ_DISABLED)
        psi_fold_rebase(fold, reading, now_ns);
    else
        fold_interval(fold, reading, now_ns);
    if (!fold->kernel_is_fresh)
        return;

    psi_reading_replay(reading, now_ns, hz, fold->kernel);
    fold->has_kernel = TRUE;
    for (guint m = 0; m < PSI_METRIC_COUNT; m++) {
        for (guint a = 0; a < PSI_AVERAGE_COUNT; a++)
            fold->average_max_percent[m][a] =
                MAX(fold->average_max_percent[m][a], fold->kernel[m].average_percent[a]);
    }
}
