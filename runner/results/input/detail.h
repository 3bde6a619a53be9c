/* As much of one run as a person can look at: bounded, whatever the run's size. */
#pragma once

#include "runner/results/input/cell.h"
#include "runner/results/input/timeline.h"

typedef struct {
    const Cell *cell;
    JsonObject *head;        /* from result_read_head(); NULL if the result is missing or damaged */
    GPtrArray *expectations; /* JsonObject: those that failed first */
    guint expectation_count; /* in the result, which may be more */
    guint cgroup_count;      /* likewise */
    /* Has a track for the machine, and for each cgroup that is to be shown: where there are too
     * many, those that a failed expectation names, then those under the most pressure. */
    Timeline *timeline;
} Detail;

/* The more runs share a report (@run_count), the less of each is kept. Borrows @cell. */
Detail *detail_load(const Cell *cell, guint run_count);
void detail_free(Detail *detail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Detail, detail_free)
