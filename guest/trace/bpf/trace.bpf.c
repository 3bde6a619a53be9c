/* Runs the probes of a TracePlan. One program serves every function, entries and exits alike: the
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

static __always_inline void begin_call(Scratch *s, __u32 slot, const TraceProbe *probe)
{
    s->record.probe = s->probe;
    s->record.selectors = probe->selectors;
    s->record.duration_ns = 0;
    s->record.missing = 0;
    s->record.too_long = 0;
    int matched =
        match(s, slot, probe) && read_u32(s->task + config.at.task_tgid) != config.loader_pid;
    if (matched) {
        s->record.cgroup_id = read_u64(cgroup_node_of(s->task) + config.at.node_id);
        capture(slot);
        tally(slot);
    }
    if (probe->role == TRACE_ROLE_ENTRY) {
        save_entry(slot, matched);
    } else if (matched) {
        s->record.time_ns = bpf_ktime_get_ns();
        post(slot);
    }
}

static __always_inline void end_call(const Scratch *s, __u32 slot, const TraceProbe *probe)
{
    if (!restore_entry(slot) || !match(s, slot, probe))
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
    bpf_loop(TRACE_MAX_PROBES, run_probe, &slot, 0);
    return 0;
}

SEC("kprobe")
int on_function(void *context)
{
    return run_site(context, 0, bpf_get_attach_cookie(context));
}

/* A program on a tracepoint that returns 0 hides the event from perf. */
SEC("tracepoint")
int on_tracepoint(void *context)
{
    return !run_site(context, 1, bpf_get_attach_cookie(context));
}

/* Raw tracepoints have no cookies before Linux 6.10, so each has a program of its own. */
#define ON_RAW(n)                                                                                  \
    SEC("raw_tp") int on_raw_##n(void *context)                                                    \
    {                                                                                              \
        return run_site(context, TRACE_FIRST_RAW_PROGRAM + (n), config.raw_first_probe[n]);        \
    }

// clang-format off
ON_RAW(0) ON_RAW(1) ON_RAW(2) ON_RAW(3) ON_RAW(4) ON_RAW(5) ON_RAW(6) ON_RAW(7)
ON_RAW(8) ON_RAW(9) ON_RAW(10) ON_RAW(11) ON_RAW(12) ON_RAW(13) ON_RAW(14) ON_RAW(15)
    // clang-format on
