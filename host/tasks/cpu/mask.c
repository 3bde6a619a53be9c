#include "host/tasks/cpu/mask.h"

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
