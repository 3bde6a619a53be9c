/* Decides which runs of two sides are to be held against each other. */
#pragma once

#include "runner/results/compare/comparison.h"

/* Fills the comparison's groups, and notes the runs that have no counterpart or no verdict. An axis
 * with one value on each side is what is being compared; runs must agree on every other. */
G_GNUC_WARN_UNUSED_RESULT
gboolean groups_form(Comparison *comparison, GPtrArray *const cells[SIDE_COUNT], GError **error);
