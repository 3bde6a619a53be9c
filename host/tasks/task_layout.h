/* The inside of a TaskReader, which only this folder sees. */
#pragma once

#include "host/tasks/tasks.h"

typedef struct {
    Field pid, tgid, name, state, exit_state, flags, frozen;
    Field tasks, signal, thread_head, thread_node;
    Field css_set, css_set_cgroup, cgroup_parent, cgroup_self, cgroup_node, node_name;
    Field sched_class, policy, static_prio, rt_priority, cpu, allowed;
    Field on_rq, on_cpu, delayed, runtime, last_ran, last_queued, runnable_at;
    Field voluntary_switches, forced_switches;
    Field entity, entity_weight, entity_parent, entity_queue, queue_weight, throttle_count;
    Field deadline_throttled, rt_throttled, rq_clock, rq_task_clock, rq_fair;
} TaskLayout;

struct TaskReader {
    Target *target;
    TaskLayout layout;
    VirtAddr init_task, runqueues, jiffies;
    VirtAddr classes[TASK_CLASS_UNKNOWN];
};

/* Every task_struct (as VirtAddr). Never NULL, even where it sets @error. */
GArray *task_reader_list(TaskReader *tasks, GError **error);

/* Reads again what others can change in a task that does not run: its cgroup, class, priority and
 * CPUs, and whether it is throttled. task_reader_prefetch() is a hint that this is coming. */
void task_reader_refresh(const TaskReader *tasks, Reader *reader, Task *task);
void task_reader_prefetch(const TaskReader *tasks, VirtAddr task);

VirtAddr task_reader_cgroup(const TaskReader *tasks, Reader *reader, VirtAddr task);
