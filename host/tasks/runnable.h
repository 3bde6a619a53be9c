/* Follows the guest's tasks from freeze to freeze, reading little of those that sleep. */
#pragma once

#include "host/tasks/tasks.h"

/* CPU time that one task used between two freezes. */
typedef struct {
    VirtAddr cgroup;
    guint64 ran_ns;
} TaskActivity;

typedef struct RunnableReader RunnableReader;

/* Borrows @tasks. */
RunnableReader *runnable_reader_new(TaskReader *tasks);
void runnable_reader_free(RunnableReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunnableReader, runnable_reader_free)

/* The runnable Tasks. They belong to @reader, and last until its next read. */
const GArray *runnable_reader_read(RunnableReader *reader, guint64 now_ns, GError **error);

/* A TaskActivity for each task that ran between the last two reads. NULL if they are not all
 * known, because tasks came, went or changed cgroup. */
const GArray *runnable_reader_activity(const RunnableReader *reader);
