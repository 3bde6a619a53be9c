#pragma once

#include "host/kernel/arch.h"

extern const Arch arch_x86_64;

/* Its members that have a file of their own. */
extern const ArchAbi x86_64_abi;
extern const ArchCore x86_64_core;
extern const ArchLoader x86_64_loader;
extern const ArchQemu x86_64_qemu;
extern const ArchKvm x86_64_kvm;
gboolean x86_64_probe_paging(Memory *memory, PhysAddr root, VirtAddr known, PhysAddr known_phys,
                             Paging *out, GError **error);
GArray *x86_64_list_mappings(const Target *target);
Unwinder *x86_64_unwinder_new(Target *target, GError **error);

/* What a bzImage says of the payload that it holds. */
typedef struct {
    guint64 load_address; /* that it was linked for */
    guint64 unpacked_bytes;
} PayloadFacts;

/* All zeros if @file is cut short. */
PayloadFacts x86_64_read_payload_facts(GBytes *file);
