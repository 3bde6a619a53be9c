#include "runner/monitors/verdict/judges/window.h"

typedef struct {
    guint64 interval_us;
    double growth;
} WindowInterval;

void window_add(Window *window, guint64 length_us, guint64 interval_us, double growth)
{
    g_queue_push_tail(&window->slices,
                      g_memdup2(&(WindowInterval){.interval_us = interval_us, .growth = growth},
                                sizeof(WindowInterval)));
    window->span_us += interval_us;
    window->sum += growth;
    if (window->span_us < length_us)
        return;

    const WindowInterval *oldest = g_queue_peek_head(&window->slices);
    while (window->span_us - oldest->interval_us >= length_us) {
        window->span_us -= oldest->interval_us;
        window->sum -= oldest->growth;
        g_free(g_queue_pop_head(&window->slices));
        oldest = g_queue_peek_head(&window->slices);
    }
    double rate = window->sum / (double)window->span_us;
    window->highest = window->filled ? MAX(window->highest, rate) : rate;
    window->lowest = window->filled ? MIN(window->lowest, rate) : rate;
    window->filled = TRUE;
}

void window_break(Window *window)
{
    g_queue_clear_full(&window->slices, g_free);
    window->span_us = 0;
    window->sum = 0;
}
