/* A sound scheduler that numbers lines with bpf_printk(), in a subprogram that can be traced. */
#include "tests/schedulers/faulty.bpf.h"

const volatile __u32 lines_a_tick = 1;
const volatile int init_error = 0;

__u64 lines;

struct speech {
    __u64 padding;
    __u32 length;
};

/* Every other line is too long for ftrace's short form of a record. */
static __noinline int say(const volatile struct speech *speech, const struct task_struct *speaker)
{
    for (__u32 i = 0; i < speech->length && i < 1000; i++) {
        __u64 number = __sync_fetch_and_add(&lines, 1);
        if (number % 2)
            bpf_printk("line %llu of %d %120s", number, speaker->pid, "\x1b[2J");
        else
            bpf_printk("line %llu of %d", number, speaker->pid);
    }
    return -speaker->pid;
}

int last_result;

void OPERATION(talk_tick, struct task_struct *p)
{
    volatile struct speech speech = {.length = lines_a_tick};
    if (is_workload(p))
        last_result = say(&speech, p);
}

void OPERATION(talk_enqueue, struct task_struct *p, __u64 flags)
{
    queue_append(p, SHARED_QUEUE, SLICE_NS, flags);
}

void OPERATION(talk_dispatch)
{
    queue_take(SHARED_QUEUE);
}

__s32 SLEEPING_OPERATION(talk_init)
{
    bpf_printk("hello");
    return init_error ? init_error : scx_bpf_create_dsq(SHARED_QUEUE, -1);
}

void OPERATION(talk_exit)
{
    bpf_printk("goodbye after %llu", lines);
}

SEC(".struct_ops.link")
struct sched_ext_ops talks_ops = {
    .tick = talk_tick,
    .enqueue = talk_enqueue,
    .dispatch = talk_dispatch,
    .init = talk_init,
    .exit = talk_exit,
    SURVIVES_HOTPLUG,
    .name = "talks",
};
