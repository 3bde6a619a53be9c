/* A sound first-in, first-out scheduler with eight faults, for `hunt` to find. Each needs two or
 * three conditions together, which no shipped scenario has. The argument faults=N turns on those
 * whose bits are set. */
#define MORE_OPERATIONS                                                                            \
    VoidOp set_cpumask;                                                                            \
    IntOp yield;
#define RESTARTS_AT_HOTPLUG /* it has a cpu_offline of its own */
#include "tests/schedulers/faulty.bpf.h"

enum {
    /* Topology. Only the first node serves the queue for tasks with a negative nice value. */
    URGENT_ON_FIRST_NODE = 1,
    /* Scale. The table for background policies has room for four CPUs. */
    SMALL_BACKGROUND_TABLE = 2,
    /* A race with affinity. A frozen task's new mask is not noted, so it thaws on no queue. */
    AFFINITY_WHILE_FROZEN = 4,
    /* A race with fork. A child inherits the cgroup that its parent has been moved out of. */
    FORK_AFTER_MOVE = 8,
    /* cpu.max. A task that is moved in under a quota, even an inherited one, is never refilled. */
    MOVE_UNDER_QUOTA = 16,
    /* cpu.max. The refill for a limited task is lost with the CPU that it first ran on. */
    REFILL_ON_OFFLINE_CPU = 32,
    /* Accounting. A nice task in a light cgroup has a flattened weight of 0. */
    WEIGHT_ROUNDS_TO_ZERO = 64,
    /* A stranded task. A thread that yields is queued under its leader's pid. */
    YIELD_BY_THREAD = 128,
};

#define URGENT_QUEUE 1
#define LOST_QUEUE 2
#define TABLE_CPUS 4
#define DEFAULT_WEIGHT 100
#define MAX_LEVELS 8
#define SCHED_BATCH 3
#define SCHED_IDLE 5
#define JOBCTL_TRAP_FREEZE (1UL << 23)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_struct___more {
    int tgid;
    unsigned int policy;
    unsigned long jobctl;
};

struct cfs_bandwidth {
    __u64 quota;
};

struct task_group___more {
    struct task_group___more *parent;
    unsigned long shares;
    struct cfs_bandwidth cfs_bandwidth;
};
#pragma clang attribute pop

/* tg->shares for a cpu.weight of 100. */
#define DEFAULT_SHARES (1024 * 1024)

const volatile __u32 faults = 0;

struct note {
    __u64 cgroup; /* of the workload, in which it was last queued; or 0 */
    __s32 cpu;    /* on which it first ran, plus 1 */
    bool moved, lost;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct note);
} notes SEC(".maps");

__s32 offline_cpu; /* the latest, plus 1 */

static __always_inline struct note *note_of(struct task_struct *p)
{
    return is_workload(p) ? bpf_task_storage_get(&notes, p, 0, 0) : 0;
}

static __always_inline const struct task_struct___more *more_of(const struct task_struct *p)
{
    return (const void *)p;
}

static __always_inline bool is_under_quota(const struct task_struct *p)
{
    const struct task_group___more *group = (const void *)p->sched_task_group;
    for (int level = 0; level < MAX_LEVELS && group->parent; level++, group = group->parent)
        if (group->cfs_bandwidth.quota != ~0ULL)
            return true;
    return false;
}

#define COMPLAIN(text, value)                                                                      \
    ({                                                                                             \
        static char format[] = text;                                                               \
        scx_bpf_error_bstr(format, (__u64[]){value}, sizeof(__u64));                               \
    })

static __always_inline void check_tables(struct task_struct *p)
{
    unsigned int policy = more_of(p)->policy;
    if (faults & SMALL_BACKGROUND_TABLE && (policy == SCHED_BATCH || policy == SCHED_IDLE) &&
        scx_bpf_task_cpu(p) >= TABLE_CPUS)
        COMPLAIN("no background entry for CPU %d", scx_bpf_task_cpu(p));
    const struct task_group___more *group = (const void *)p->sched_task_group;
    if (faults & WEIGHT_ROUNDS_TO_ZERO && p->scx.weight * group->shares / DEFAULT_SHARES == 0)
        COMPLAIN("task %d has no weight", p->pid);
}

static __always_inline __u64 choose_queue(struct task_struct *p, struct note *note)
{
    __u64 cgroup = p->cgroups->dfl_cgrp->kn->id;
    bool has_just_moved = note->cgroup && note->cgroup != cgroup;
    note->cgroup = cgroup;
    note->moved |= has_just_moved;
    if (faults & MOVE_UNDER_QUOTA && has_just_moved && is_under_quota(p))
        note->lost = true;
    if (faults & REFILL_ON_OFFLINE_CPU && offline_cpu && note->cpu == offline_cpu &&
        is_under_quota(p))
        note->lost = true;
    if (note->lost)
        return LOST_QUEUE;
    return faults & URGENT_ON_FIRST_NODE && p->scx.weight > DEFAULT_WEIGHT ? URGENT_QUEUE
                                                                           : SHARED_QUEUE;
}

__s32 OPERATION(hidden_select_cpu, struct task_struct *p, __s32 previous_cpu)
{
    (void)p;
    return previous_cpu; /* the default would run a task beside an idle CPU without queueing it */
}

void OPERATION(hidden_enqueue, struct task_struct *p, __u64 flags)
{
    struct note *note = note_of(p);
    if (note)
        check_tables(p);
    __u64 queue = is_cpus_own_thread(p) ? SCX_DSQ_LOCAL
                  : note                ? choose_queue(p, note)
                                        : SHARED_QUEUE;
    queue_append(p, queue, SLICE_NS, flags);
}

void OPERATION(hidden_dispatch)
{
    bool serves_urgent = bpf_get_numa_node_id() == 0;
    if (serves_urgent && bpf_get_prandom_u32() % 2 && queue_take(URGENT_QUEUE))
        return;
    if (!queue_take(SHARED_QUEUE) && serves_urgent)
        queue_take(URGENT_QUEUE);
}

void OPERATION(hidden_running, struct task_struct *p)
{
    struct note *note = note_of(p);
    if (note && !note->cpu)
        note->cpu = scx_bpf_task_cpu(p) + 1;
}

void OPERATION(hidden_set_cpumask, struct task_struct *p)
{
    struct note *note = note_of(p);
    if (faults & AFFINITY_WHILE_FROZEN && note && more_of(p)->jobctl & JOBCTL_TRAP_FREEZE)
        note->lost = true;
}

__s32 OPERATION(hidden_yield, struct task_struct *p)
{
    struct note *note = note_of(p);
    if (faults & YIELD_BY_THREAD && note && p->pid != more_of(p)->tgid)
        note->lost = true;
    p->scx.slice = 0;
    return false;
}

__s32 SLEEPING_OPERATION(hidden_init_task, struct task_struct *p)
{
    const struct note *parent = note_of(bpf_get_current_task_btf());
    if (faults & FORK_AFTER_MOVE && parent && parent->moved)
        COMPLAIN("task %d was born into a stale cgroup", p->pid);
    return bpf_task_storage_get(&notes, p, 0, BPF_LOCAL_STORAGE_GET_F_CREATE) ? 0 : -ENOMEM;
}

void OPERATION(hidden_online)
{
    offline_cpu = 0;
}

void OPERATION(hidden_offline, __s32 cpu)
{
    offline_cpu = cpu + 1;
    queue_release_cpu(SHARED_QUEUE, cpu);
    queue_release_cpu(URGENT_QUEUE, cpu);
}

__s32 SLEEPING_OPERATION(hidden_init)
{
    __s32 error = 0;
    for (__u64 queue = SHARED_QUEUE; queue <= LOST_QUEUE && !error; queue++)
        error = scx_bpf_create_dsq(queue, -1);
    return error;
}

SEC(".struct_ops.link")
struct sched_ext_ops hidden_faults_ops = {
    .select_cpu = hidden_select_cpu,
    .enqueue = hidden_enqueue,
    .dispatch = hidden_dispatch,
    .running = hidden_running,
    .set_cpumask = hidden_set_cpumask,
    .yield = hidden_yield,
    .init_task = hidden_init_task,
    .cpu_online = hidden_online,
    .cpu_offline = hidden_offline,
    .init = hidden_init,
    .name = "hidden_faults",
};
