#include "host/vm/libvirt/ram.h"

#include "host/vm/libvirt/driver.h"
#include "host/vm/qemu/proc.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define RAM_FILE_NAME "memory-backend-memfd"

static guint64 fetch_number(const GMatchInfo *match, int group, guint base)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text ? g_ascii_strtoull(text, NULL, base) : 0;
}

GArray *ram_parse_ranges(const Arch *arch, const char *mtree)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(MemoryRange));
    const char *view = strstr(mtree, "AS \"memory\"");
    if (!view)
        return ranges;
    const char *next_view = strstr(view, "FlatView");
    g_autofree char *pattern =
        g_strdup_printf("([0-9a-f]{16})-([0-9a-f]{16}) \\(prio -?\\d+, r[ao]m\\): "
                        "\\S*(\\Q%s\\E|ram-node(\\d+))",
                        arch->qemu->ram_name);
    g_autoptr(GRegex) line = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(line, view, next_view ? next_view - view : -1, 0, 0, &match, NULL);
    for (guint64 last_node = 0; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        guint64 start = fetch_number(match, 1, 16), node = fetch_number(match, 4, 10);
        MemoryRange range = {.start = phys(start),
                             .size_bytes = fetch_number(match, 2, 16) + 1 - start};
        MemoryRange *last =
            ranges->len ? &g_array_index(ranges, MemoryRange, ranges->len - 1) : NULL;
        if (last && node == last_node && last->start.value + last->size_bytes == start)
            last->size_bytes += range.size_bytes;
        else
            g_array_append_val(ranges, range);
        last_node = node;
    }
    return ranges;
}

GArray *ram_ranges(const Arch *arch, virDomainPtr domain, GError **error)
{
    g_autofree char *mtree = driver_ask(domain, "info mtree -f", error);
    g_autoptr(GArray) ranges = mtree ? ram_parse_ranges(arch, mtree) : NULL;
    if (ranges && ranges->len == 0)
        return host_fail_null(error, HOST_ERROR_FAILED, "QEMU's memory map shows no RAM");
    return g_steal_pointer(&ranges);
}

static void close_element(void *fd)
{
    close(*(int *)fd);
}

static gboolean holds_file(const GArray *files, int fd)
{
    struct stat wanted, status;
    for (guint i = 0; i < files->len && fstat(fd, &wanted) == 0; i++) {
        if (fstat(g_array_index(files, int, i), &status) == 0 && status.st_ino == wanted.st_ino)
            return TRUE;
    }
    return FALSE;
}

GArray *ram_open_memfds(pid_t qemu, const char *name, int flags)
{
    g_autofree char *prefix = g_strconcat("/memfd:", name, NULL);
    GArray *files = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(files, close_element);
    /* The shim makes them one after another. QEMU opens each a second time. */
    g_auto(ProcAccess) access = proc_enter(qemu);
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", (int)qemu);
    g_autoptr(GDir) numbers = g_dir_open(folder, 0, NULL);
    for (const char *number; numbers && (number = g_dir_read_name(numbers));) {
        g_autofree char *path = g_build_filename(folder, number, NULL);
        g_autofree char *link = g_file_read_link(path, NULL);
        int fd = link && g_str_has_prefix(link, prefix) ? open(path, flags | O_CLOEXEC) : -1;
        if (fd >= 0 && holds_file(files, fd))
            close(fd);
        else if (fd >= 0)
            g_array_append_val(files, fd);
    }
    return files;
}

GArray *ram_open_files(pid_t qemu, int flags, GError **error)
{
    g_autoptr(GArray) files = ram_open_memfds(qemu, RAM_FILE_NAME, flags);
    if (files->len == 0)
        return host_fail_null(error, HOST_ERROR_FAILED,
                              "no RAM file can be opened through /proc/%d/fd", (int)qemu);
    return g_steal_pointer(&files);
}

/* Finds the shared mapping of one of @files that holds QEMU's own address @address. */
static gboolean find_source(const char *maps, const GArray *files, guint64 address, MapSource *out)
{
    g_autoptr(GRegex) line =
        g_regex_new("^(\\w+)-(\\w+) ...s (\\w+) \\S+ (\\d+) +/memfd", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(line, maps, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        guint64 start = fetch_number(match, 1, 16);
        if (address < start || address >= fetch_number(match, 2, 16))
            continue;
        for (guint i = 0; i < files->len; i++) {
            struct stat status;
            *out = (MapSource){.fd = g_array_index(files, int, i),
                               .offset = fetch_number(match, 3, 16) + address - start};
            if (fstat(out->fd, &status) == 0 && status.st_ino == fetch_number(match, 4, 10))
                return TRUE;
        }
    }
    return FALSE;
}

RamFiles *ram_locate(const Arch *arch, virDomainPtr domain, pid_t qemu, int flags, GError **error)
{
    g_autoptr(GArray) files = ram_open_files(qemu, flags, error);
    g_autoptr(GArray) ranges = files ? ram_ranges(arch, domain, error) : NULL;
    if (!ranges)
        return NULL;
    g_autofree char *maps = proc_read_maps(qemu);
    g_autofree MapSource *sources = g_new(MapSource, ranges->len);
    for (guint i = 0; i < ranges->len; i++) {
        guint64 start = g_array_index(ranges, MemoryRange, i).start.value;
        g_autofree char *command = g_strdup_printf("gpa2hva " ADDR_FORMAT, start);
        g_autofree char *reply = driver_ask(domain, command, error);
        if (!reply)
            return NULL;
        const char *answer = strstr(reply, " is 0x");
        if (!answer ||
            !find_source(maps, files, g_ascii_strtoull(answer + 4, NULL, 16), &sources[i]))
            return host_fail_null(error, HOST_ERROR_FAILED,
                                  "QEMU does not share the RAM at " ADDR_FORMAT, start);
    }
    RamFiles ram = {.files = g_steal_pointer(&files),
                    .ranges = g_steal_pointer(&ranges),
                    .sources = g_steal_pointer(&sources)};
    return g_memdup2(&ram, sizeof ram);
}
