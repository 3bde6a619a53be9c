/* The test cases that a command reported. */
#pragma once

#include "runner/base/json/writer.h"

typedef enum {
    OUTCOME_PASS,
    OUTCOME_FAIL,
    OUTCOME_SKIP,
    OUTCOME_KNOWN_FAILURE,
    OUTCOME_UNEXPECTED_PASS,
    OUTCOME_COUNT,
} CaseOutcome;

typedef struct {
    GPtrArray *path; /* the names of the enclosing tests, then its own: each a GRefString */
    CaseOutcome outcome;
    char *directive, *diagnostics; /* or NULL */
} TestCase;

typedef struct {
    GPtrArray *cases;    /* TestCase */
    GPtrArray *problems; /* sentences about the output as a whole; each is a failure */
    GPtrArray *warnings;
} TestResults;

TestResults *test_results_new(void);
void test_results_free(TestResults *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestResults, test_results_free)

/* Adds a case with an empty path. */
TestCase *test_results_add(TestResults *results, CaseOutcome outcome);
guint test_results_count(const TestResults *results, CaseOutcome outcome);

/* "outer/inner". Free it with g_free(). */
char *test_case_name(const TestCase *test);

/* Whether @glob matches the name of @test, or of a test that encloses it. */
gboolean test_case_matches(const TestCase *test, const char *glob);

/* Turns the failures that @glob matches into known ones, for the reason @why, which may be NULL. If
 * there are none, the passes that it matches are unexpected. */
void test_results_expect_failure(TestResults *results, const char *glob, const char *why);

/* Adds `tests` to a command in result.json. */
void test_results_write(const TestResults *results, JsonOut *out);
