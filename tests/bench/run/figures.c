#include "tests/bench/run/figures.h"

#include <gsl/gsl_statistics_double.h>

double median(double *values, guint count)
{
    return gsl_stats_median(values, 1, count);
}

double seconds_for(const char *command)
{
    gint64 start_us = g_get_monotonic_time();
    assert_status(run_shell("%s", command), 0);
    return (double)(g_get_monotonic_time() - start_us) / 1e6;
}

void check_ratio(const char *what, double ratio, double low, double high)
{
    test_report("%s: %.3f", what, ratio);
    assert_between(ratio, low, high);
}
