#include "runner/compare/stats.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

void moments_add(Moments *moments, double value)
{
    double distance = value - moments->mean;
    moments->count++;
    moments->mean += distance / moments->count;
    moments->squares += distance * (value - moments->mean);
}

static double variance_of_mean(const Moments *moments, double least_deviation)
{
    return fmax(moments->squares / (moments->count - 1), least_deviation * least_deviation) /
           moments->count;
}

/* By bisection: GSL's own inverse gives up, and aborts, far out in the tail with few degrees of
 * freedom, which is where a correction for many comparisons leads. */
static double t_quantile(double tail, double freedom)
{
    double low = 1e-3, high = 1e15;
    while (high / low > 1 + 1e-7) {
        double middle = sqrt(low * high);
        *(gsl_cdf_tdist_Q(middle, freedom) > tail ? &low : &high) = middle;
    }
    return high;
}

Interval stats_difference(const Moments *old, const Moments *new, double least_deviation,
                          double alpha)
{
    double estimate = new->mean - old->mean;
    if (old->count < STATS_MIN_COUNT || new->count < STATS_MIN_COUNT)
        return (Interval){estimate, -INFINITY, INFINITY};

    double of_old = variance_of_mean(old, least_deviation);
    double variance = of_old + variance_of_mean(new, least_deviation);
    if (!isfinite(variance))
        return (Interval){estimate, -INFINITY, INFINITY};
    double part = of_old / variance;
    double freedom =
        1 / (part * part / (old->count - 1) + (1 - part) * (1 - part) / (new->count - 1));
    double reach = t_quantile(alpha / 2, freedom) * sqrt(variance);
    return (Interval){estimate, estimate - reach, estimate + reach};
}

Shift stats_shift(Interval interval, double margin)
{
    if (interval.low > margin)
        return SHIFT_UP;
    if (interval.high < -margin)
        return SHIFT_DOWN;
    return interval.low >= -margin && interval.high <= margin ? SHIFT_NONE : SHIFT_UNKNOWN;
}

double stats_more_failures(guint old_failed, guint old_count, guint new_failed, guint new_count)
{
    guint failed = old_failed + new_failed;
    if (new_failed == 0 || old_failed == old_count)
        return 1;
    return gsl_cdf_hypergeometric_Q(new_failed - 1, failed, old_count + new_count - failed,
                                    new_count);
}
