/* Describes a call that matched, counts it and posts it. */
#pragma once

#include "guest/trace/bpf/fetch.bpf.h"

#define COUNT_LOSS(member)                                                                         \
    do {                                                                                           \
        TraceState *state_ = element(&coldread_state, 0);                                          \
        if (state_)                                                                                \
            __sync_fetch_and_add(&state_->member, 1);                                              \
    } while (0)

static long fetch_reported(__u32 source, const __u32 *slot)
{
    const TraceProbe *probe = probe_of(element(&scratch, *slot));
    if (probe && (probe->reported >> (source & 15) & 1))
        fetch(*slot, source);
    return 0;
}

/* Adds to the record what only an event needs. */
__noinline int capture(__u32 slot)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    if (!config.uses_events || !probe || !(s->record.selectors & probe->posting))
        return 0;
    bpf_loop(TRACE_SOURCES, fetch_reported, &slot, 0);
    if (probe->role == TRACE_ROLE_EXIT)
        return 0;
    s->record.cpu = bpf_get_smp_processor_id();
    s->record.pid = read_u32(s->task + config.at.task_tgid);
    s->record.tid = read_u32(s->task + config.at.task_pid);
    read_comm(s->record.comm, s->task);
    return 0;
}

static __always_inline __u64 cgroup_node_of(__u64 task)
{
    __u64 cgroup = read_u64(read_u64(task + config.at.task_cgroups) + config.at.set_cgroup);
    return read_u64(cgroup + config.at.cgroup_node);
}

static __always_inline void name_row(TraceRow *row, const RowKey *key, __u64 task)
{
    __u64 node = cgroup_node_of(task);
    row->function = key->function;
    row->cgroup_ids[0] = key->cgroup_id;
    for (int level = 1; level < TRACE_ROW_LEVELS; level++) {
        node = read_u64(node + config.at.node_parent);
        row->cgroup_ids[level] = read_u64(node + config.at.node_id);
    }
}

/* Returns the index of the row. Rows are dense, so that the host reads only those in use. */
__noinline int find_row(__u64 task, __u64 cgroup_id, __u32 function)
{
    RowKey key = {.cgroup_id = cgroup_id, .function = function};
    const __u32 *known = bpf_map_lookup_elem(&row_index, &key);
    if (known)
        return *known;
    TraceState *state = element(&coldread_state, 0);
    if (!state)
        return function;
    __u64 next = config.functions + __sync_fetch_and_add(&state->rows, 1);
    __u32 index = next;
    TraceRow *row = element(&coldread_rows, index);
    if (!row || next >= config.rows) {
        __sync_fetch_and_add(&state->rows_full, 1);
        return function;
    }
    name_row(row, &key, task);
    bpf_map_update_elem(&row_index, &key, &index, BPF_NOEXIST);
    return index;
}

__noinline int bucket_of(__u64 duration_ns)
{
    return config.uses_pairs ? histogram_bucket(duration_ns) : 0;
}

static __always_inline TraceRow *row_of(const Scratch *s, const TraceProbe *probe, __u64 cgroup_id)
{
    return element(&coldread_rows, find_row(s->task, cgroup_id, probe->function));
}

/* Adds @amount to a member of the row of the call's function and of @cgroup_id. */
#define ADD_TO_ROW(s, probe, cgroup_id, member, amount)                                            \
    do {                                                                                           \
        TraceRow *row_ = row_of(s, probe, cgroup_id);                                              \
        if (row_)                                                                                  \
            __sync_fetch_and_add(&row_->member, amount);                                           \
    } while (0)

/* Several hooks may match one call. Returns whether this is the first of its name to do so; the
 * plan puts the probes of one name side by side. */
static __always_inline int claim(Claim *last, const Scratch *s, const TraceProbe *probe)
{
    int is_first = last->task != s->task || last->function != probe->function;
    *last = (Claim){.task = s->task, .function = probe->function};
    return is_first;
}

__noinline int tally(__u32 slot)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    if (!probe)
        return 0;
    TraceRow *row = row_of(s, probe, s->record.cgroup_id);
    if (!row)
        return 0;
    /* A probe that cannot count yet still learns whether another has. */
    if (!probe->counts)
        s->record.counted = s->counted.task == s->task && s->counted.function == probe->function;
    else if (claim(&s->counted, s, probe) && !s->record.counted)
        __sync_fetch_and_add(&row->calls, 1);
    s->record.counted |= probe->counts;
    if (!config.uses_pairs)
        return 0;
    /* Spans that end together may have begun apart, so theirs is settled at the start. */
    int is_exit = probe->role == TRACE_ROLE_EXIT, is_span = probe->pairing == TRACE_PAIR_BY_TASK;
    if (probe->role != TRACE_ROLE_INSTANT && is_exit != is_span)
        s->record.timed = !claim(&s->timed, s, probe);
    if (is_exit && !s->record.timed) {
        __u64 bucket = below(bucket_of(s->record.duration_ns), HISTOGRAM_BUCKETS);
        __sync_fetch_and_add(&row->buckets[bucket], 1);
    }
    return 0;
}

/* The first selector that matched decides whether there is an event. */
__noinline int post(__u32 slot)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    TraceState *state = element(&coldread_state, 0);
    if (!config.uses_events || !probe || !state)
        return 0;
    __u32 first = s->record.selectors & -s->record.selectors;
    if (!(first & probe->posting) || s->record.duration_ns < probe->slower_than_ns)
        return 0;
    __u64 number = __sync_fetch_and_add(&state->events, 1);
    volatile TraceSlot *out = element(&coldread_events, number % config.event_slots);
    if (!out)
        return 0;
    out->number = 0;
    bpf_probe_read_kernel((void *)&out->record, config.record_bytes, &s->record);
    out->number = number + 1;
    return 0;
}
