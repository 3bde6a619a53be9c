/* Loses one task: once the work is under way, it takes a task and puts it in no queue. */
#include "tests/schedulers/plain.bpf.h"

const volatile __u64 after_ticks = 25;

__u64 ticks;
int dropped_pid;

void OPERATION(drop_tick, struct task_struct *p)
{
    if (is_workload(p))
        __sync_fetch_and_add(&ticks, 1);
}

void OPERATION(drop_enqueue, struct task_struct *p, __u64 flags)
{
    if (!dropped_pid && ticks >= after_ticks && is_workload(p))
        dropped_pid = p->pid;
    if (p->pid != dropped_pid)
        queue_append(p, SHARED_QUEUE, SLICE_NS, flags);
}

SEC(".struct_ops.link")
struct sched_ext_ops drops_task_ops = {
    .tick = drop_tick,
    .enqueue = drop_enqueue,
    PLAIN_OPERATIONS,
    .timeout_ms = 5000,
    .name = "drops_task",
};
