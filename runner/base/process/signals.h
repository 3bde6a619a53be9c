/* SIGINT, SIGTERM and SIGHUP as events on a descriptor, so that work can end in good order. */
#pragma once

#include <signal.h>

typedef struct {
    int fd; /* readable when one has come */
    sigset_t previous;
} Signals;

/* Blocks them in this thread, and in those that it starts. @extra is one more, or 0. */
void signals_catch(Signals *signals, int extra);

/* The next one that has come, or 0. */
int signals_take(Signals *signals);

/* Restores the mask. A forked child calls it too, before it execs. */
void signals_release(Signals *signals);

/* Dies of @number, so that a calling shell or make stops as well. */
void signals_die_of(int number);
