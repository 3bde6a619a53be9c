#pragma once

#include "host/kernel/arch.h"

/* A guest's processors and memory. CPUs are numbered node by node, a core's threads adjacent. */
typedef struct {
    guint nodes;
    guint llcs;    /* in each node */
    guint cores;   /* in each LLC */
    guint threads; /* in each core */
    guint64 memory_bytes;
    char *cpu_features;  /* "+name,-name" on top of the default CPU, or NULL */
    gboolean five_level; /* offer 5-level paging */
} VmShape;

static inline guint vm_shape_cpus(const VmShape *shape)
{
    return shape->nodes * shape->llcs * shape->cores * shape->threads;
}

/* The argument of QEMU's -cpu. Free it with g_free(). */
char *vm_shape_qemu_cpu(const VmShape *shape, const Arch *arch, gboolean kvm);

/* The features that @shape turns on, as QEMU's CPUs name them. Free them with g_strfreev(). */
char **vm_shape_wanted_features(const VmShape *shape, const Arch *arch);
