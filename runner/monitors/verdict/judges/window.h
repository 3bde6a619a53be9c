/* The highest and lowest rate of a quantity over any stretch of a given length. */
#pragma once

#include <glib.h>

typedef struct {
    GQueue slices;
    guint64 span_us;
    double sum;
    gboolean filled;        /* some stretch was long enough */
    double highest, lowest; /* a microsecond */
} Window;

/* @window starts as zeros. A stretch is made of whole intervals, as few as cover @length_us. */
void window_add(Window *window, guint64 length_us, guint64 interval_us, double growth);

/* Ends the present stretch, and frees its memory. The extremes stay. */
void window_break(Window *window);
