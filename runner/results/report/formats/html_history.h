/* The history's part of the data in report.html. */
#pragma once

#include "runner/results/history/history.h"

/* The members that the front page needs. */
void html_write_history(JsonOut *out, const History *history);

/* Those of one test, which the browser parses only when a run of it is opened. */
void html_write_test_history(JsonOut *out, const History *history, const TestHistory *test);
