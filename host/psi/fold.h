/* Folds the readings of one psi_group, freeze after freeze, into stall times that never fall.
 *
 * The kernel weights each CPU's stall by the time that the CPU was busy in the same window, so the
 * result depends on the window's length. Here the caller ends each window, however many readings
 * lie in it. */
#pragma once

#include "host/psi/reading.h"

/* The buckets wrap after 4.29 s, so readings must come closer together than this. */
#define PSI_FOLD_MAX_INTERVAL_NS G_GUINT64_CONSTANT(4000000000)

typedef struct {
    guint32 folded_ns[PSI_BUCKET_COUNT]; /* how far each bucket has been folded */
    guint64 open_ns[PSI_BUCKET_COUNT];   /* how much of that lies in the open window */
    double closed_ns[PSI_METRIC_COUNT];  /* this CPU's part of the stall of earlier windows */
} PsiCpuFold;

typedef struct {
    guint64 now_ns;
    /* The open window's figure can fall as the window fills. @stall_ns then waits for it. */
    double stall_ns[PSI_METRIC_COUNT];
    double closed_ns[PSI_METRIC_COUNT], open_ns[PSI_METRIC_COUNT];
    double open_busy_ns;
    gboolean has_kernel;                 /* FALSE until a reading is whole */
    gboolean kernel_is_fresh;            /* the latest reading was whole */
    PsiFigures kernel[PSI_METRIC_COUNT]; /* from the latest whole reading */
    double average_max_percent[PSI_METRIC_COUNT][PSI_AVERAGE_COUNT];
    gboolean was_disabled; /* at some freeze */
    guint cpu_count;
    PsiCpuFold cpus[];
} PsiFold;

/* A fold for a group that was born, with empty buckets, after @now_ns. Free with g_free(). */
PsiFold *psi_fold_new(guint cpu_count, guint64 now_ns);

/* Starts from @reading instead: what the group had stalled until then does not count. */
void psi_fold_rebase(PsiFold *fold, const PsiReading *reading, guint64 now_ns);

/* Adds the interval that ends with @reading, at @now_ns, to the open window. One that is longer
 * than PSI_FOLD_MAX_INTERVAL_NS adds nothing. */
void psi_fold_add(PsiFold *fold, const PsiReading *reading, guint64 now_ns, guint hz);

void psi_fold_close_window(PsiFold *fold);

/* @cpu's part of @stall_ns. */
double psi_fold_cpu_stall_ns(const PsiFold *fold, guint cpu, PsiMetric metric);
