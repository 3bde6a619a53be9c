/* Is sound, but the verifier follows each of its loops to the end, and there are several. */
#include "tests/schedulers/plain.bpf.h"

const volatile __u32 rounds = 1000;
const volatile bool in_every_operation = false;

static __always_inline void count_to(__u32 limit)
{
    for (__u64 i = 0; i < limit;) // NOLINT(bugprone-infinite-loop): the assembly counts
        asm volatile("%0 += 1" : "+r"(i));
}

void OPERATION(laborious_enqueue, struct task_struct *p, __u64 flags)
{
    /* No task has this pid, which the verifier cannot know. */
    if (p->pid == -1)
        count_to(rounds);
    queue_append(p, SHARED_QUEUE, SLICE_NS, flags);
}

#define LABORIOUS(name)                                                                            \
    void OPERATION(laborious_##name, struct task_struct *p)                                        \
    {                                                                                              \
        if (in_every_operation && p->pid == -1)                                                    \
            count_to(rounds);                                                                      \
    }

LABORIOUS(runnable)
LABORIOUS(running)
LABORIOUS(stopping)
LABORIOUS(quiescent)
LABORIOUS(tick)

SEC(".struct_ops.link")
struct sched_ext_ops laborious_ops = {
    .enqueue = laborious_enqueue,
    .runnable = laborious_runnable,
    .running = laborious_running,
    .stopping = laborious_stopping,
    .quiescent = laborious_quiescent,
    .tick = laborious_tick,
    PLAIN_OPERATIONS,
    .name = "slow_to_verify",
};
