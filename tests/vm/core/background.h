/* A run that is under way, for tests that interfere with it. */
#pragma once

#include "tests/support/process.h"

#include <sys/types.h>

typedef struct {
    pid_t runner, qemu;
    int qemu_pidfd;
    char *folder;
    char *driver_root, *files; /* the VM's private folders */
} BackgroundRun;

/* Starts `coldread run` on @yaml, and returns once QEMU exists and samples.jsonl has @samples
 * lines. */
BackgroundRun *background_start(const char *yaml, guint samples);

/* Waits for the runner to end, then checks that QEMU and the VM's folders are gone. */
Outcome *background_finish(BackgroundRun *live);
