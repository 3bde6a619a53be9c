#include "runner/results/compare/stats.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_randist.h>
#include <math.h>

void sample_add(SampleStats *sample, double value)
{
    double distance = value - sample->mean;
    sample->count++;
    sample->mean += distance / sample->count;
    sample->squares += distance * (value - sample->mean);
}

static double variance_of_mean(const SampleStats *sample, double least_deviation)
{
    return fmax(sample->squares / (sample->count - 1), least_deviation * least_deviation) /
           sample->count;
}

/* By bisection: GSL's own inverse gives up, and aborts, far out in the tail with few degrees of
 * freedom, which is where a correction for many comparisons leads. */
static double t_quantile(double tail, double freedom)
{
    double low = 1e-3, high = 1e15;
    while (high / low > 1 + 1e-7) {
        double middle = sqrt(low * high);
        if (gsl_cdf_tdist_Q(middle, freedom) > tail)
            low = middle;
        else
            high = middle;
    }
    return high;
}

Interval stats_difference(const SampleStats *old, const SampleStats *new, double least_deviation,
                          double alpha)
{
    double estimate = new->mean - old->mean;
    if (old->count < STATS_MIN_COUNT || new->count < STATS_MIN_COUNT)
        return (Interval){.estimate = estimate, .low = -INFINITY, .high = INFINITY};

    double of_old = variance_of_mean(old, least_deviation);
    double variance = of_old + variance_of_mean(new, least_deviation);
    if (!isfinite(variance))
        return (Interval){.estimate = estimate, .low = -INFINITY, .high = INFINITY};
    double part = of_old / variance;
    double freedom =
        1 / (part * part / (old->count - 1) + (1 - part) * (1 - part) / (new->count - 1));
    double reach = t_quantile(alpha / 2, freedom) * sqrt(variance);
    return (Interval){.estimate = estimate, .low = estimate - reach, .high = estimate + reach};
}

Shift stats_shift(Interval interval, double margin)
{
    if (interval.low > margin)
        return SHIFT_UP;
    if (interval.high < -margin)
        return SHIFT_DOWN;
    return interval.low >= -margin && interval.high <= margin ? SHIFT_NONE : SHIFT_UNKNOWN;
}

/* Takes @chances, of each number of failures on the new side up to @most, and returns those with
 * one more group, whose own numbers go up to @group_most. */
static double *add_group(double *chances, guint most, const Failures *group, guint group_most)
{
    guint failed = group->old_failed + group->new_failed;
    guint passed = group->old_count + group->new_count - failed;
    double *sums = g_new0(double, most + group_most + 1);
    for (guint own = 0; own <= group_most; own++) {
        double chance = gsl_ran_hypergeometric_pdf(own, failed, passed, group->new_count);
        for (guint others = 0; others <= most; others++)
            sums[own + others] += chance * chances[others];
    }
    g_free(chances);
    return sums;
}

double stats_failures_p(const Failures *groups, guint count, Shift direction)
{
    g_autofree double *chances = g_new(double, 1);
    chances[0] = 1;
    guint most = 0, seen = 0;
    for (const Failures *group = groups; group < groups + count; group++) {
        guint group_most = MIN(group->old_failed + group->new_failed, group->new_count);
        chances = add_group(chances, most, group, group_most);
        most += group_most;
        seen += group->new_failed;
    }
    double tail = 0;
    for (guint failed = 0; failed <= most; failed++)
        if (direction == SHIFT_UP ? failed >= seen : failed <= seen)
            tail += chances[failed];
    return fmin(tail, 1);
}
