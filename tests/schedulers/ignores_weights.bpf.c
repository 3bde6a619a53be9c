/* Orders tasks by a virtual time that advances alike for all, whatever their weights. It uses the
 * older of the two sections that operations can be declared in. */
#include "tests/schedulers/plain.bpf.h"

__u64 vtime;

void OPERATION(equal_enqueue, struct task_struct *p, __u64 flags)
{
    queue_by_vtime(p, SHARED_QUEUE, SLICE_NS, __sync_add_and_fetch(&vtime, SLICE_NS), flags);
}

SEC(".struct_ops")
struct sched_ext_ops equal_ops = {
    .enqueue = equal_enqueue,
    PLAIN_OPERATIONS,
    .name = "ignores_weights",
};
