/* A guest inside the test's own process, so that the test can look at it from both sides. */
#pragma once

#include "runner/monitors/postmortem/postmortem.h"
#include "runner/run/run.h"
#include "tests/support/host.h"
#include "tests/support/test.h"

/* A run that owns its machine. */
typedef Run LiveRun;
void live_free(LiveRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LiveRun, live_free)

/* Only a boot, with 2 CPUs and 512 MiB. It lasts until the test ends, or until machine_free(). */
Machine *live_boot(const char *kernel);

/* Boots @yaml on @kernel, and lets the work go. Free the run with run_free(). */
LiveRun *live_start(const char *kernel, const char *yaml);

/* Lets the guest run for @us of its time, and leaves it frozen. */
void live_advance(Run *run, guint64 us);

/* What a shell script prints in the guest. Leaves the guest running. */
char *live_shell(Run *run, const char *script);
