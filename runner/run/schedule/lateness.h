/* Tells whether steps came too late for their scenario to mean what it says. */
#pragma once

#include "runner/base/reason.h"
#include "runner/run/schedule/order.h"

typedef struct Lateness Lateness;

/* Borrows both. A delay of up to @grace_us is none. */
Lateness *lateness_new(const Scenario *scenario, const StepOrder *order, guint64 grace_us);
void lateness_free(Lateness *lateness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lateness, lateness_free)

/* The scenario's @step began and ended at these times of the scenario's clock. */
void lateness_add(Lateness *lateness, guint step, guint64 began_us, guint64 ended_us);

/* Names the first step that was too late, or is NULL. Borrowed. */
const Reason *lateness_reason(const Lateness *lateness);
