/* Applies a probe's filters. Each one that fails strikes its selector off record.selectors. */
#pragma once

#include "guest/trace/bpf/fetch.bpf.h"

#define MAX_GENERATIONS 256

static __always_inline int number_is_in(__u64 set, __u64 value)
{
    TraceNumber key = {set, value};
    return bpf_map_lookup_elem(&numbers, &key) != NULL;
}

static __always_inline int text_is_in(__u64 set, const TraceText *text)
{
    void *trie = element(&string_sets, set);
    return trie && bpf_map_lookup_elem(trie, text);
}

static __always_inline __u32 pid_in_namespace(__u64 task)
{
    __u64 pid = read_u64(read_u64(task + config.at.task_leader) + config.at.task_thread_pid);
    __u64 level = read_u32(pid + config.at.pid_level);
    return read_u32(pid + config.at.pid_numbers + level * config.at.upid_bytes);
}

typedef struct {
    Scratch *s;
    const TraceFilter *filter;
} Lineage;

static long try_ancestor(__u32 generation, Lineage *lineage)
{
    Scratch *s = lineage->s;
    __u32 pid = read_u32(s->node + config.at.task_tgid);
    /* The idle task is the parent of all, but no process was forked from it. */
    if (!pid && generation)
        return 1;
    if (lineage->filter->in_namespace)
        pid = pid_in_namespace(s->node);
    s->found = number_is_in(lineage->filter->operand, pid);
    s->node = read_u64(s->node + config.at.task_parent);
    return s->found ? 1 : 0;
}

__noinline int pid_is_in(__u32 slot, __u32 index)
{
    Lineage lineage = {element(&scratch, slot), element(&filters, index)};
    if (!config.uses_pids || !lineage.s || !lineage.filter)
        return 0;
    lineage.s->node = lineage.s->task;
    lineage.s->found = 0;
    bpf_loop(lineage.filter->follow_forks ? MAX_GENERATIONS : 1, try_ancestor, &lineage, 0);
    return lineage.s->found;
}

/* What cannot be read passes no test, and so passes a negated one. */
__noinline int passes(__u32 slot, __u32 index)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    const TraceFilter *filter = element(&filters, index);
    if (!probe || !filter)
        return 0;
    if (filter->test == TRACE_TEST_PID_IN)
        return pid_is_in(slot, index);
    if (!fetch(slot, filter->source))
        return 0;

    const TraceFetch *from = &probe->fetches[below(filter->source, TRACE_SOURCES)];
    __u64 value = s->record.values[below(filter->source, TRACE_SOURCES)];
    if (from->kind == TRACE_FETCH_TASK)
        value >>= 32;
    __u64 bias = (__u64)from->is_signed << 63;
    switch (filter->test) {
    case TRACE_TEST_NUMBER_IN:
        return number_is_in(filter->operand, value);
    case TRACE_TEST_MASK:
        return (value & filter->operand) != 0;
    case TRACE_TEST_GREATER:
        return (value ^ bias) > (filter->operand ^ bias);
    case TRACE_TEST_LESS:
        return (value ^ bias) < (filter->operand ^ bias);
    default:
        break;
    }
    const TraceText *texts = filter->test == TRACE_TEST_HEAD_IN ? s->record.texts : s->tails;
    return config.uses_sets &&
           text_is_in(filter->operand, &texts[below(from->text, TRACE_SOURCES)]);
}

static long apply_filter(__u32 step, const __u32 *slot)
{
    Scratch *s = element(&scratch, *slot);
    const TraceProbe *probe = probe_of(s);
    if (!probe)
        return 1;
    __u32 index = probe->first_filter + step;
    const TraceFilter *filter = element(&filters, index);
    if (filter && (s->record.selectors & filter->selector) &&
        passes(*slot, index) == filter->negate)
        s->record.selectors &= ~filter->selector;
    return s->record.selectors ? 0 : 1;
}

/* Returns whether any selector is left. */
static __always_inline int match(const Scratch *s, __u32 slot, const TraceProbe *probe)
{
    bpf_loop(probe->filter_count, apply_filter, &slot, 0);
    return s->record.selectors != 0;
}
