/* The maps of trace.bpf.c, and what all its parts share. */
#pragma once

#include "guest/trace/bpf/common.bpf.h"
#include "guest/trace/results.h"

/* Room for a path, and for reading a whole text's worth on either side of it. */
#define WORK_BYTES (TRACE_TEXT_BYTES + TRACE_PATH_BYTES + TRACE_TEXT_BYTES)

/* The last function and task that something was recorded for, in this run of a program. */
typedef struct {
    __u64 task, function;
} Claim;

/* The state of one run of a program. Functions take its index and are global, so that the
 * verifier looks at each of them once, whatever its callers know. */
typedef struct {
    __u64 context, task;
    __u64 frame;          /* of a call of a BPF function: the same at its entry and its exit */
    TraceBpfCall call;    /* which is then the context */
    __u64 node, vfsmount; /* where a walk has got to */
    __u32 start;          /* of the path so far, in the work area */
    __u32 found;          /* the walk ended well */
    __u32 probe, fetched;
    __u32 cut;    /* a bit for each source whose text filled the work area */
    __u32 binary; /* and for each buffer that is no string: it has a NUL, or is too long */
    __u32 walk;   /* the TraceFetchKind of the walk */
    __u32 first_filter,
        filtered; /* of the filters being applied; a bit for each of their sources */
    Claim counted, timed;
    TraceRecord record;
    TraceText tails[TRACE_SOURCES];
    __u64 words[TRACE_TEXT_BYTES / 8];
    char work[WORK_BYTES];
} Scratch;

/* Calls of one function that one task is inside. */
typedef struct {
    __u64 outer_sp, depth;
} Nest;

typedef struct {
    __u64 cgroup_id, function;
} RowKey;

MAP(scratch, BPF_MAP_TYPE_ARRAY, __u32, Scratch);
MAP(probes, BPF_MAP_TYPE_ARRAY, __u32, TraceProbe);
MAP(filters, BPF_MAP_TYPE_ARRAY, __u32, TraceFilter);
MAP(numbers, BPF_MAP_TYPE_HASH, TraceNumber, __u8);
MAP(string_sets, BPF_MAP_TYPE_ARRAY_OF_MAPS, __u32, __u32);
MAP(coldread_calls, BPF_MAP_TYPE_HASH, TraceCall, TraceRecord);
MAP(nests, BPF_MAP_TYPE_HASH, TraceCall, Nest);
MAP(row_index, BPF_MAP_TYPE_HASH, RowKey, __u32);
MAP(coldread_state, BPF_MAP_TYPE_ARRAY, __u32, TraceState);
MAP(coldread_rows, BPF_MAP_TYPE_ARRAY, __u32, TraceRow);
MAP(coldread_events, BPF_MAP_TYPE_ARRAY, __u32, TraceSlot);
MAP(coldread_flight, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, FlightRing);

const volatile TraceConfig config = {0};

static __always_inline TraceProbe *probe_of(const Scratch *s)
{
    return s ? element(&probes, s->probe) : NULL;
}

/* The agent bears each child's name while it forks, so that a child that never runs has one. */
static __always_inline __u64 comm_of(__u64 task)
{
    return read_u32(task + config.at.task_tgid) == 1 ? (__u64)config.agent_comm
                                                     : task + config.at.task_comm;
}

static __always_inline void read_comm(char comm[16], __u64 task)
{
    bpf_probe_read_kernel(comm, 16, (void *)comm_of(task));
}

static __always_inline __u64 current_mm(void)
{
    return read_u64(bpf_get_current_task() + config.at.task_mm);
}
