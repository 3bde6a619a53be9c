/* One queue for the whole machine: first in, first out, with the same slice for every task. */
#include "guest/schedulers/scx.bpf.h"

#define SHARED_QUEUE 0

const volatile __u64 slice_us = 4000;

__u64 enqueued, dispatched;

void OPERATION(fifo_enqueue, struct task_struct *p, __u64 flags)
{
    __sync_fetch_and_add(&enqueued, 1);
    if (is_cpus_own_thread(p))
        queue_append(p, SCX_DSQ_LOCAL, slice_us * NSEC_PER_USEC, flags);
    else
        queue_append(p, SHARED_QUEUE, slice_us * NSEC_PER_USEC, flags);
}

void OPERATION(fifo_dispatch)
{
    if (queue_take(SHARED_QUEUE))
        __sync_fetch_and_add(&dispatched, 1);
}

__s32 SLEEPING_OPERATION(fifo_init)
{
    return scx_bpf_create_dsq(SHARED_QUEUE, -1);
}

SEC(".struct_ops.link")
struct sched_ext_ops fifo_ops = {
    .enqueue = fifo_enqueue,
    .dispatch = fifo_dispatch,
    .init = fifo_init,
    SURVIVES_HOTPLUG,
    .name = "fifo",
};
