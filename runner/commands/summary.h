/* How `report`, `matrix` and `compare` end on standard output. */
#pragma once

#include "runner/results/input/result_set.h"

/* Prints what is new in @history, and what is wrong with it. */
void summary_print_news(const History *history);

/* Prints the grid of @cells, what went wrong and the summary, and points to the page in @dir. */
void summary_print(const GPtrArray *cells, const char *dir);

/* Returns @exit_code if all that was printed has been written, or its reader wanted no more.
 * Otherwise says so, and returns EXIT_BROKEN. */
int summary_flush(int exit_code);
