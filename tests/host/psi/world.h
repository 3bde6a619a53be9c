/* A fake kernel with cgroups and PSI. */
#pragma once

#include "tests/support/fake/kernel.h"

#define WORLD_CPUS 2

typedef struct {
    FakeKernel *fake;
    VirtAddr top, workload; /* struct cgroup */
    VirtAddr runqueues, psi_seq, psi_disabled;
    guint64 next_serial;
} World;

/* With @shared_sequence the seqcount is the per-CPU psi_seq, and the kernel has IRQ pressure. */
World *world_new(gboolean shared_sequence);

VirtAddr world_add_cgroup(World *world, VirtAddr parent, const char *name);

/* Makes @cgroup a new one at the same address: a new serial and name, and empty buckets. */
void world_reuse_cgroup(World *world, VirtAddr cgroup, const char *name);

/* The cgroup's psi_group, and that group's psi_group_cpu. */
VirtAddr world_group(World *world, VirtAddr cgroup);
VirtAddr world_group_cpu(World *world, VirtAddr cgroup, guint cpu);

/* Puts @cgroup in a CPU stall on CPU 0 from @since_ns. */
void world_stall(World *world, VirtAddr cgroup, guint64 since_ns);
