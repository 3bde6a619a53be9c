/* The duties of process 1. */
#pragma once

#include <sys/types.h>

/* Mounts what a guest needs and loads its drivers. Returns the open port to the host. */
int init_guest(void);

/* As fork(), but the child has the agent's priority, which other children lose. */
pid_t init_fork_helper(void);

/* Says on the console why the guest cannot go on, and powers it off. */
_Noreturn void init_die(const char *format, ...) __attribute__((format(printf, 1, 2)));
