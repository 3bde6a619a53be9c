/* The statistics of a comparison. They know nothing of runs or metrics. */
#pragma once

#include <glib.h>

/* With fewer values than this on a side, nothing is said of a difference. */
#define STATS_MIN_COUNT 3

/* A sample, summed up as it comes. Starts as all zeros. */
typedef struct {
    guint count;
    double mean;
    double squares; /* of the distances from the mean */
} SampleStats;

void sample_add(SampleStats *sample, double value);

typedef struct {
    double estimate, low, high;
} Interval;

/* Welch's interval for the mean of @new less that of @old, which misses the truth with probability
 * @alpha. Neither side's standard deviation is taken for less than @least_deviation, which must be
 * positive: a few equal readings of a coarse figure do not prove it constant. */
Interval stats_difference(const SampleStats *old, const SampleStats *new, double least_deviation,
                          double alpha);

typedef enum {
    SHIFT_UNKNOWN, /* the interval reaches both inside and beyond the margin */
    SHIFT_NONE,    /* it lies within the margin */
    SHIFT_UP,      /* it lies wholly beyond it */
    SHIFT_DOWN,
} Shift;

Shift stats_shift(Interval interval, double margin);

typedef struct {
    guint old_failed, old_count, new_failed, new_count;
} Failures;

/* The chance that at least (SHIFT_UP) or at most (SHIFT_DOWN) this many failures fall to the new
 * side, if within each of the @count @groups sides make no difference. For one group this is
 * Fisher's exact test, and for several the exact Cochran-Mantel-Haenszel test. */
double stats_failures_p(const Failures *groups, guint count, Shift direction);
