/* Runs the probes of a TracePlan. One program serves many functions, entries and exits alike: the
 * cookie that it was attached with says which probes to run. */
#include "guest/trace/bpf/flight.bpf.h"
#include "guest/trace/bpf/match.bpf.h"
#include "guest/trace/bpf/pair.bpf.h"

static __always_inline int find_task(Scratch *s, __u32 slot, const TraceProbe *probe)
{
    if (probe->fetches[TRACE_SOURCE_TASK].kind == TRACE_FETCH_NONE)
        s->task = bpf_get_current_task();
    else
        s->task = fetch_number(slot, TRACE_SOURCE_TASK) ? s->record.values[TRACE_SOURCE_TASK] : 0;
    return s->task != 0;
}

/* Drops the selectors that are still undecided. Returns whether the call matches without them;
 * if not, nobody knows whether it should have, and it is lost. */
static __always_inline int settle(Scratch *s, const TraceProbe *probe)
{
    s->record.selectors = sure_selectors(s);
    if (s->record.selectors)
        return 1;
    COUNT_LOSS(unreadable);
    ADD_TO_ROW(s, probe, s->record.cgroup_id, unreadable, 1);
    return 0;
}

static __always_inline void begin_call(Scratch *s, __u32 slot, const TraceProbe *probe)
{
    s->record.probe = s->probe;
    s->record.selectors = probe->selectors;
    s->record.undecided = 0;
    s->record.duration_ns = 0;
    s->record.missing = 0;
    s->record.too_long = 0;
    s->record.unread = 0;
    s->record.counted = 0;
    s->record.timed = 0;
    int matched = match(s, slot, probe, ALL_SOURCES) &&
                  read_u32(s->task + config.at.task_tgid) != config.loader_pid;
    if (matched) {
        s->record.cgroup_id = read_u64(cgroup_node_of(s->task) + config.at.node_id);
        capture(slot);
        if (sure_selectors(s))
            tally(slot);
        else if (probe->role == TRACE_ROLE_ENTRY)
            ADD_TO_ROW(s, probe, s->record.cgroup_id, undecided, 1);
    }
    if (probe->role == TRACE_ROLE_ENTRY) {
        save_entry(slot, matched);
    } else if (matched && settle(s, probe)) {
        s->record.time_ns = bpf_ktime_get_ns();
        post(slot);
    }
}

static __always_inline void end_call(Scratch *s, __u32 slot, const TraceProbe *probe)
{
    if (!config.uses_pairs || !restore_entry(slot))
        return;
    if (!sure_selectors(s))
        ADD_TO_ROW(s, probe, s->record.cgroup_id, undecided, -1);
    if (s->record.unread)
        match_again(s, slot, probe);
    if (!match(s, slot, probe, ALL_SOURCES) || !settle(s, probe))
        return;
    capture(slot);
    tally(slot);
    post(slot);
}

/* The kernel allows eight frames, and the way from here to climb() takes them all. */
static long run_probe(UNUSED __u32 step, const __u32 *slot)
{
    Scratch *s = element(&scratch, *slot);
    const TraceProbe *probe = probe_of(s);
    if (!probe)
        return 1;
    s->fetched = 0;
    s->cut = 0;
    s->binary = 0;
    if (find_task(s, *slot, probe)) {
        if (probe->role == TRACE_ROLE_EXIT)
            end_call(s, *slot, probe);
        else
            begin_call(s, *slot, probe);
    }
    s->probe++;
    return probe->last ? 1 : 0;
}

/* The kernel never runs a program inside itself on one CPU, so each has a scratch area there. */
static __always_inline int run_site(void *context, __u32 program, __u32 first_probe)
{
    __u32 slot = bpf_get_smp_processor_id() * config.programs + program;
    Scratch *s = element(&scratch, slot);
    if (!s)
        return 0;
    s->context = (__u64)context;
    __u32 kind =
        program < TRACE_FIRST_OWN_PROGRAM ? 0 : config.own[program - TRACE_FIRST_OWN_PROGRAM].kind;
    if (kind >= TRACE_SITE_BPF_ENTRY) {
        s->frame = (__u64)context;
        s->context = (__u64)&s->call;
        bpf_probe_read_kernel(s->call.args, sizeof s->call.args, context);
        if (kind == TRACE_SITE_BPF_EXIT)
            bpf_get_func_ret(context, &s->call.result);
    }
    s->probe = first_probe;
    s->counted.task = 0;
    s->timed.task = 0;
    bpf_loop(TRACE_MAX_PROBES, run_probe, &slot, 0);
    return 0;
}

/* A program's name is TRACE_PROGRAM_PREFIX and its number. */
SEC("kprobe")
int trace_sites_0(void *context)
{
    return run_site(context, TRACE_PROGRAM_FUNCTIONS, bpf_get_attach_cookie(context));
}

SEC("kprobe")
int trace_sites_1(void *context)
{
    return run_site(context, TRACE_PROGRAM_SYSCALLS, bpf_get_attach_cookie(context));
}

/* A program on a tracepoint that returns 0 hides the event from perf. */
SEC("tracepoint")
int trace_sites_2(void *context)
{
    return !run_site(context, TRACE_PROGRAM_TRACEPOINTS, bpf_get_attach_cookie(context));
}

/* Raw tracepoints have no cookies before Linux 6.10, and a program can be attached to only one BPF
 * function. For the latter, the loader changes the program's type. */
#define OWN(n)                                                                                     \
    SEC("raw_tp") int trace_sites_##n(void *context)                                               \
    {                                                                                              \
        return run_site(context, n, config.own[(n)-TRACE_FIRST_OWN_PROGRAM].first_probe);          \
    }

// clang-format off
OWN(3) OWN(4) OWN(5) OWN(6) OWN(7) OWN(8) OWN(9) OWN(10) OWN(11) OWN(12) OWN(13) OWN(14)
OWN(15) OWN(16) OWN(17) OWN(18) OWN(19) OWN(20) OWN(21) OWN(22) OWN(23) OWN(24) OWN(25) OWN(26)
OWN(27) OWN(28) OWN(29) OWN(30) OWN(31) OWN(32) OWN(33) OWN(34) OWN(35) OWN(36) OWN(37) OWN(38)
OWN(39) OWN(40) OWN(41) OWN(42) OWN(43) OWN(44) OWN(45) OWN(46) OWN(47) OWN(48) OWN(49) OWN(50)
    // clang-format on
