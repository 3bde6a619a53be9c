/* A fake kernel with a scheduler: runqueues, tasks and cgroups. Its CPUs start idle. */
#pragma once

#include "host/tasks/tasks.h"
#include "tests/support/fake/kernel.h"
#include "tests/support/test.h"

#define MS G_GUINT64_CONSTANT(1000000)
#define FAKE_NOW_NS (100000 * MS)

typedef struct {
    FakeKernel *kernel;
    VirtAddr init_task, runqueues, root_cgroup;
    VirtAddr forks, flush_lock, panic_cpu;
    VirtAddr classes[TASK_CLASS_UNKNOWN];
    gint32 last_pid;
} FakeTasks;

FakeTasks *fake_tasks_new(guint cpu_count);

VirtAddr fake_cgroup(FakeTasks *fake, VirtAddr parent, const char *name);
VirtAddr fake_runqueue(FakeTasks *fake, guint cpu);

/* A sleeping process of the fair class in the root cgroup, which may run anywhere. Pids count up
 * from 1. */
VirtAddr fake_task(FakeTasks *fake, const char *name);
VirtAddr fake_thread(FakeTasks *fake, VirtAddr leader, const char *name);
void fake_task_set(FakeTasks *fake, VirtAddr task, const char *member, guint64 value);
void fake_task_move(FakeTasks *fake, VirtAddr task, VirtAddr cgroup);
void fake_task_make_fifo(FakeTasks *fake, VirtAddr task, guint priority);

/* Puts it on a runqueue @wait_ns before FAKE_NOW_NS, or on the CPU itself. */
void fake_task_wait(FakeTasks *fake, VirtAddr task, guint cpu, guint64 wait_ns);
void fake_task_run(FakeTasks *fake, VirtAddr task, guint cpu);

/* Gives it a cfs_rq of its own, on which it has @weight of @total. */
VirtAddr fake_task_weigh(FakeTasks *fake, VirtAddr task, guint64 weight, guint64 total);

/* Ends the declaring of symbols. */
TaskReader *fake_task_reader(FakeTasks *fake);
