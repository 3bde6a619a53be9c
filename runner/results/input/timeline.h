/* A run's samples.jsonl, thinned to a number of points. The samples are cumulative, so a share or a
 * rate between two points is exact however many lines lay between them. */
#pragma once

#include "runner/base/json/reader.h"

/* The serial that stands for the whole machine. */
#define MACHINE_SERIAL (-1)
#define NO_SERIAL (-2)

typedef struct {
    char *metric;
    /* One for each interval: a share, a rate a second, or the level at its end. NaN if unseen. */
    GArray *values; /* float */
    double last_value, last_us;
} Curve;

typedef struct {
    gint64 serial;
    char *path;
    double born_us;
    GPtrArray *curves; /* Curve */
} TimelineTrack;

typedef struct {
    GArray *times_us;  /* double: the end of each interval; the first begins at 0 */
    GPtrArray *tracks; /* TimelineTrack */
    GHashTable *by_serial;
    gboolean thinned;
} Timeline;

Timeline *timeline_new(void);
void timeline_free(Timeline *timeline);

/* Asks for a cgroup, or for the machine. Only these are read. */
void timeline_add_track(Timeline *timeline, gint64 serial, const char *path, double born_us);
const TimelineTrack *timeline_track(const Timeline *timeline, gint64 serial);

/* The serial of a cgroup in a result or a sample, or NO_SERIAL. */
gint64 timeline_serial(JsonObject *cgroup);

/* Reads about @max_points lines, evenly spaced and with the last among them, and no others. @head
 * is the run's result. A line that is damaged is passed over, and so is a missing file. */
void timeline_read(Timeline *timeline, const char *path, JsonObject *head, guint max_points);

double curve_value(const Curve *curve, guint point);

/* Whether it never leaves zero. */
gboolean curve_is_flat(const Curve *curve);
