/* Gives tasks that are pinned to one CPU a queue of their own, which only CPU 0 looks at. */
#include "tests/schedulers/faulty.bpf.h"

#define PINNED_QUEUE 1

__u64 pinned_enqueued;

void OPERATION(strand_enqueue, struct task_struct *p, __u64 flags)
{
    bool pinned = p->nr_cpus_allowed == 1 && is_workload(p);
    if (pinned)
        __sync_fetch_and_add(&pinned_enqueued, 1);
    queue_append(p, pinned ? PINNED_QUEUE : SHARED_QUEUE, SLICE_NS, flags);
}

void OPERATION(strand_dispatch, __s32 cpu)
{
    if (cpu == 0)
        queue_take(PINNED_QUEUE);
    queue_take(SHARED_QUEUE);
}

__s32 SLEEPING_OPERATION(strand_init)
{
    __s32 error = scx_bpf_create_dsq(SHARED_QUEUE, -1);
    return error ? error : scx_bpf_create_dsq(PINNED_QUEUE, -1);
}

SEC(".struct_ops.link")
struct sched_ext_ops strands_pinned_ops = {
    .enqueue = strand_enqueue,
    .dispatch = strand_dispatch,
    .init = strand_init,
    SURVIVES_HOTPLUG,
    .timeout_ms = 10000,
    .name = "strands_pinned",
};
