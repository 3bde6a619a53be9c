/* Finds the last moment at which a condition turned true. */
#pragma once

#include "runner/commands/debug/verbs/condition.h"
#include "runner/commands/debug/watchpoints.h"

/* Takes a seeded run to the last such moment before the present, and returns what holds there, in
 * words. Sets @write if that is what made it so. If there is none, comes back to the present and
 * fails. The caller calls travel_end(). Free the result with g_free(). */
char *search_back(Debugger *debugger, const Condition *condition, CaughtWrite *write,
                  GError **error);
