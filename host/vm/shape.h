#pragma once

#include "host/kernel/arch.h"

#define VM_MAX_UNEVEN_LLCS 16

/* A guest's processors and memory. CPUs are numbered node by node, a core's threads adjacent. */
typedef struct {
    guint nodes;                         /* that have CPUs */
    guint llcs;                          /* in each node */
    guint cores;                         /* in each LLC, or in the largest */
    guint threads;                       /* in each core */
    guint llc_cores[VM_MAX_UNEVEN_LLCS]; /* in each LLC of a node; all 0 unless they are listed */
    guint memoryless_nodes;              /* the last so many of @nodes have no memory */
    guint cpuless_nodes;                 /* further nodes, which have only memory */
    guint possible_cpus; /* with those that are absent; counts only if it is more than there are */
    guint64 memory_bytes;
    char *cpu_features;  /* "+name,-name" on top of the default CPU, or NULL */
    gboolean five_level; /* offer 5-level paging */
} VmShape;

/* Where a CPU is. All but @thread count across the whole machine. */
typedef struct {
    guint node, llc, core, thread;
    guint
        slot; /* among the places for vCPUs, of which each socket has as many as the largest LLC */
} VmCpuPlace;

/* Those that are present, and those that the kernel is to count as possible. */
guint vm_shape_cpus(const VmShape *shape);
guint vm_shape_possible_cpus(const VmShape *shape);

/* The cores of the machine's LLC number @llc. */
guint vm_shape_llc_cores(const VmShape *shape, guint llc);

VmCpuPlace vm_shape_place(const VmShape *shape, guint cpu);

/* A socket for each LLC, and as many empty ones as the absent CPUs need. */
guint vm_shape_sockets(const VmShape *shape);
guint vm_shape_slots(const VmShape *shape);

gboolean vm_shape_node_has_memory(const VmShape *shape, guint node);

/* The kernel argument that keeps spare slots from counting as possible CPUs, or NULL if there are
 * none. Free it with g_free(). */
char *vm_shape_kernel_arg(const VmShape *shape);

/* The argument of QEMU's -cpu. Free it with g_free(). */
char *vm_shape_qemu_cpu(const VmShape *shape, const Arch *arch, gboolean kvm);

/* The features that @shape turns on, as QEMU's CPUs name them. Free them with g_strfreev(). */
char **vm_shape_wanted_features(const VmShape *shape, const Arch *arch);
