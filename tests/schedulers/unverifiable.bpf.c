/* Indexes an array with a pid that it has not checked, which the verifier refuses. */
#include "tests/schedulers/plain.bpf.h"

__u64 enqueued_by_pid[64];

void OPERATION(careless_enqueue, struct task_struct *p, __u64 flags)
{
    enqueued_by_pid[(__u32)p->pid]++;
    queue_append(p, SHARED_QUEUE, SLICE_NS, flags);
}

SEC(".struct_ops.link")
struct sched_ext_ops careless_ops = {
    .enqueue = careless_enqueue,
    PLAIN_OPERATIONS,
    .name = "unverifiable",
};
