/* Which task ran on which CPU, from a run's timeline.jsonl. */
#pragma once

#include "runner/base/json/reader.h"

/* In place of a task's number. */
enum { TURN_UNKNOWN = -1, TURN_IDLE = 0 };

/* It begins where the one before it ends, and a CPU's first at Turns.from_us. */
typedef struct {
    double until_us;
    gint32 task; /* from 1, in Turns.tasks */
} Turn;

typedef struct {
    GPtrArray *cpus;  /* a GArray of Turns for each */
    GPtrArray *tasks; /* JsonObject, with tid, comm and cgroup; only those that have a turn */
    double from_us, until_us;
    guint64 left_out; /* turns before and after that */
} Turns;

/* Keeps the @max_turns or so that are nearest to @focus_us, or the last ones if that is NaN. NULL
 * if @folder has no timeline. What is damaged in the file becomes TURN_UNKNOWN. */
Turns *turns_read(const char *folder, double focus_us, guint max_turns);
void turns_free(Turns *turns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Turns, turns_free)
