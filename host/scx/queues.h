/* sched_ext's dispatch queues, and what it keeps for each task. */
#pragma once

#include "host/scx/scx.h"

#define SCX_QUEUES_MAX 65536
#define SCX_QUEUE_TASKS_MAX 65536

typedef enum {
    SCX_QUEUE_LOCAL,
    SCX_QUEUE_GLOBAL,
    SCX_QUEUE_BYPASS, /* holds tasks while the kernel works round the scheduler */
    SCX_QUEUE_CUSTOM,
} ScxQueueKind;

typedef struct {
    ScxQueueKind kind;
    guint64 id;
    int index; /* a local or bypass queue's CPU, a global one's NUMA node; otherwise -1 */
} ScxQueueId;

typedef struct {
    VirtAddr addr; /* of its task_struct */
    gint32 pid;
    char name[17];
    guint64 slice_ns, vtime;
    guint32 weight;
    gboolean runnable; /* sched_ext has it, running or waiting */
    gboolean held;     /* the BPF scheduler was given it, and has put it in no queue */
    gboolean in_queue;
    ScxQueueId queue; /* if @in_queue */
} ScxTask;

typedef struct {
    VirtAddr addr;
    ScxQueueId id;
    guint32 length;    /* as the kernel counts it */
    gboolean by_vtime; /* ordered by vtime, not first in, first out */
    GArray *tasks;     /* ScxTask, the next to run first */
    char *problem;     /* why @tasks is incomplete, or NULL */
} ScxQueue;

/* Every ScxQueue: local ones by CPU, global ones by node, bypass queues that hold tasks, then the
 * scheduler's own by id. Free with g_ptr_array_unref(). */
GPtrArray *scx_read_queues(ScxView *view, GError **error);

/* @task is the address of a task_struct. */
G_GNUC_WARN_UNUSED_RESULT
gboolean scx_read_task(ScxView *view, VirtAddr task, ScxTask *out, GError **error);

/* "local", "global", "bypass" or "custom". */
const char *scx_queue_kind_name(ScxQueueKind kind);

/* "queue 0x1", "the local queue of CPU 3", "the global queue". Free with g_free(). */
char *scx_queue_name(const ScxQueueId *id);
