/* A set of CPUs. All zeros is the empty one. */
#pragma once

#include <glib.h>

#define CPU_MASK_MAX 512

typedef struct {
    guint64 words[CPU_MASK_MAX / 64];
} CpuMask;

static inline gboolean cpu_mask_has(const CpuMask *mask, guint cpu)
{
    return cpu < CPU_MASK_MAX && (mask->words[cpu / 64] >> (cpu % 64) & 1);
}

/* Ignores a @cpu of CPU_MASK_MAX or more. */
static inline void cpu_mask_add(CpuMask *mask, guint cpu)
{
    if (cpu < CPU_MASK_MAX)
        mask->words[cpu / 64] |= G_GUINT64_CONSTANT(1) << cpu % 64;
}

guint cpu_mask_count(const CpuMask *mask);

/* "0-2,5". Free with g_free(). */
char *cpu_mask_text(const CpuMask *mask);
