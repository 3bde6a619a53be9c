/* The figures of one test, night by night. */
#pragma once

#include "runner/results/history/history.h"

typedef struct {
    char *cgroup, *metric, *phase; /* as in a Figure */
    char *unit, *better;
    gboolean is_reported; /* by a command */
    double *values;       /* the mean of each night's repeats, or NaN */
    guint16 *counts;      /* of those repeats */
} Plot;

/* Reads every run of @test again, so that only one test's figures are in memory at a time. Gives
 * Plots: those of commands, then those of whole runs, then those of phases. Sets @is_cut if there
 * were too many to read. */
GPtrArray *plots_of_test(const History *history, const TestHistory *test, gboolean *is_cut);
