#include "runner/commands/matrix/batch/capacity.h"

#include <math.h>
#include <sched.h>
#include <string.h>

/* QEMU with its translation cache, and the runner. */
#define OVERHEAD_BYTES (G_GUINT64_CONSTANT(400) << 20)

/* What follows @label in a file, or NULL. */
static char *read_after(const char *folder, const char *name, const char *label)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    return found ? g_strndup(found + strlen(label), strcspn(found + strlen(label), "\n")) : NULL;
}

/* Infinite where the file is missing or says "max". */
static double read_limit(const char *folder, const char *name, const char *label)
{
    g_autofree char *text = read_after(folder, name, label);
    double limit = text ? g_ascii_strtod(text, NULL) : 0;
    return limit > 0 ? limit : INFINITY;
}

static double cpu_quota(const char *cgroup)
{
    g_autofree char *text = read_after(cgroup, "cpu.max", "");
    char *rest = NULL;
    double quota = text ? g_ascii_strtod(text, &rest) : 0;
    return quota > 0 ? quota / g_ascii_strtod(rest, NULL) : INFINITY;
}

Capacity capacity_of_host(const char *root)
{
    cpu_set_t allowed;
    double cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (guint)CPU_COUNT(&allowed)
                                                                      : g_get_num_processors();
    double bytes = read_limit(root, "proc/meminfo", "MemAvailable:") * 1024;
    g_autofree char *own = read_after(root, "proc/self/cgroup", "0::");
    g_autoptr(GString) path = g_string_new(own);
    for (;;) {
        g_autofree char *cgroup = g_build_filename(root, "sys/fs/cgroup", path->str, NULL);
        cpus = fmin(cpus, cpu_quota(cgroup));
        bytes = fmin(bytes, read_limit(cgroup, "memory.max", ""));
        const char *slash = strrchr(path->str, '/');
        if (!slash)
            break;
        g_string_truncate(path, slash - path->str);
    }
    return (Capacity){.cpus = fmax(cpus, 1), .memory_bytes = fmin(bytes, 0x1p62)};
}

guint capacity_guests(Capacity host, guint guest_cpus, guint64 guest_bytes, gboolean kvm)
{
    guint64 by_cpus = host.cpus / (kvm ? MAX(guest_cpus, 1) : 1);
    guint64 by_memory = host.memory_bytes / (guest_bytes + OVERHEAD_BYTES);
    return MAX(MIN(by_cpus, by_memory), 1);
}
