/* What the tracer's BPF objects share. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define UNUSED __attribute__((unused))

/* The loader gives each map its size. */
#define MAP(name, map_type, Key, Value)                                                            \
    struct {                                                                                       \
        __uint(type, map_type);                                                                    \
        __uint(max_entries, 1);                                                                    \
        __uint(key_size, sizeof(Key));                                                             \
        __uint(value_size, sizeof(Value));                                                         \
    } name SEC(".maps") // NOLINT(bugprone-macro-parentheses): it is a declarator

/* The kernel lets only programs that declare a GPL-compatible licence read its memory. */
char LICENSE[] SEC("license") = "GPL";

static __always_inline void *element(void *map, __u32 index)
{
    return bpf_map_lookup_elem(map, &index);
}

/* These give 0 for what cannot be read. */
static __always_inline __u64 read_u64(__u64 address)
{
    __u64 value;
    bpf_probe_read_kernel(&value, sizeof value, (void *)address);
    return value;
}

static __always_inline __u32 read_u32(__u64 address)
{
    __u32 value;
    bpf_probe_read_kernel(&value, sizeof value, (void *)address);
    return value;
}

/* @value if it is below @limit, and otherwise 0, in a form that the verifier can follow. */
static __always_inline __u64 below(__u64 value, const __u64 limit)
{
    asm volatile("if %0 < %1 goto +1; %0 = 0" : "+r"(value) : "i"(limit));
    return value;
}
