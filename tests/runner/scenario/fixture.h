/* Scenarios from strings. */
#pragma once

#include "runner/scenario/scenario.h"
#include "tests/support/test.h"

/* Both fail the test if the outcome is the other one. The second returns the message. */
Scenario *load_good(const char *text);
char *load_bad(const char *text);
