/* Keeps each task on a home CPU, which it notes in an arena. The note goes stale when the task's
 * affinity changes. */
#include "tests/schedulers/arena.bpf.h"
#include "tests/schedulers/cpu_queues.bpf.h"

struct task_state {
    __s32 pid;
    __s32 home; /* -1 until it is first enqueued */
    __u64 enqueues;
};

struct task_ref {
    struct task_state *state;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct task_ref);
} task_refs SEC(".maps");

const volatile bool checks_home = false;
const volatile __s32 common_home = -1; /* instead of the CPU that each task was forked on */

/* This also puts the struct into the BTF, where clang would leave just its name. */
const volatile struct task_state fresh = {.home = -1};

struct task_state *states;

__s32 SLEEPING_OPERATION(home_init_task, struct task_struct *p)
{
    struct task_ref *ref = bpf_task_storage_get(&task_refs, p, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!ref)
        return -ENOMEM;
    ref->state = states + p->pid % (ARENA_BYTES / sizeof *states);
    *(struct task_state *)in_arena(ref->state) = (struct task_state){p->pid, fresh.home, 0};
    return 0;
}

void OPERATION(home_enqueue, struct task_struct *p, __u64 flags)
{
    static char complaint[] = "task %d may not run on its home CPU %d";
    struct task_ref *ref = bpf_task_storage_get(&task_refs, p, 0, 0);
    if (!ref || !is_workload(p)) {
        queue_append(p, SCX_DSQ_LOCAL, SLICE_NS, flags);
        return;
    }
    struct task_state *state = in_arena(ref->state);
    state->enqueues++;
    if (state->home < 0)
        state->home = common_home < 0 ? scx_bpf_task_cpu(p) : common_home;
    if (checks_home && !bpf_cpumask_test_cpu(state->home, p->cpus_ptr))
        scx_bpf_error_bstr(complaint, (__u64[]){p->pid, state->home}, 2 * sizeof(__u64));
    queue_for_cpu(p, state->home, flags);
    scx_bpf_kick_cpu(state->home, SCX_KICK_IDLE);
}

__s32 SLEEPING_OPERATION(home_init)
{
    states = bpf_arena_alloc_pages(&arena, 0, ARENA_PAGES, -1, 0);
    return states ? create_cpu_queues() : -ENOMEM;
}

SEC(".struct_ops.link")
struct sched_ext_ops stale_home_ops = {
    .init_task = home_init_task,
    .enqueue = home_enqueue,
    .dispatch = cpu_queue_dispatch,
    .init = home_init,
    SURVIVES_HOTPLUG,
    .timeout_ms = 5000,
    .name = "stale_home",
};
