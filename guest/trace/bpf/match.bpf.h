/* Applies a probe's filters. Each one that fails strikes its selector off record.selectors, and
 * each one that cannot tell adds its selector to record.undecided. */
#pragma once

#include "guest/trace/bpf/fetch.bpf.h"

#define MAX_GENERATIONS 256

/* What a test says, before a filter that starts with "Not" turns a no into a yes. */
enum { TEST_NO, TEST_YES, TEST_FAILS_EITHER_WAY, TEST_UNDECIDED };

static __always_inline int number_is_in(__u64 set, __u64 value)
{
    TraceNumber key = {.set = set, .value = value};
    return bpf_map_lookup_elem(&numbers, &key) != NULL;
}

static __always_inline int text_is_in(__u64 set, const TraceText *text)
{
    void *trie = element(&string_sets, set);
    return trie && bpf_map_lookup_elem(trie, text);
}

/* As in Tetragon, a process of the first namespace has 0. */
static __always_inline __u32 pid_in_namespace(__u64 task)
{
    __u64 pid = read_u64(read_u64(task + config.at.task_leader) + config.at.task_thread_pid);
    __u64 level = read_u32(pid + config.at.pid_level);
    return level ? read_u32(pid + config.at.pid_numbers + level * config.at.upid_bytes) : 0;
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
    Lineage lineage = {.s = element(&scratch, slot), .filter = element(&filters, index)};
    if (!config.uses_pids || !lineage.s || !lineage.filter)
        return 0;
    if (lineage.filter->in_namespace && lineage.filter->follow_forks &&
        !pid_in_namespace(lineage.s->task))
        return TEST_FAILS_EITHER_WAY;
    lineage.s->node = lineage.s->task;
    lineage.s->found = 0;
    bpf_loop(lineage.filter->follow_forks ? MAX_GENERATIONS : 1, try_ancestor, &lineage, 0);
    return lineage.s->found;
}

/* What is not there, such as the string of a null pointer, fits no value. */
__noinline int apply_test(__u32 slot, __u32 index)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    const TraceFilter *filter = element(&filters, index);
    if (!probe || !filter)
        return 0;
    if (filter->test == TRACE_TEST_PID_IN)
        return pid_is_in(slot, index);
    __u32 bit = 1U << (filter->source & 15);
    if (!fetch(slot, filter->source))
        return s->record.unread & bit ? TEST_UNDECIDED : TEST_NO;
    if (filter->test == TRACE_TEST_TAIL_IN && (s->cut & bit)) {
        s->record.unread |= bit;
        return TEST_UNDECIDED;
    }

    if (filter->whole && (s->binary & bit))
        return TEST_NO;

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
    if (!s)
        return 1;
    __u32 index = s->first_filter + step;
    const TraceFilter *filter = element(&filters, index);
    if (!filter || !(s->record.selectors & filter->selector) ||
        !(s->filtered >> (filter->source & 15) & 1))
        return 0;
    int answer = apply_test(*slot, index);
    if (answer == TEST_UNDECIDED)
        s->record.undecided |= filter->selector;
    else if (answer == TEST_FAILS_EITHER_WAY || answer == filter->negate)
        s->record.selectors &= ~filter->selector;
    return s->record.selectors ? 0 : 1;
}

#define ALL_SOURCES (~0U)

/* Applies those filters of @probe that look at @sources. Returns whether any selector is left. */
static __always_inline int match(Scratch *s, __u32 slot, const TraceProbe *probe, __u32 sources)
{
    s->first_filter = probe->first_filter;
    s->filtered = sources;
    bpf_loop(probe->filter_count, apply_filter, &slot, 0);
    return s->record.selectors != 0;
}

static __always_inline __u32 sure_selectors(const Scratch *s)
{
    return s->record.selectors & ~s->record.undecided;
}

static long fetch_unread(__u32 source, const __u32 *slot)
{
    fetch_again(*slot, source);
    return 0;
}

/* A program cannot fault a page in, but by its return the function usually has. After an exec the
 * pointers lead into another program, and the end of a span may fire in any task. */
static __always_inline void match_again(Scratch *s, __u32 slot, const TraceProbe *probe)
{
    const TraceProbe *entry = element(&probes, probe->entry);
    if (!entry || probe->pairing == TRACE_PAIR_BY_TASK || s->record.mm != current_mm())
        return;
    bpf_loop(TRACE_MAX_ARGS, fetch_unread, &slot, 0);
    if (s->record.unread)
        return;
    s->record.undecided = 0;
    match(s, slot, entry, s->fetched);
}
