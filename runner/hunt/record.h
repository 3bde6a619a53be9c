/* What a hunt leaves in its folder beside the findings. */
#pragma once

#include "runner/hunt/hunt.h"

#define HUNT_FILE "hunt.json"

/* Fails, as bad usage, if a file that is not coldread's is in the way. Makes no folder. */
G_GNUC_WARN_UNUSED_RESULT gboolean record_check(const char *dir, GError **error);

/* Writes HUNT_FILE. Until the hunt @is_over, its verdict is null. */
G_GNUC_WARN_UNUSED_RESULT gboolean record_write(const Hunt *hunt, gboolean is_over, GError **error);

/* Writes the usual reports, on the runs that the hunt has kept. */
G_GNUC_WARN_UNUSED_RESULT gboolean record_write_reports(const Hunt *hunt, GError **error);
