/* The form of a line of bpf_printk(), in a post-mortem and in a run's log. */
#pragma once

#include "host/trace/printk.h"

/* Appends "[    1.250000] CPU 1, task 93: TEXT", safe for a terminal, with the time in seconds
 * since
 * @zero_ns. */
void printk_line_append(GString *text, const PrintkLine *line, guint64 zero_ns);
