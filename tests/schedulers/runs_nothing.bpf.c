/* Queues every task, kernel threads too, and never takes one out. The watchdog has its longest
 * timeout, 30 s, so that it cannot be what ends a run. */
#include "tests/schedulers/faulty.bpf.h"

__s32 OPERATION(stay_put, struct task_struct *p, __s32 previous_cpu)
{
    (void)p;
    return previous_cpu; /* the default would run a task that wakes beside an idle CPU */
}

void OPERATION(hoard_enqueue, struct task_struct *p, __u64 flags)
{
    queue_append(p, SHARED_QUEUE, SLICE_NS, flags);
}

__s32 SLEEPING_OPERATION(hoard_init)
{
    return scx_bpf_create_dsq(SHARED_QUEUE, -1);
}

SEC(".struct_ops.link")
struct sched_ext_ops hoard_ops = {
    .select_cpu = stay_put,
    .enqueue = hoard_enqueue,
    .init = hoard_init,
    SURVIVES_HOTPLUG,
    .name = "runs_nothing",
};
