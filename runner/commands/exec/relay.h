/* Runs a command in the guest, on this process's standard input, output and error. */
#pragma once

#include "runner/run/run.h"

#define EXIT_TIMED_OUT 124

typedef struct {
    Machine *machine;
    Run *run; /* goes on meanwhile; or NULL */
    const char *const *argv;
    const char *const *env; /* or NULL */
    const char *cwd;        /* or NULL */
    const char *cgroup;     /* the guest's path, or NULL */
    const SpawnUser *user;  /* NULL for root */
    SpawnInput input;
    gboolean pty;        /* give it a terminal, and make the user's raw */
    guint64 timeout_us;  /* 0 for none */
    gboolean kernel_log; /* copy the console, from its start, to standard error */
} RelaySpec;

/* Returns the command's status, or EXIT_TIMED_OUT, or -1 with @error set. If the command did not
 * end by itself, it is still running, as @spawn; otherwise that is 0. */
int relay_run(const RelaySpec *spec, guint32 *spawn, GError **error);
