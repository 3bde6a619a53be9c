/* Works for a while, then calls scx_bpf_error(); or scx_bpf_exit(), if it is given a code. */
#include "tests/schedulers/plain.bpf.h"

const volatile __u64 after_ticks = 50;
const volatile __s64 exit_code = 0;

__u64 ticks;

void OPERATION(error_tick, struct task_struct *p)
{
    static char format[] = "gave up after %llu ticks";
    __u64 values[] = {after_ticks};

    if (!is_workload(p) || __sync_add_and_fetch(&ticks, 1) < after_ticks)
        return;
    if (exit_code)
        scx_bpf_exit_bstr(exit_code, format, values, sizeof values);
    else
        scx_bpf_error_bstr(format, values, sizeof values);
}

void OPERATION(error_enqueue, struct task_struct *p, __u64 flags)
{
    queue_append(p, SHARED_QUEUE, SLICE_NS, flags);
}

SEC(".struct_ops.link")
struct sched_ext_ops error_ops = {
    .tick = error_tick,
    .enqueue = error_enqueue,
    PLAIN_OPERATIONS,
    .name = "raises_error",
};
