/* Finds the runs that `compare`'s operands stand for, making them first if asked to. */
#pragma once

#include "runner/results/compare/comparison.h"
#include "runner/results/input/result_set.h"

typedef struct {
    const char *operands[SIDE_COUNT]; /* a folder, or AXIS=NAME */
    char *dir;                        /* where AXIS=NAME is looked up, and runs are made; or NULL */
    char **scenarios;                 /* to run first, or NULL */
    char *kernel;                     /* for runs that compare schedulers, or NULL */
    int repeat, parallel;
} SidesRequest;

typedef struct {
    ResultSet *result_sets[SIDE_COUNT];
    GPtrArray *cells[SIDE_COUNT]; /* borrowed from the result_sets; neither is empty */
} Sides;

/* @sides starts as all zeros. */
G_GNUC_WARN_UNUSED_RESULT
gboolean sides_find(Sides *sides, const SidesRequest *request, GError **error);

void sides_clear(Sides *sides);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sides, sides_clear)
