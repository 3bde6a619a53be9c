#include "host/snapshot/dump.h"

#include <string.h>

static gboolean check_path(const char *path, const char *kind, gboolean (*is_own)(GBytes *),
                           GError **error)
{
    GStatBuf status;
    if (!*path)
        return host_fail(error, HOST_ERROR_FAILED, "a %s needs a file's name", kind);
    if (g_lstat(path, &status) != 0)
        return TRUE;
    if (!S_ISREG(status.st_mode))
        return host_fail(error, HOST_ERROR_FAILED,
                         "cannot write %s: it exists, and is not a regular file", path);
    g_autoptr(GBytes) old = files_map(path, NULL);
    return (old && is_own(old)) ||
           host_fail(error, HOST_ERROR_FAILED,
                     "cannot write %s: it exists, and is not a %s that coldread wrote", path, kind);
}

AtomicFile *dump_file_new(const char *path, const char *kind, gboolean (*is_own)(GBytes *content),
                          GError **error)
{
    return check_path(path, kind, is_own, error) ? atomic_file_new_full(path, 0600, error) : NULL;
}

gboolean dump_read(const Target *target, PhysAddr start, guint8 *out, guint64 size, GError **error)
{
    Memory *memory = target->memory;
    guint64 page = target->paging.page_size;
    guint64 from = 0;
    for (guint64 at = 0; at < size; at += page) {
        guint64 length = MIN(page, size - at);
        if (!memory_is_blank(memory, phys(start.value + at), length))
            continue;
        if (at > from &&
            !memory_read(memory, phys(start.value + from), out + from, at - from, error))
            return FALSE;
        memset(out + at, 0, length);
        from = at + length;
    }
    return from == size ||
           memory_read(memory, phys(start.value + from), out + from, size - from, error);
}
