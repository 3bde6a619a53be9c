/* Which of a scenario's steps must keep their order. */
#pragma once

#include "runner/scenario/scenario.h"

typedef struct StepOrder StepOrder;

/* Borrows @scenario. Steps are named by their index in it. */
StepOrder *step_order_new(const Scenario *scenario);
void step_order_free(StepOrder *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StepOrder, step_order_free)

/* Whether the step @later may not begin until @earlier has ended. */
gboolean step_order_must_wait(const StepOrder *order, guint earlier, guint later);

/* The first step that is due after @at_us, or the number of steps. */
guint step_order_first_after(const StepOrder *order, guint64 at_us);

/* For how long the scenario counts on what @step does: until the next step that acts on the same
 * thing, the next judged phase, or the end. 0 for a phase on which no expectation depends. */
guint64 step_order_span_us(const StepOrder *order, guint step);
