#include "host/kernel/status.h"

#include "host/kernel/log.h"

#define MODULES_MAX 4096
#define PANIC_SEARCH_RECORDS 4096
#define PANIC_PREFIX "Kernel panic - not syncing: "

gboolean kernel_read_taints(Target *target, guint64 *out, GError **error)
{
    g_auto(Reader) reader = {.target = target};
    *out = reader_u64(&reader, reader_symbol(&reader, "tainted_mask"));
    return reader_check(&reader, error);
}

gboolean kernel_has_panicked(Target *target, guint *cpu)
{
    g_auto(Reader) reader = {.target = target};
    *cpu = reader_u32(&reader, reader_symbol(&reader, "panic_cpu"));
    return !reader.error && *cpu < target->cpu_count;
}

char *kernel_panic_message(Target *target)
{
    g_autoptr(GArray) records = kernel_log_read(target, PANIC_SEARCH_RECORDS, NULL);
    for (guint i = records ? records->len : 0; i-- > 0;) {
        const char *text = g_array_index(records, LogRecord, i).text;
        if (g_str_has_prefix(text, PANIC_PREFIX))
            return g_strndup(text + strlen(PANIC_PREFIX),
                             strcspn(text + strlen(PANIC_PREFIX), "\n"));
    }
    return NULL;
}

gboolean kernel_rt_throttling_is_off(Target *target)
{
    g_auto(Reader) reader = {.target = target};
    return (gint32)reader_u32(&reader, reader_symbol(&reader, "sysctl_sched_rt_runtime")) < 0;
}

GArray *kernel_list_modules(Target *target)
{
    g_auto(Reader) reader = {.target = target};
    Field link = types_field(target->types, "module", "list");
    if (!link.present)
        return g_array_new(FALSE, FALSE, sizeof(VirtAddr));
    return reader_list(&reader, reader_symbol(&reader, "modules"), link, MODULES_MAX);
}
