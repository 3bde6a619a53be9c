/* See witness.h. It hangs on a tracepoint, so it needs neither kprobes nor the kernel's BTF. */
#include "guest/schedulers/witness.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define SCX_EXIT_DONE 1

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct witness_record);
} coldread_exit SEC(".maps");

static __always_inline __u64 word_at(__u64 address)
{
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof word, (const void *)address);
    return word;
}

static __always_inline void copy_text(char *text, __u32 size, __u64 pointer_address)
{
    bpf_probe_read_kernel_str(text, size, (const void *)word_at(pointer_address));
}

SEC("raw_tp/sched_kthread_work_execute_start")
int coldread_witness(struct bpf_raw_tracepoint_args *context)
{
    __u32 first = 0;
    struct witness_record *record = bpf_map_lookup_elem(&coldread_exit, &first);
    if (!record)
        return 0;
    const __u64 *places = record->places;
    if (word_at(context->args[0] + places[WITNESS_WORK_FUNCTION]) !=
        places[WITNESS_DISABLE_FUNCTION])
        return 0;

    /* The work runs again, with nothing to do, when an ejected scheduler is unregistered. */
    __u64 root = places[WITNESS_ROOT] ? word_at(places[WITNESS_ROOT]) : 0;
    __s32 kind = word_at(root + places[WITNESS_KIND]);
    if (kind <= SCX_EXIT_DONE)
        return 0;

    __u64 info = word_at(root + places[WITNESS_INFO]);
    record->kind = kind;
    record->code = word_at(info + places[WITNESS_CODE]);
    copy_text(record->reason, sizeof record->reason, info + places[WITNESS_REASON]);
    copy_text(record->message, sizeof record->message, info + places[WITNESS_MESSAGE]);
    copy_text(record->dump, sizeof record->dump, info + places[WITNESS_DUMP]);
    __sync_fetch_and_add(&record->exits, 1);
    return 0;
}

char licence[] SEC("license") = "Dual MIT/GPL";
