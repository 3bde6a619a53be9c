#include "host/tasks/cpu/mask.h"

CpuMask cpu_mask_range(guint first, guint end)
{
    CpuMask mask = {0};
    for (guint cpu = first; cpu < end; cpu++)
        cpu_mask_add(&mask, cpu);
    return mask;
}

CpuMask cpu_mask_or(CpuMask a, CpuMask b)
{
    for (guint i = 0; i < G_N_ELEMENTS(a.words); i++)
        a.words[i] |= b.words[i];
    return a;
}

CpuMask cpu_mask_and(CpuMask a, CpuMask b)
{
    return cpu_mask_without(a, cpu_mask_without(a, b));
}

CpuMask cpu_mask_without(CpuMask a, CpuMask b)
{
    for (guint i = 0; i < G_N_ELEMENTS(a.words); i++)
        a.words[i] &= ~b.words[i];
    return a;
}

int cpu_mask_compare(const CpuMask *a, const CpuMask *b)
{
    return memcmp(a->words, b->words, sizeof a->words);
}

guint cpu_mask_count(const CpuMask *mask)
{
    guint count = 0;
    for (guint i = 0; i < G_N_ELEMENTS(mask->words); i++)
        count += __builtin_popcountll(mask->words[i]);
    return count;
}

char *cpu_mask_text(const CpuMask *mask)
{
    GString *text = g_string_new(NULL);
    for (guint cpu = 0; cpu < CPU_MASK_MAX; cpu++) {
        if (!cpu_mask_has(mask, cpu))
            continue;
        guint first = cpu;
        while (cpu_mask_has(mask, cpu + 1))
            cpu++;
        g_string_append_printf(text, "%s%u", text->len ? "," : "", first);
        if (cpu > first)
            g_string_append_printf(text, "-%u", cpu);
    }
    return g_string_free(text, FALSE);
}
