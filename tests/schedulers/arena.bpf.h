/* An arena, in a form that compilers and versions of libbpf from before arenas can handle. */
#pragma once

#include "guest/schedulers/scx.bpf.h"

#define ARENA_PAGES 64
#define ARENA_BYTES (ARENA_PAGES * 4096)

struct {
    __uint(type, 33); /* BPF_MAP_TYPE_ARENA */
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, ARENA_PAGES);
    char (*map_extra)[0xc0000000]; /* where it begins; __uint() would make too large a type */
} arena SEC(".maps");

void *bpf_arena_alloc_pages(void *map, void *address, __u32 pages, int node, __u64 flags) __ksym;

/* Makes a pointer into the arena usable. The bytes are the instruction r1 = addr_space_cast(r1),
 * which the verifier allows only in a program that mentions the arena. */
static __always_inline void *in_arena(void *pointer)
{
    asm volatile("r1 = %0; .byte 0xbf, 0x11; .short 1; .long 1; %0 = r1"
                 : "+r"(pointer)
                 : "r"(&arena)
                 : "r1");
    return pointer;
}
