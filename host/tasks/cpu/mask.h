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

/* The CPUs from @first up to, and not including, @end. */
CpuMask cpu_mask_range(guint first, guint end);

CpuMask cpu_mask_or(CpuMask a, CpuMask b);
CpuMask cpu_mask_and(CpuMask a, CpuMask b);
CpuMask cpu_mask_without(CpuMask a, CpuMask b);

/* Orders masks, as memcmp() does. */
int cpu_mask_compare(const CpuMask *a, const CpuMask *b);

guint cpu_mask_count(const CpuMask *mask);

/* "0-2,5". Free with g_free(). */
char *cpu_mask_text(const CpuMask *mask);
