/* Tonight's tests, held against the same tests on earlier nights. */
#pragma once

#include "runner/results/history/nights.h"
#include "runner/results/history/trend.h"

typedef struct {
    char *name;   /* "2026-01-31", with the time if the date does not tell it from others */
    char *folder; /* NULL for tonight */
} HistoryNight;

typedef struct TestHistory TestHistory;

/* A run with its repeats, or one of its subtests. */
typedef struct {
    const TestHistory *test;
    char *subtest; /* NULL for the run itself */
    char *marks;   /* a Mark for each night */
    Trend trend;
    gboolean is_known; /* tonight's failure is allowed, or known */
} Record;

typedef struct {
    guint night;
    const char *source;
    gboolean has_subtests;
} PastRun;

struct TestHistory {
    char *name;
    GPtrArray *cells;      /* tonight's repeats */
    GArray *runs;          /* PastRun: tonight's first, then backwards */
    const char **releases; /* of its kernel on each night, or NULL */
    GPtrArray *records;    /* Record: the run's own, then those of tonight's subtests */
};

struct History {
    GArray *nights;      /* HistoryNight, oldest first; the last is tonight */
    GPtrArray *tests;    /* TestHistory */
    GPtrArray *news;     /* each Record that is not steady, by kind */
    GPtrArray *warnings; /* strings */
    guint counts[TREND_KIND_COUNT];
    Nights *earlier;
};

/* Reads the nights under @dirs, as nights_find() does. Borrows the cells of @tonight. */
History *history_load(const ResultSet *tonight, const char *const *dirs, GError **error);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* Free these with g_free(). */

/* "against 30 earlier nights: 2 newly failing, 1 fixed". */
char *history_summary(const History *history);

/* "debian:6.18/default/default/cgroup: tests/test_cpu/weights". */
char *record_name(const Record *record);

/* "first bad 2026-01-31 on 6.19.0-rc2, last good 2026-01-30 on 6.19.0-rc1", or "" if steady. */
char *record_story(const History *history, const Record *record);
