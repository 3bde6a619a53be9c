/* A function with a stack of its own, which can pause at any depth and be resumed later. */
#pragma once

#include <glib.h>

typedef struct Fiber Fiber;

Fiber *fiber_new(void (*body)(void *data), void *data);

/* It must not be paused. */
void fiber_free(Fiber *fiber);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fiber, fiber_free)

/* Resumes the body if it is paused, and otherwise calls it. Returns when it pauses or returns. */
void fiber_run(Fiber *fiber);

/* Only the body may call this. */
void fiber_pause(Fiber *fiber);

typedef enum { FIBER_IDLE, FIBER_RUNNING, FIBER_PAUSED } FiberState;

FiberState fiber_state(const Fiber *fiber);
