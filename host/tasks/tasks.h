/* The guest's threads, and how long they have waited for a CPU. */
#pragma once

#include "host/tasks/cpu/mask.h"
#include "host/tasks/cpu/runqueues.h"

#define TASK_WALK_MAX 262144

/* Scheduling classes. Each takes the CPU from those after it. */
typedef enum {
    TASK_CLASS_STOP,
    TASK_CLASS_DEADLINE,
    TASK_CLASS_REALTIME,
    TASK_CLASS_FAIR,
    TASK_CLASS_EXT,
    TASK_CLASS_IDLE, /* of the CPUs' idle tasks; SCHED_IDLE is a policy of the fair class */
    TASK_CLASS_UNKNOWN,
} TaskClass;

/* "stop", "deadline", "rt", "fair", "ext", "idle" or "unknown". */
const char *task_class_name(TaskClass sched_class);

/* "normal", "fifo", "rr", "batch", "idle", "deadline", "ext" or "unknown". */
const char *task_policy_name(guint policy);

typedef struct {
    VirtAddr addr; /* of its task_struct */
    gint32 pid, tgid;
    char name[TASK_NAME_SIZE]; /* the guest's bytes */
    char state;                /* as in /proc/PID/stat: R, S, D, T, t, X, Z, P or I */
    gboolean kernel_thread;
    VirtAddr cgroup; /* its struct cgroup on the v2 hierarchy */
    TaskClass sched_class;
    guint policy; /* SCHED_FIFO and so on */
    int nice;
    guint rt_priority;
    guint cpu; /* that it is on, or was on last */
    CpuMask allowed;
    gboolean runnable;    /* running or waiting; a sleeper whose dequeue is delayed is neither */
    gboolean running;     /* the current task of @cpu */
    gboolean leaving_cpu; /* it is being switched out: see tasks_settle_switches() */
    gboolean throttled;   /* runnable, but held back by cpu.max, or by its RT or deadline budget */
    gboolean frozen;      /* by the cgroup freezer */
    guint64 runtime_ns;
    guint64 switches; /* times that it has left a CPU */
    /* Since it last ran or woke, whichever is later, time throttled included. 0 unless it is
     * runnable and not running. The kernel restarts this clock when it moves a waiting task to
     * another CPU; a RunnableReader, which saw the task at earlier freezes, counts on. It also
     * leaves out a sleep that the kernel's stamp takes in. */
    guint64 wait_ns;
} Task;

static inline gboolean task_is_waiting(const Task *task)
{
    return task->runnable && !task->running;
}

/* Orders Tasks: those that wait, longest first; then those that run; then the sleepers. */
int task_compare_waits(const void *a, const void *b);

typedef struct TaskReader TaskReader;

TaskReader *task_reader_new(Target *target, GError **error);
void task_reader_free(TaskReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TaskReader, task_reader_free)

/* Reads the task_struct at @addr. @now_ns is the scheduler's clock: see runqueues_clock_ns(). */
G_GNUC_WARN_UNUSED_RESULT
gboolean task_reader_read(TaskReader *reader, VirtAddr addr, guint64 now_ns, Task *out,
                          GError **error);

/* Every thread but the idle tasks, as Tasks in order of pid. Never NULL: where the kernel's lists
 * are corrupt it sets @error, and still gives the tasks that it could reach. */
GArray *task_reader_all(TaskReader *reader, guint64 now_ns, GError **error);

/* The task_struct with @pid, or 0. In that case it sets @error if some tasks were out of reach. */
VirtAddr task_reader_find(TaskReader *reader, gint32 pid, GError **error);

/* The part of its CPU, from 0 to 1, that the weights of a queued fair task and of its cgroups
 * entitle it to. 1 if that cannot be read. */
double task_reader_fair_share(TaskReader *reader, const Task *task);

/* Why this kernel's waits are only lower bounds, or NULL. */
const char *task_reader_caveat(const TaskReader *reader);

/* The path of the struct cgroup at @cgroup from the mount: "/", "/workload/web". */
char *task_reader_cgroup_path(TaskReader *reader, VirtAddr cgroup, GError **error);

/* What follows @root ("workload", or "" for the mount) in such a @path: "web", or "." for @root
 * itself. NULL if @path lies elsewhere. It points into @path. */
const char *cgroup_path_below(const char *path, const char *root);

/* The one of @tasks with @pid, or NULL. */
const Task *tasks_find(const GArray *tasks, gint32 pid);

/* In a context switch the kernel has both tasks on the CPU. This leaves as running only the one of
 * @tasks that @runqueues name. The other has not begun to wait. */
void tasks_settle_switches(GArray *tasks, const GArray *runqueues);
