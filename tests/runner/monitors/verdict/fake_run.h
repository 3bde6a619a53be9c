/* Real runs, with the real loop and table of monitors, on readings that a test makes up. A script
 * stands in for the watch. */
#pragma once

#include "runner/monitors/verdict/judge.h"
#include "runner/run/private.h"
#include "tests/runner/scenario/fixture.h"

#define FAKE_INTERVAL_US 100000

typedef struct {
    Watch watch; /* first: the script's state is this struct */
    Run *run;    /* NULL if the scenario was refused */
    char *refusal;
    Ledger *ledger;
    GArray *figures;
    GArray *runqueues, *runnable;
    gboolean away;    /* intervals are left out, as while a scheduler restarts */
    const char *gone; /* a cgroup to leave out of the walks */
} FakeRun;

/* Takes the baseline. Every CPU is online and busy. */
FakeRun *fake_run_new(const char *text);

/* A freeze, which shows all that the calls below have added since the last. */
void fake_freeze(FakeRun *fake);
void fake_freeze_after(FakeRun *fake, guint64 interval_us);

/* Adds @growth to a cumulative metric, or sets a level. A NULL @path is the machine. */
void fake_grow(FakeRun *fake, const char *path, const char *name, double growth);
void fake_histogram(FakeRun *fake, const char *name, const Histogram *histogram);
void fake_absent(FakeRun *fake, const char *path, const char *name, const char *reason);

/* A runnable task of the fair class on @cpu, which may use the CPUs in the mask @allowed. */
Task *fake_runnable(FakeRun *fake, const char *path, guint cpu, guint64 allowed, gboolean running);

/* These conclude the run, and give the judgements of its first expectation. */
const GPtrArray *fake_judgements(FakeRun *fake);
const Judgement *fake_worst(FakeRun *fake);
