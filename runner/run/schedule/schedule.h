/* Takes a scenario's steps at their times. While one waits for the guest, those that do not depend
 * on it are taken from within that wait. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/run/run.h"

typedef struct Schedule Schedule;

Schedule *schedule_new(Run *run);
void schedule_free(Schedule *schedule);

/* The guest time of the first step that has not been taken, or RUN_NO_LIMIT. */
guint64 schedule_next_us(const Schedule *schedule);

/* Takes the steps whose time had come at the latest freeze. */
G_GNUC_WARN_UNUSED_RESULT gboolean schedule_take_due(Schedule *schedule, GError **error);

/* The same two for a wait within a step. Outside one, no step is due. */
guint64 schedule_next_meanwhile_us(const Schedule *schedule);
G_GNUC_WARN_UNUSED_RESULT gboolean schedule_take_meanwhile(Schedule *schedule, GError **error);

/* Whether a step is under way, and whether each that is could be taken again with no harm. */
gboolean schedule_is_in_step(const Schedule *schedule);
gboolean schedule_can_repeat_steps(const Schedule *schedule);

/* Names a step that came too late, or is NULL. */
const Reason *schedule_lateness(const Schedule *schedule);

/* Adds `steps` to result.json. */
void schedule_write_result(const Schedule *schedule, JsonOut *out);
