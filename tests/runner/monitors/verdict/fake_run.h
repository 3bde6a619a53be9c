/* Runs of a scenario whose figures a test makes up. */
#pragma once

#include "runner/monitors/verdict/judge.h"
#include "tests/runner/scenario/fixture.h"

#define FAKE_INTERVAL_US 100000

typedef struct {
    Run run;
    RunOptions options;
    Intent *intent;
    Judge *judge; /* of the scenario's first expectation; NULL if it was refused */
    char *refusal;
    GArray *runqueues, *runnable;
    const char *gone; /* a cgroup to leave out of the walks */
} FakeRun;

/* Takes the baseline. Every CPU is online and busy. */
FakeRun *fake_run_new(const char *text);

/* Between these two, a test adds what the next freeze shows. */
void fake_begin(FakeRun *fake);
void fake_end(FakeRun *fake);

/* Adds @growth to a cumulative metric, or sets a level. A NULL @path is the machine. */
void fake_grow(FakeRun *fake, const char *path, const char *name, double growth);

/* A runnable task of the fair class on @cpu, which may use the CPUs in the mask @allowed. */
Task *fake_runnable(FakeRun *fake, const char *path, guint cpu, guint64 allowed, gboolean running);

GPtrArray *fake_findings(FakeRun *fake);
const Judgement *fake_worst(FakeRun *fake);
