/* One queue for the whole machine, ordered by virtual time: CPU time divided by the task's share,
 * which follows from its nice value and from cpu.weight.
 *
 * CPUs that cpusets keep apart advance through virtual time at different rates. So each CPU has a
 * clock of its own, and a task is brought near the clock of the CPU that it comes to. */
#include "guest/schedulers/shares.bpf.h"

#define SHARED_QUEUE 0
#define MAX_CPUS 512

const volatile __u64 slice_us = 4000;

__u64 enqueued, dispatched;
__u64 kept; /* slices that ended with the running task still the most deserving */

struct account {
    __u64 vtime;
    __u64 lead;       /* how far its last charge put it ahead of its CPU's clock */
    __u64 charged_ns; /* the time up to which it has paid */
    __u64 group;      /* whose load it is a part of */
    __u64 weight;     /* that part; 0 while it sleeps */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct account);
} accounts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_CPUS);
    __type(key, __u32);
    __type(value, __u64);
} clocks SEC(".maps");

static __always_inline bool before(__u64 a, __u64 b)
{
    return (__s64)(a - b) < 0;
}

static __always_inline __u64 slice_ns(void)
{
    return slice_us * NSEC_PER_USEC;
}

static __always_inline struct account *account_of(struct task_struct *p)
{
    return bpf_task_storage_get(&accounts, p, 0, 0);
}

static __always_inline __u64 *clock_of(const struct task_struct *p)
{
    __u32 cpu = scx_bpf_task_cpu(p);
    return bpf_map_lookup_elem(&clocks, &cpu);
}

/* Neither a long sleep nor another CPU's clock earns more than one slice of credit. */
static __always_inline void limit_credit(struct account *account, __u64 clock)
{
    if (before(account->vtime, clock - slice_ns()))
        account->vtime = clock - slice_ns();
}

static __always_inline void begin_slice(struct account *account, __u64 *clock)
{
    limit_credit(account, *clock);
    if (before(*clock, account->vtime))
        *clock = account->vtime;
    account->charged_ns = bpf_ktime_get_ns();
}

static __always_inline void charge(struct task_struct *p, struct account *account, __u64 clock)
{
    __u64 now_ns = bpf_ktime_get_ns();
    __u64 weight = floored_weight(account->group, p->scx.weight);
    account->vtime += group_cost(account->group, weight, now_ns - account->charged_ns);
    account->charged_ns = now_ns;
    account->lead = before(clock, account->vtime) ? account->vtime - clock : 0;
}

static __always_inline void leave_group(struct account *account)
{
    if (account->weight)
        group_add_task(account->group, -1, account->weight);
    account->weight = 0;
}

/* Whether a task that may run on @cpu waits with a virtual time before @vtime. */
static __always_inline bool has_rival(__s32 cpu, __u64 vtime)
{
    struct bpf_iter_scx_dsq iterator;
    const struct task_struct *p;
    bool found = false;

    bpf_iter_scx_dsq_new(&iterator, SHARED_QUEUE, 0);
    while ((p = bpf_iter_scx_dsq_next(&iterator)) && before(p->scx.dsq_vtime, vtime)) {
        if (bpf_cpumask_test_cpu(cpu, p->cpus_ptr)) {
            found = true;
            break;
        }
    }
    bpf_iter_scx_dsq_destroy(&iterator);
    return found;
}

/* The kernel asks for the next task before it hands back the last. Taking from the queue without
 * looking would make two tasks alternate, whatever their weights. */
static __always_inline bool keep_running(__s32 cpu, struct task_struct *p)
{
    struct account *account = account_of(p);
    __u64 *clock = clock_of(p);
    if (!account || !clock)
        return false;
    charge(p, account, *clock);
    if (has_rival(cpu, account->vtime))
        return false;
    begin_slice(account, clock);
    p->scx.slice = slice_ns();
    return true;
}

void OPERATION(vtime_enqueue, struct task_struct *p, __u64 flags)
{
    struct account *account = account_of(p);
    const __u64 *clock = clock_of(p);
    __u64 vtime = clock ? *clock : 0;
    if (account) {
        if (before(vtime + account->lead, account->vtime))
            account->vtime = vtime + account->lead;
        limit_credit(account, vtime);
        vtime = account->vtime;
    }
    __sync_fetch_and_add(&enqueued, 1);
    if (is_cpus_own_thread(p))
        queue_append(p, SCX_DSQ_LOCAL, slice_ns(), flags);
    else
        queue_by_vtime(p, SHARED_QUEUE, slice_ns(), vtime, flags);
}

void OPERATION(vtime_dispatch, __s32 cpu, struct task_struct *previous)
{
    if (previous && (previous->scx.flags & SCX_TASK_QUEUED) && keep_running(cpu, previous))
        __sync_fetch_and_add(&kept, 1);
    else if (queue_take(SHARED_QUEUE))
        __sync_fetch_and_add(&dispatched, 1);
}

void OPERATION(vtime_running, struct task_struct *p)
{
    struct account *account = account_of(p);
    __u64 *clock = clock_of(p);
    if (!account || !clock)
        return;
    begin_slice(account, clock);
    /* A task that woke on an idle CPU did not pass through the queue, and has the default. */
    if (p->scx.slice > slice_ns())
        p->scx.slice = slice_ns();
}

void OPERATION(vtime_stopping, struct task_struct *p)
{
    struct account *account = account_of(p);
    const __u64 *clock = clock_of(p);
    if (account && clock)
        charge(p, account, *clock);
}

/* The kernel takes a task off and puts it back when its weight or its cgroup changes. */
void OPERATION(vtime_runnable, struct task_struct *p)
{
    struct account *account = account_of(p);
    if (!account)
        return;
    leave_group(account);
    account->group = p->sched_task_group->css.cgroup->kn->id;
    account->weight = p->scx.weight;
    group_add_task(account->group, 1, account->weight);
}

void OPERATION(vtime_quiescent, struct task_struct *p)
{
    struct account *account = account_of(p);
    if (account)
        leave_group(account);
}

__s32 SLEEPING_OPERATION(vtime_init_task, struct task_struct *p)
{
    return bpf_task_storage_get(&accounts, p, 0, BPF_LOCAL_STORAGE_GET_F_CREATE) ? 0 : -ENOMEM;
}

__s32 SLEEPING_OPERATION(vtime_init)
{
    return scx_bpf_create_dsq(SHARED_QUEUE, -1);
}

SEC(".struct_ops.link")
struct sched_ext_ops vtime_ops = {
    .enqueue = vtime_enqueue,
    .dispatch = vtime_dispatch,
    .runnable = vtime_runnable,
    .running = vtime_running,
    .stopping = vtime_stopping,
    .quiescent = vtime_quiescent,
    .init_task = vtime_init_task,
    .cgroup_init = group_init,
    .cgroup_exit = group_exit,
    .cgroup_set_weight = group_set_weight,
    .init = vtime_init,
    SURVIVES_HOTPLUG,
    .name = "vtime",
};
