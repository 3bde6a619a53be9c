/* Keeps a call's record from its entry to its exit. The key is the task and the call's frame, so
 * it holds across preemption and migration; recursion and interrupts only add frames. */
#pragma once

#include "guest/trace/bpf/output.bpf.h"

static __always_inline __u64 stack_pointer(const Scratch *s)
{
    return read_u64(s->context + config.at.regs_sp);
}

static __always_inline int pairs_by_depth(const TraceProbe *probe)
{
    return config.uses_depth && probe->pairing == TRACE_PAIR_BY_DEPTH;
}

/* A function returns to the task that called it, whichever task it is about. By then its return
 * address has been popped. A call that is paired by depth has no frame yet. */
static __always_inline TraceCall call_of(const Scratch *s, const TraceProbe *probe)
{
    __s32 tid = probe->pairing == TRACE_PAIR_BY_TASK ? read_u32(s->task + config.at.task_pid)
                                                     : (__u32)bpf_get_current_pid_tgid();
    TraceCall call = {.tid = tid ? tid : ~bpf_get_smp_processor_id(), .probe = probe->entry};
    if (probe->pairing == TRACE_PAIR_BY_STACK)
        call.frame = stack_pointer(s) - (probe->role == TRACE_ROLE_EXIT ? sizeof(__u64) : 0);
    if (probe->pairing == TRACE_PAIR_BY_FRAME)
        call.frame = s->frame;
    return call;
}

/* Depth is counted only inside a call that matched. Returns whether this call has a frame. */
static __always_inline int descend(const Scratch *s, const TraceProbe *probe, TraceCall *call,
                                   int matched)
{
    Nest *nest = bpf_map_lookup_elem(&nests, call);
    /* At the outermost call's own place on the stack, that call is over and its exit was missed. */
    if (nest && nest->outer_sp != stack_pointer(s)) {
        call->frame = nest->depth++;
        return 1;
    }
    if (!nest && !matched)
        return 0;
    Nest outermost = {.outer_sp = stack_pointer(s), .depth = 1};
    if (!bpf_map_update_elem(&nests, call, &outermost, BPF_ANY))
        return 1;
    COUNT_LOSS(calls_full);
    ADD_TO_ROW(s, probe, s->record.cgroup_id, lost_returns, matched);
    return 0;
}

static __always_inline int ascend(TraceCall *call)
{
    Nest *nest = bpf_map_lookup_elem(&nests, call);
    if (!nest)
        return 0;
    __u64 frame = --nest->depth;
    if (!frame)
        bpf_map_delete_elem(&nests, call);
    call->frame = frame;
    return 1;
}

/* Every entry comes here, so that one that did not match cannot inherit an older record. */
__noinline int save_entry(__u32 slot, int matched)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    if (!config.uses_pairs || !probe)
        return 0;
    TraceCall call = call_of(s, probe);
    if (pairs_by_depth(probe) && !descend(s, probe, &call, matched))
        return 0;
    const TraceRecord *older = bpf_map_lookup_elem(&coldread_calls, &call);
    if (older) {
        if (probe->pairing != TRACE_PAIR_BY_TASK) {
            COUNT_LOSS(no_return);
            ADD_TO_ROW(s, probe, older->cgroup_id, lost_returns, 1);
        }
        bpf_map_delete_elem(&coldread_calls, &call);
    }
    if (!matched)
        return 0;
    if (s->record.unread)
        s->record.mm = current_mm();
    s->record.time_ns = bpf_ktime_get_ns();
    if (bpf_map_update_elem(&coldread_calls, &call, &s->record, BPF_ANY)) {
        COUNT_LOSS(calls_full);
        ADD_TO_ROW(s, probe, s->record.cgroup_id, lost_returns, 1);
    }
    return 0;
}

/* Brings back the entry's record, with the duration. Returns whether there was one. */
__noinline int restore_entry(__u32 slot)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    if (!config.uses_pairs || !probe)
        return 0;
    TraceCall call = call_of(s, probe);
    if (pairs_by_depth(probe) && !ascend(&call))
        return 0;
    const TraceRecord *saved = bpf_map_lookup_elem(&coldread_calls, &call);
    if (!saved)
        return 0;
    __u64 now_ns = bpf_ktime_get_ns();
    bpf_probe_read_kernel(&s->record, config.record_bytes, saved);
    bpf_map_delete_elem(&coldread_calls, &call);
    s->record.duration_ns = now_ns > s->record.time_ns ? now_ns - s->record.time_ns : 0;
    return 1;
}
