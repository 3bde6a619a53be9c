/* Is sound, but was built for a kernel whose operations have members that none has yet. */
#define MORE_OPERATIONS VoidOp foresee;
#include "tests/schedulers/plain.bpf.h"

void OPERATION(future_enqueue, struct task_struct *p, __u64 flags)
{
    queue_append(p, SHARED_QUEUE, SLICE_NS, flags);
}

SEC(".struct_ops.link")
struct sched_ext_ops future_ops = {
    .enqueue = future_enqueue,
    PLAIN_OPERATIONS,
    .name = "from_the_future",
};
