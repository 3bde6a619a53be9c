/* Finds a figure in what a command printed or wrote. The text is untrusted. */
#pragma once

#include "runner/scenario/figure.h"

/* The figure in @spec's unit; or NaN, with the reason in @why (free it with g_free()). @text need
 * not end with a NUL. */
double figure_find(const FigureSpec *spec, const char *text, size_t size, char **why);

/* Values on their way to being one figure. Starts as zeros. */
typedef struct {
    double sum, min, max;
    guint64 count;
} Combination;

void combination_add(Combination *combination, double value);

/* NaN if nothing was added. */
double combination_value(const Combination *combination, Combine how);
