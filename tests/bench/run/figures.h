/* Shared by the benchmarks of runs. Each times the sides of a ratio in turn, so that a noisy host
 * weighs on both. */
#pragma once

#include "tests/support/process.h"

/* Reorders @values. */
double median(double *values, guint count);

/* The wall time of a shell command, which must succeed. */
double seconds_for(const char *command);

/* Reports the ratio, and fails the benchmark if it is outside its bounds. */
void check_ratio(const char *what, double ratio, double low, double high);
