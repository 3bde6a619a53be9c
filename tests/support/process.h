/* Runs programs as a user would. */
#pragma once

#include "tests/support/json.h"
#include "tests/support/test.h"

typedef struct {
    int status; /* the exit code, or 128 plus the signal */
    char *out, *err;
    /* From run_scenario() only; NULL where the run wrote none. */
    char *folder;
    JsonNode *result;
} Outcome;

/* The coldread under test. */
const char *coldread_path(void);

/* Skips the test if the program says that this host has no source for a kernel. */
Outcome *run_argv(const char *const *argv);
#define run_program(...) run_argv((const char *const[]){__VA_ARGS__, NULL})
#define coldread(...) run_program(coldread_path(), __VA_ARGS__)

/* Runs a shell command, in which $COLDREAD is the program. */
Outcome *run_shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* `coldread run` on a scenario with more arguments: run_scenario(yaml, "-k", param). A @scenario
 * with no colon in it is a shipped name or a path; otherwise it is YAML. */
Outcome *run_scenario_argv(const char *const *scenario_and_arguments);
#define run_scenario(...) run_scenario_argv((const char *const[]){__VA_ARGS__, NULL})

/* A file of the run's result folder, and its samples as an array. */
char *outcome_file(const Outcome *outcome, const char *name);
JsonNode *outcome_samples(const Outcome *outcome);

/* These show the program's output when they fail. A verdict is checked with its exit code. */
#define assert_status(outcome, code) outcome_assert_status(outcome, code, __FILE__, __LINE__)
#define assert_verdict(outcome, name) outcome_assert_verdict(outcome, name, __FILE__, __LINE__)
#define assert_reason(outcome, part) assert_contains(outcome_reasons(outcome), part)

#define assert_cause(outcome, code, subject)                                                       \
    assert_contains(outcome_causes(outcome), test_format("\n%s %s\n", code, subject))

/* The code and the subject of each reason, a line each, after an empty line. */
char *outcome_causes(const Outcome *outcome);

/* The run's reasons, a line each. */
char *outcome_reasons(const Outcome *outcome);
void outcome_assert_status(const Outcome *outcome, int code, const char *file, int line);
void outcome_assert_verdict(const Outcome *outcome, const char *name, const char *file, int line);
