/* The duties of process 1. */
#pragma once

/* Mounts what a guest needs and loads its drivers. Returns the open port to the host. */
int init_guest(void);

/* Says on the console why the guest cannot go on, and powers it off. */
_Noreturn void init_die(const char *format, ...) __attribute__((format(printf, 1, 2)));
