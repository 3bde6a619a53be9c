/* Guest time between freezes, when the host cannot see it. */
#pragma once

#include "runner/run/run.h"

/* The guest time that it had reached at its latest freeze; that of now, if it is seeded. */
guint64 pace_reached_us(const Run *run);

/* The guest time that it has reached, as far as can be told without a freeze. */
guint64 pace_now_us(const Run *run);

/* Microseconds of machine_now_us() until the guest should reach @guest_us; 0 if it has. */
gint64 pace_wait_us(const Run *run, guint64 guest_us);

/* The guest time between two freezes, unless something comes between. */
guint64 pace_interval_us(const Scenario *scenario);

/* The guest time of the next freeze that is written to samples.jsonl, and of the next of any kind:
 * the end of a window needs one too. Neither is later than @wanted_us. */
guint64 pace_next_sample_us(const Run *run, guint64 wanted_us);
guint64 pace_next_freeze_us(const Run *run, guint64 wanted_us);

/* Of the next freeze that a seeded run takes whatever the user's interval; else RUN_NO_LIMIT. */
#define STEER_EVERY_US 100000
guint64 pace_next_steering_us(const Run *run);

/* Whether the guest has reached @guest_us, once pace_wait_us() says so. Where its clock does not
 * follow the host's, this freezes it to look, and leaves it frozen only if it has. */
G_GNUC_WARN_UNUSED_RESULT
gboolean pace_has_reached(Run *run, guint64 guest_us, gboolean *reached, GError **error);
