/* Runs the probes of a TracePlan. One program serves many functions, entries and exits alike: the
 * cookie that it was attached with says which probes to run. */
#include "guest/trace/bpf/flight.bpf.h"
#include "guest/trace/bpf/match.bpf.h"
#include "guest/trace/bpf/pair.bpf.h"

/* The kernel lets only programs that declare a GPL-compatible licence read its memory. */
char LICENSE[] SEC("license") = "GPL";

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

/* Raw tracepoints have no cookies before Linux 6.10, so each has a program of its own. */
#define ON_RAW(n)                                                                                  \
    SEC("raw_tp") int trace_sites_##n(void *context)                                               \
    {                                                                                              \
        return run_site(context, n, config.raw_first_probe[(n)-TRACE_FIRST_RAW_PROGRAM]);          \
    }

// clang-format off
ON_RAW(3) ON_RAW(4) ON_RAW(5) ON_RAW(6) ON_RAW(7) ON_RAW(8) ON_RAW(9) ON_RAW(10)
ON_RAW(11) ON_RAW(12) ON_RAW(13) ON_RAW(14) ON_RAW(15) ON_RAW(16) ON_RAW(17) ON_RAW(18)
    // clang-format on
