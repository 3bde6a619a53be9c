/* Decides which runs of two sides are to be held against each other. */
#pragma once

#include "runner/compare/comparison.h"
#include "runner/report/input/json_in.h"

/* Fills the comparison's groups, and warns of runs that have no counterpart or no verdict. An axis
 * with one value on each side is what is being compared; runs must agree on every other. */
G_GNUC_WARN_UNUSED_RESULT
gboolean groups_form(Comparison *comparison, GPtrArray *const cells[SIDE_COUNT], GError **error);

void group_free(Group *group);

/* What, other than the kernel or the scheduler, could explain a difference within a group. */
typedef struct Conditions Conditions;

Conditions *conditions_new(void);
void conditions_free(Conditions *conditions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conditions, conditions_free)

/* Takes note of one run, by the head of its result. */
void conditions_add(Conditions *conditions, Side side, JsonObject *head);

/* Adds a warning for each condition that was not the same in all runs. */
void conditions_warn(const Conditions *conditions, Comparison *comparison);
