/* Digests of what goes into a cell, so that a result is kept only while it still holds. Free the
 * results with g_free(). */
#pragma once

#include "runner/matrix/matrix.h"
#include "runner/scenario/scenario.h"

/* Its text, and the contents of the schedulers, programs, policy and files that it names. */
char *fingerprint_scenario(const Scenario *scenario);

/* Its arguments, and its contents unless it is a shipped one. */
char *fingerprint_scheduler(const Choice *scheduler);

/* @kernel and @scheduler are digests. */
char *fingerprint_cell(const Matrix *matrix, const Cell *cell, const char *kernel,
                       const char *scheduler);
