#pragma once

#include "runner/run/run.h"

/* Writes result.json, whole or not at all. */
G_GNUC_WARN_UNUSED_RESULT gboolean result_write(Run *run, GError **error);
