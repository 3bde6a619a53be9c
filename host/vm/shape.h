#pragma once

#include <glib.h>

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
