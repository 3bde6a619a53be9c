/* Lists of the processes or threads of a spawn or a cgroup, as they are at one moment. */
#pragma once

#include "guest/agent/processes/spawns.h"

/* Zero is empty. Free @items with free(). */
typedef struct {
    pid_t *items;
    size_t count;
} Pids;

/* A command and all its descendants, or the workers. A worker's children are left out if they last
 * only an instant. */
Pids pids_of_spawn(const Spawn *spawn);

/* The threads of those processes. */
Pids pids_of_threads(const Spawn *spawn);

/* Adds what @cgroup's @file lists. Leaves the cause of a failure in errno. */
bool pids_of_cgroup(const char *cgroup, const char *file, Pids *pids);

/* Frees @pids too. */
void pids_signal(Pids pids, int signal);
