/* A kernel seen from outside: its memory, types and symbols. Every walker starts from one, and
 * cannot tell a frozen VM from a snapshot. */
#pragma once

#include "host/btf/layout.h"
#include "host/kernel/arch.h"
#include "host/kernel/symbols.h"

#define TARGET_MAX_CPUS 8192

/* With the architecture, the memory, the BTF and the symbol table, all that it takes to open a
 * target. */
typedef struct {
    VirtAddr text;      /* where the kernel's text begins, after KASLR */
    PhysAddr text_phys; /* and where that lies in RAM */
    guint hz;
} TargetFacts;

struct Target {
    const Arch *arch;
    Memory *memory;
    AddressSpace *space;
    Types *types;
    Symbols *symbols;
    TargetFacts facts;
    Paging paging;
    guint cpu_count; /* possible CPUs, online or not */
    guint64 *percpu_offsets;
};

/* Takes @memory, also on failure. Keeps a reference to @symbols, opened for the text of @facts. */
Target *target_new(const Arch *arch, Memory *memory, GBytes *btf, Symbols *symbols,
                   const TargetFacts *facts, GError **error);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

/* @cpu's copy of a per-CPU symbol or __percpu pointer. */
static inline VirtAddr target_percpu(const Target *target, VirtAddr addr, guint cpu)
{
    return virt_add(addr, target->percpu_offsets[cpu]);
}
