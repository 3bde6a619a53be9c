/* Carries out a scenario's steps. */
#pragma once

#include "runner/run/run.h"

/* The guest time of the next step, or RUN_NO_LIMIT. */
guint64 steps_next_us(const Run *run);

/* Takes the steps whose time had come at the latest freeze. */
G_GNUC_WARN_UNUSED_RESULT gboolean steps_take_due(Run *run, GError **error);
