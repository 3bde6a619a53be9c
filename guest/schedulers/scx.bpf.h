/* What a sched_ext scheduler needs of the kernel, cut down so that one object loads on 6.12 and
 * on every later kernel. libbpf matches members by name. */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define PF_KTHREAD 0x00200000
#define SCX_TASK_QUEUED 1
#define SCX_KICK_IDLE 1
#define SCX_DSQ_LOCAL (1ULL << 63 | 2)
#define SCX_DSQ_LOCAL_ON (3ULL << 62)
#define NSEC_PER_USEC 1000ULL

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct cpumask {
    unsigned long bits[1];
};

struct kernfs_node {
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    int level;
    struct kernfs_node *kn;
};

struct task_group {
    struct cgroup_subsys_state css;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct sched_ext_entity {
    __u32 flags;
    __u32 weight; /* 100 at nice 0 */
    __u64 slice;
    __u64 dsq_vtime;
};

struct task_struct {
    unsigned int flags;
    int pid;
    int nr_cpus_allowed;
    const void *cpus_ptr; /* as a cpumask, clang 14 would leave that type undefined in the BTF */
    struct task_group *sched_task_group;
    struct css_set *cgroups;
    struct sched_ext_entity scx;
};

struct scx_cgroup_init_args {
    __u32 weight;
};

#pragma clang attribute pop

struct bpf_iter_scx_dsq {
    __u64 opaque[6];
};

/* An operation as BPF_PROG() defines it: its arguments come in an array. */
typedef void (*VoidOp)(unsigned long long *arguments);
typedef __s32 (*IntOp)(unsigned long long *arguments);

struct sched_ext_ops {
    IntOp select_cpu, init_task, cgroup_init, init;
    VoidOp enqueue, dispatch, tick, runnable, running, stopping, quiescent, exit;
    VoidOp cgroup_exit, cgroup_set_weight, cpu_online, cpu_offline;
#ifdef MORE_OPERATIONS
    MORE_OPERATIONS
#endif
    __u32 timeout_ms;
    char name[128];
};

/* An operation may leave out the parameters after the last that it uses. */
#define OPERATION(name, ...) SEC("struct_ops/" #name) BPF_PROG(name, ##__VA_ARGS__)
#define SLEEPING_OPERATION(name, ...) SEC("struct_ops.s/" #name) BPF_PROG(name, ##__VA_ARGS__)

__s32 scx_bpf_create_dsq(__u64 queue, __s32 node) __ksym;
__s32 scx_bpf_task_cpu(const struct task_struct *p) __ksym;
__s32 scx_bpf_pick_idle_cpu(const struct cpumask *allowed, __u64 flags) __ksym;
void scx_bpf_kick_cpu(__s32 cpu, __u64 flags) __ksym;
void scx_bpf_error_bstr(char *format, __u64 *values, __u32 size) __ksym;
void scx_bpf_exit_bstr(__s64 code, char *format, __u64 *values, __u32 size) __ksym;
bool bpf_cpumask_test_cpu(__u32 cpu, const struct cpumask *mask) __ksym;
int bpf_iter_scx_dsq_new(struct bpf_iter_scx_dsq *iterator, __u64 queue, __u64 flags) __ksym;
struct task_struct *bpf_iter_scx_dsq_next(struct bpf_iter_scx_dsq *iterator) __ksym;
void bpf_iter_scx_dsq_destroy(struct bpf_iter_scx_dsq *iterator) __ksym;

/* Linux 6.13 renamed these four. A weak function that the kernel lacks has the address 0, and
 * the verifier drops the branch that calls it. */
#define RENAMED __ksym __weak
void scx_bpf_dsq_insert(struct task_struct *p, __u64 queue, __u64 slice, __u64 flags) RENAMED;
void scx_bpf_dispatch(struct task_struct *p, __u64 queue, __u64 slice, __u64 flags) RENAMED;
void scx_bpf_dsq_insert_vtime(struct task_struct *p, __u64 queue, __u64 slice, __u64 vtime,
                              __u64 flags) RENAMED;
void scx_bpf_dispatch_vtime(struct task_struct *p, __u64 queue, __u64 slice, __u64 vtime,
                            __u64 flags) RENAMED;
bool scx_bpf_dsq_move_to_local(__u64 queue) RENAMED;
bool scx_bpf_consume(__u64 queue) RENAMED;
bool scx_bpf_dsq_move(struct bpf_iter_scx_dsq *iterator, struct task_struct *p, __u64 queue,
                      __u64 flags) RENAMED;
bool scx_bpf_dispatch_from_dsq(struct bpf_iter_scx_dsq *iterator, struct task_struct *p,
                               __u64 queue, __u64 flags) RENAMED;

/* An idle CPU does not look at a shared queue unless it is told to. */
static __always_inline void wake_idle_cpu(const struct task_struct *p)
{
    __s32 cpu = scx_bpf_pick_idle_cpu(p->cpus_ptr, 0);
    if (cpu >= 0)
        scx_bpf_kick_cpu(cpu, SCX_KICK_IDLE);
}

static __always_inline void queue_append(struct task_struct *p, __u64 queue, __u64 slice_ns,
                                         __u64 flags)
{
    if (scx_bpf_dsq_insert)
        scx_bpf_dsq_insert(p, queue, slice_ns, flags);
    else
        scx_bpf_dispatch(p, queue, slice_ns, flags);
    if (queue != SCX_DSQ_LOCAL)
        wake_idle_cpu(p);
}

/* A CPU on its way offline stops taking from shared queues, yet waits for its own kernel threads.
 * So those must go straight to its local queue. */
static __always_inline bool is_cpus_own_thread(const struct task_struct *p)
{
    return (p->flags & PF_KTHREAD) && p->nr_cpus_allowed == 1;
}

static __always_inline void queue_by_vtime(struct task_struct *p, __u64 queue, __u64 slice_ns,
                                           __u64 vtime, __u64 flags)
{
    if (scx_bpf_dsq_insert_vtime)
        scx_bpf_dsq_insert_vtime(p, queue, slice_ns, vtime, flags);
    else
        scx_bpf_dispatch_vtime(p, queue, slice_ns, vtime, flags);
    wake_idle_cpu(p);
}

/* Moves to this CPU the first task of @queue that may run on it. */
static __always_inline bool queue_take(__u64 queue)
{
    return scx_bpf_dsq_move_to_local ? scx_bpf_dsq_move_to_local(queue) : scx_bpf_consume(queue);
}

/* A CPU on its way offline waits until its tasks have left, and a task that may run nowhere else
 * leaves only by running there. So this hands the CPU its tasks from @queue. */
static __always_inline void queue_release_cpu(__u64 queue, __s32 cpu)
{
    struct bpf_iter_scx_dsq iterator;
    struct task_struct *p;

    bpf_iter_scx_dsq_new(&iterator, queue, 0);
    while ((p = bpf_iter_scx_dsq_next(&iterator))) {
        if (scx_bpf_task_cpu(p) != cpu)
            continue;
        if (scx_bpf_dsq_move)
            scx_bpf_dsq_move(&iterator, p, SCX_DSQ_LOCAL_ON | cpu, 0);
        else
            scx_bpf_dispatch_from_dsq(&iterator, p, SCX_DSQ_LOCAL_ON | cpu, 0);
    }
    bpf_iter_scx_dsq_destroy(&iterator);
    scx_bpf_kick_cpu(cpu, 0);
}

/* The CPU hotplug operations, without which the kernel ejects a scheduler at each hotplug. Every
 * user of this file names them, with SURVIVES_HOTPLUG, or else defines RESTARTS_AT_HOTPLUG. */
#ifndef RESTARTS_AT_HOTPLUG
void OPERATION(ignore_online)
{
}

/* Queue 0 is the shared one. */
void OPERATION(release_offline, __s32 cpu)
{
    queue_release_cpu(0, cpu);
}

#define SURVIVES_HOTPLUG .cpu_online = ignore_online, .cpu_offline = release_offline
#endif

/* The kernel lets only programs under a GPL-compatible licence call its functions. */
char licence[] SEC("license") = "Dual MIT/GPL";
