/* See calls.h. */
#include "guest/trace/calls.h"
#include "guest/trace/bpf/common.bpf.h"

/* The record of the call that a CPU is inside, which waits for its result. */
typedef struct {
    __u32 tid, slot;
    __u64 time_ns;
} OpenCall;

MAP(coldread_tasks, BPF_MAP_TYPE_HASH, __u32, TaskCalls);
MAP(coldread_cstate, BPF_MAP_TYPE_ARRAY, __u32, CallsState);
MAP(no_calls, BPF_MAP_TYPE_ARRAY, __u32, TaskCalls);
MAP(sites, BPF_MAP_TYPE_ARRAY, __u32, CallSite);
MAP(open_calls, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, OpenCall); /* by site */

const volatile CallsConfig config = {0};

static __always_inline TaskCalls *calls_of(__u32 tid)
{
    TaskCalls *calls = bpf_map_lookup_elem(&coldread_tasks, &tid);
    if (calls)
        return calls;
    const TaskCalls *none = element(&no_calls, 0);
    CallsState *state = element(&coldread_cstate, 0);
    if (!none || !state)
        return NULL;
    bpf_map_update_elem(&coldread_tasks, &tid, none, BPF_NOEXIST);
    calls = bpf_map_lookup_elem(&coldread_tasks, &tid);
    if (!calls)
        __sync_fetch_and_add(&state->no_room, 1);
    return calls;
}

static __always_inline int note_call(__u32 site, __u64 task, int is_own, CallRecord *call)
{
    OpenCall *open = element(&open_calls, site);
    if (!open)
        return 0;
    open->tid = task ? read_u32(task + config.task_pid) : 0;
    TaskCalls *calls = open->tid ? calls_of(open->tid) : NULL;
    if (!calls)
        return 0;
    open->slot = is_own ? __sync_fetch_and_add(&calls->own_count, 1) % CALLS_OWN
                        : CALLS_OWN + __sync_fetch_and_add(&calls->other_count, 1) % CALLS_OTHER;
    open->time_ns = bpf_ktime_get_ns();
    call->cpu = bpf_get_smp_processor_id();
    volatile CallRecord *record = &calls->records[below(open->slot, CALLS_OWN + CALLS_OTHER)];
    bpf_probe_read_kernel((void *)record, sizeof *call, call);
    record->time_ns = open->time_ns;
    return 0;
}

static __always_inline int note_result(__u32 site, __u64 result)
{
    OpenCall *open = element(&open_calls, site);
    TaskCalls *calls = open && open->tid ? bpf_map_lookup_elem(&coldread_tasks, &open->tid) : NULL;
    if (!calls)
        return 0;
    CallRecord *record = &calls->records[below(open->slot, CALLS_OWN + CALLS_OTHER)];
    if (record->time_ns == open->time_ns) {
        record->result = result;
        record->has_result = 1;
    }
    open->tid = 0;
    return 0;
}

SEC("kprobe.multi")
int task_calls_in(void *regs)
{
    __u32 number = bpf_get_attach_cookie(regs);
    const CallSite *site = element(&sites, number);
    if (!site)
        return 0;
    CallRecord call = {.function = site->function,
                       .caller = read_u64(read_u64((__u64)regs + config.regs_sp))};
    /* The kernel notes which task the running callback is for. */
    __u64 subject = read_u64(bpf_get_current_task() + config.task_subject), task = subject;
    __u64 spread = 0;
    for (int i = 0; i < CALL_WORDS; i++) {
        __u64 word = read_u64((__u64)regs + config.regs_args[i]);
        task = i == site->task_word ? word : task;
        spread = i == site->spread_word ? word : spread;
        call.words[i] =
            i < site->spread_word ? word : read_u64(spread + 8 * (i - site->spread_word));
    }
    /* Some kfuncs call others. */
    if (call.caller >= config.text_start && call.caller < config.text_end)
        task = 0;
    return note_call(number, task, task == subject, &call);
}

SEC("kretprobe.multi")
int task_calls_out(void *regs)
{
    return note_result(bpf_get_attach_cookie(regs), read_u64((__u64)regs + config.regs_result));
}

SEC("raw_tp/sched_process_free")
int task_calls_free(const __u64 *args)
{
    __u32 tid = read_u32(args[0] + config.task_pid);
    bpf_map_delete_elem(&coldread_tasks, &tid);
    return 0;
}

/* A callback's program has one argument, which points to those of the operation. */
static __always_inline int enter_callback(__u32 number, void *context)
{
    const CallSite *site = element(&sites, number);
    if (!site)
        return 0;
    CallRecord call = {.function = site->function};
    bpf_probe_read_kernel(call.words, sizeof call.words, (void *)read_u64((__u64)context));
    return note_call(number, call.words[0], 1, &call);
}

/* A program can be attached to only one BPF function. */
#define CALLBACK(n)                                                                                \
    SEC("fentry") int task_calls_i##n(void *context)                                               \
    {                                                                                              \
        return enter_callback(n, context);                                                         \
    }                                                                                              \
    SEC("fexit") int task_calls_o##n(void *context)                                                \
    {                                                                                              \
        __u64 result = 0;                                                                          \
        bpf_get_func_ret(context, &result);                                                        \
        return note_result(n, result);                                                             \
    }

// clang-format off
CALLBACK(0) CALLBACK(1) CALLBACK(2) CALLBACK(3) CALLBACK(4) CALLBACK(5) CALLBACK(6) CALLBACK(7)
CALLBACK(8) CALLBACK(9) CALLBACK(10) CALLBACK(11) CALLBACK(12) CALLBACK(13) CALLBACK(14)
CALLBACK(15) CALLBACK(16) CALLBACK(17) CALLBACK(18) CALLBACK(19) CALLBACK(20) CALLBACK(21)
CALLBACK(22) CALLBACK(23)
    // clang-format on
