/* How one test has fared, night by night. */
#pragma once

#include <glib.h>

/* What became of a test in one night. A string of these is its record. */
typedef enum {
    MARK_NONE = '.',
    MARK_SKIP = 's',
    MARK_PASS = 'p',
    MARK_MISSING = '?',
    MARK_BROKEN = 'b',
    MARK_FAIL = 'f',
    MARK_MIXED = 'm', /* some of its repeats passed, and some failed */
} Mark;

/* The mark of two repeats together. */
Mark mark_join(Mark first, Mark second);

/* In the order that they are shown. */
typedef enum {
    TREND_NEWLY_FAILING,
    TREND_FIXED,
    TREND_FLAKY,
    TREND_STILL_FAILING,
    TREND_STEADY, /* it passes as before, or is skipped */
    TREND_KIND_COUNT,
} TrendKind;

extern const char *const trend_kind_names[TREND_KIND_COUNT];

#define NO_NIGHT (-1)

typedef struct {
    TrendKind kind;
    int first_bad;                /* of the trouble that @kind is about */
    int last_good;                /* before that */
    guint bad_count, night_count; /* of the nights with a verdict from @first_bad on */
} Trend;

/* The last of @marks is tonight's. docs/history.md gives the rules. */
Trend trend_of(const char *marks);
