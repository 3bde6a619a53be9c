/* A queue for each CPU, whose id is the CPU's number. */
#pragma once

#include "tests/schedulers/faulty.bpf.h"

#define CPUS_MAX 64

static __always_inline __s32 create_cpu_queues(void)
{
    __s32 error = 0;
    for (int cpu = 0; cpu < CPUS_MAX && !error; cpu++)
        error = scx_bpf_create_dsq(cpu, -1);
    return error;
}

/* Unlike queue_append(), this wakes no CPU. */
static __always_inline void queue_for_cpu(struct task_struct *p, __s32 cpu, __u64 flags)
{
    if (scx_bpf_dsq_insert)
        scx_bpf_dsq_insert(p, cpu, SLICE_NS, flags);
    else
        scx_bpf_dispatch(p, cpu, SLICE_NS, flags);
}

void OPERATION(cpu_queue_dispatch, __s32 cpu)
{
    queue_take(cpu);
}
