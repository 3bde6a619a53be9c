#include "tests/bench/run/figures.h"

#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, guint count)
{
    qsort(values, count, sizeof(double), ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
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
