/* Each CPU's runqueue. */
#pragma once

#include "host/kernel/reader.h"

/* Room for a task's name and its terminator. */
#define TASK_NAME_SIZE 32

typedef struct {
    guint cpu;
    VirtAddr addr; /* of its struct rq */
    gboolean online;
    gboolean going_offline; /* it is still online, and being taken down */
    gboolean idle;          /* its current task is the idle task */
    /* The kernel's nr_running: with the current task and sleepers whose dequeue is delayed,
     * without throttled tasks. */
    guint length;
    guint64 clock_ns; /* stands still while the CPU idles */
    guint64 switches;
    VirtAddr current;
    gint32 current_pid;
    char current_name[TASK_NAME_SIZE];
} Runqueue;

typedef struct RunqueueReader RunqueueReader;

RunqueueReader *runqueue_reader_new(Target *target, GError **error);
void runqueue_reader_free(RunqueueReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunqueueReader, runqueue_reader_free)

/* A Runqueue for each possible CPU. They belong to @reader, and last until its next read. */
const GArray *runqueue_reader_read(RunqueueReader *reader, GError **error);

/* The latest time on any of the @runqueues' clocks. */
guint64 runqueues_clock_ns(const GArray *runqueues);

/* NULL if there are no @runqueues, or none for @cpu. */
static inline const Runqueue *runqueues_find(const GArray *runqueues, guint cpu)
{
    return runqueues && cpu < runqueues->len ? &g_array_index(runqueues, Runqueue, cpu) : NULL;
}
