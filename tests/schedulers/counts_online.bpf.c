/* Takes the number of CPUs that are online at its start for the number of CPUs, and serves only
 * those below it. Like most schedulers, it leaves hotplug to a restart. */
#define RESTARTS_AT_HOTPLUG
#include "tests/schedulers/faulty.bpf.h"

#define SCX_ECODE_ACT_RESTART (1LL << 48)

const struct cpumask *scx_bpf_get_online_cpumask(void) __ksym;
void scx_bpf_put_cpumask(const struct cpumask *mask) __ksym;
__u32 bpf_cpumask_weight(const struct cpumask *mask) __ksym;

const volatile __u32 spare_cpus = 0;  /* enough of these hide the fault */
const volatile bool restless = false; /* another fault: it asks for a restart when work comes */

__u32 cpu_count;

void OPERATION(count_enqueue, struct task_struct *p, __u64 flags)
{
    static char no_message[] = "";
    __u64 no_values = 0;
    if (restless && is_workload(p))
        scx_bpf_exit_bstr(SCX_ECODE_ACT_RESTART, no_message, &no_values, 0);
    queue_append(p, is_cpus_own_thread(p) ? SCX_DSQ_LOCAL : SHARED_QUEUE, SLICE_NS, flags);
}

void OPERATION(count_dispatch, __s32 cpu)
{
    if (cpu < cpu_count + spare_cpus)
        queue_take(SHARED_QUEUE);
}

__s32 SLEEPING_OPERATION(count_init)
{
    const struct cpumask *online = scx_bpf_get_online_cpumask();
    cpu_count = bpf_cpumask_weight(online);
    scx_bpf_put_cpumask(online);
    return scx_bpf_create_dsq(SHARED_QUEUE, -1);
}

SEC(".struct_ops.link")
struct sched_ext_ops counts_online_ops = {
    .enqueue = count_enqueue,
    .dispatch = count_dispatch,
    .init = count_init,
    .timeout_ms = 10000,
    .name = "counts_online",
};
