/* Digests of what goes into a cell, so that a result is kept only while it still holds. Free the
 * results with g_free(). */
#pragma once

#include "runner/matrix/matrix.h"
#include "runner/scenario/scenario.h"

/* Its text, and the contents of the scheduler, programs and files that it names by path. */
char *fingerprint_scenario(const Scenario *scenario);

/* Its arguments, and its contents if it is a file. */
char *fingerprint_scheduler(const Choice *scheduler);

/* @kernel and @scheduler are digests. */
char *fingerprint_cell(const Matrix *matrix, const Cell *cell, const char *kernel,
                       const char *scheduler);
