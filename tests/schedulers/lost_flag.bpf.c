/* Keeps a flag for each of its queues, to save looking into the empty ones. A rare race leaves a
 * task in a queue whose flag is clear. docs/guides/going-back.md finds it. */
#include "tests/schedulers/faulty.bpf.h"

#define QUEUES 16

const volatile bool trusts_flags = true; /* false mends it */

volatile bool has_work[QUEUES];

/* With this, the kernel does not itself send a task to an idle CPU. */
__s32 OPERATION(flag_select_cpu, struct task_struct *p __attribute__((unused)), __s32 previous)
{
    return previous;
}

void OPERATION(flag_enqueue, struct task_struct *p, __u64 flags)
{
    if (!is_workload(p)) {
        queue_append(p, SCX_DSQ_LOCAL, SLICE_NS, flags);
        return;
    }
    __u32 queue = (__u32)p->pid % QUEUES;
    queue_append(p, queue, SLICE_NS, flags);
    has_work[queue] = true;
}

void OPERATION(flag_dispatch)
{
    for (__u32 queue = 0; queue < QUEUES; queue++) {
        if (trusts_flags && !has_work[queue])
            continue;
        has_work[queue] = false;
        if (queue_take(queue)) {
            has_work[queue] = true; /* there may be more */
            return;
        }
    }
}

__s32 SLEEPING_OPERATION(flag_init)
{
    __s32 error = 0;
    for (__u32 queue = 0; queue < QUEUES && !error; queue++)
        error = scx_bpf_create_dsq(queue, -1);
    return error;
}

SEC(".struct_ops.link")
struct sched_ext_ops lost_flag_ops = {
    .select_cpu = flag_select_cpu,
    .enqueue = flag_enqueue,
    .dispatch = flag_dispatch,
    .init = flag_init,
    SURVIVES_HOTPLUG,
    .name = "lost_flag",
};
