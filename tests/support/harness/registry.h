/* Between the tests and the program that runs them. */
#pragma once

#include "tests/support/test.h"

#define SKIP_PREFIX "skipped: "
#define REPORT_FILE ".report"

typedef struct {
    char *name;
    TestBody body;
    const char *param;
    gboolean slow;
} TestEntry;

const GPtrArray *test_registry(void);
