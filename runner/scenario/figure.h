/* One entry of a command's `metrics`: a figure that the command itself reports. */
#pragma once

#include "runner/base/location.h"

#define FIGURE_PREFIX "command."
#define FIGURE_ELAPSED "elapsed"

typedef enum { BETTER_NEITHER, BETTER_LOWER, BETTER_HIGHER } Better;

/* How several values become one figure. */
typedef enum {
    COMBINE_SUM,
    COMBINE_MEAN,
    COMBINE_MIN,
    COMBINE_MAX,
} Combine;

typedef struct {
    const char *metric; /* "command.worst" */

    /* One of these two. A step of the path is a key, an index in decimal, or "*" for any. */
    const char *const *json_path;
    GRegex *regex;      /* with a group for the number */
    const char *source; /* either, as it was written */
    const char *file;   /* an absolute guest path; NULL for the command's output */

    const char *unit; /* "us", "bytes", "bytes/s", or else as it was written, or "" */
    double scale;     /* from the unit that was written to @unit */
    Better better;
    Combine combine;
    gboolean combine_is_written; /* otherwise only a regex's last match counts */
    Location location;
} FigureSpec;
