/* What the commands of a run reported: their own tests, their figures and their output. */
#pragma once

#include "runner/results/input/cell.h"

typedef enum {
    SUBTEST_PASS,
    SUBTEST_FAIL,
    SUBTEST_SKIP,
    SUBTEST_KNOWN_FAILURE,
    SUBTEST_UNEXPECTED_PASS,
    SUBTEST_OUTCOME_COUNT,
} SubtestOutcome;

/* As result.json spells them. */
extern const char *const subtest_outcome_names[SUBTEST_OUTCOME_COUNT];

typedef struct {
    const char *name; /* "CGROUP/COMMAND/CASE"; no two in a run are the same */
    SubtestOutcome outcome;
    const char *remark;      /* why it is skipped or known to fail; or "" */
    const char *diagnostics; /* or "" */
} Subtest;

typedef void (*SubtestVisit)(const Subtest *subtest, void *data);

/* Visits the subtests of the result in @folder, keeping those of one command in memory. */
void subtests_of_run(const char *folder, SubtestVisit visit, void *data);

/* The same for a cell, which need have neither subtests nor a result. */
void subtests_of_cell(const Cell *cell, SubtestVisit visit, void *data);

/* Adds to @counts, and returns how many @cell has. */
guint subtests_count(const Cell *cell, guint counts[SUBTEST_OUTCOME_COUNT]);

/* "12 pass, 1 fail, 1 known-failure". */
char *subtests_summary(const guint counts[SUBTEST_OUTCOME_COUNT]);

typedef struct {
    char *title;  /* "test_cpu in tests (./test_cpu) exited with status 1" */
    char *output; /* the ends of both of its streams, safe to show; may be empty */
} FailedCommand;

/* The first few FailedCommands of @cell, with at most @max_bytes of each stream. A last one with no
 * output counts any others. */
GPtrArray *commands_failed(const Cell *cell, gsize max_bytes);

/* Those as one text of whole lines, which may be empty. */
char *commands_failed_text(const Cell *cell, gsize max_bytes);

/* A line for each of the first figures that the commands gave: "command.worst of bench: 412 us". */
char **commands_figures(const Cell *cell);
