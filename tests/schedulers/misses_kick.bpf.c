/* Gives each CPU a queue, and hands a waking task to an idle CPU, but does not wake that CPU. */
#include "tests/schedulers/cpu_queues.bpf.h"

const volatile bool kicks = false; /* mends it */

/* With this, the kernel does not itself send a task to an idle CPU. */
__s32 OPERATION(kick_select_cpu, struct task_struct *p __attribute__((unused)), __s32 previous)
{
    return previous;
}

void OPERATION(kick_enqueue, struct task_struct *p, __u64 flags)
{
    if (!is_workload(p)) {
        queue_append(p, SCX_DSQ_LOCAL, SLICE_NS, flags);
        return;
    }
    __s32 idle = scx_bpf_pick_idle_cpu(p->cpus_ptr, 0);
    queue_for_cpu(p, idle >= 0 ? idle : scx_bpf_task_cpu(p), flags);
    if (kicks && idle >= 0)
        scx_bpf_kick_cpu(idle, SCX_KICK_IDLE);
}

__s32 SLEEPING_OPERATION(kick_init)
{
    return create_cpu_queues();
}

SEC(".struct_ops.link")
struct sched_ext_ops misses_kick_ops = {
    .select_cpu = kick_select_cpu,
    .enqueue = kick_enqueue,
    .dispatch = cpu_queue_dispatch,
    .init = kick_init,
    SURVIVES_HOTPLUG,
    .name = "misses_kick",
};
