/* BPF arenas: memory that a program shares with its loader, and in which it keeps real pointers.
 * Those pointers are addresses in the loader's process, and BTF does not mark them. The kernel maps
 * the same pages in a range of its own, which is where they are read. */
#pragma once

#include "host/bpf/view.h"

/* BPF_MAP_TYPE_ARENA, which the headers of older hosts lack. */
#define BPF_ARENA_MAP_TYPE 33

typedef struct {
    VirtAddr start, end;   /* as pointers hold them */
    VirtAddr kernel_start; /* a pointer's low 32 bits count from here */
} BpfArena;

G_GNUC_WARN_UNUSED_RESULT
gboolean bpf_arena_open(BpfView *view, const BpfMap *map, BpfArena *out, GError **error);

/* @pointer as an address in an arena; 0 if it points into none. A program may also have stored just
 * the low 32 bits, or the kernel's address. Where arenas overlap, the newest counts. */
VirtAddr bpf_arena_pointer(BpfView *view, guint64 pointer);

/* Where the kernel and BPF programs reach @addr, which differs only for an address in an arena. */
VirtAddr bpf_memory_kernel_address(BpfView *view, VirtAddr addr);

/* Like address_space_read(), for an address in the kernel or in an arena. */
G_GNUC_WARN_UNUSED_RESULT
gboolean bpf_memory_read(BpfView *view, VirtAddr addr, void *out, size_t size, GError **error);

/* The data section of the variables that live in the arena @map: its BTF, its id there, and where
 * it lies. FALSE, with no error, if there are none. */
gboolean bpf_arena_find_globals(BpfView *view, const BpfMap *map, const Types **types,
                                guint32 *section, VirtAddr *addr, GError **error);
