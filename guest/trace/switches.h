/* The record of which task ran on which CPU. It is one array, in which each CPU has a SwitchHead
 * and then a ring of SwitchRecords. */
#pragma once

#include <linux/types.h>

#define SWITCHES_MAP "coldread_switch"

/* A task's turn on a CPU, which began when the one before it ended. */
typedef struct {
    __u64 end_ns; /* on the runqueue's clock */
    __u64 cgroup_id;
    __u32 tid, tgid;
    char comm[16];
} SwitchRecord;

typedef struct {
    __u64 count;   /* record N lies in slot N % slots. The slot of the next may be half written. */
    __u64 current; /* the task that was last switched to */
    __u64 clock;   /* the address of the runqueue's clock, once that has been worked out */
} SwitchHead;

_Static_assert(sizeof(SwitchHead) <= sizeof(SwitchRecord), "a head takes one element");

typedef struct {
    __u64 cpus, slots;
    __u64 clock, percpu_offsets; /* the addresses of runqueues.clock and __per_cpu_offset */
    __u64 task_pid, task_tgid, task_comm, task_cgroups, set_cgroup, cgroup_node,
        node_id; /* offsets */
} SwitchConfig;
