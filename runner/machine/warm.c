#include "runner/machine/warm.h"

#include "host/base/files.h"
#include "host/vm/qemu/qemu.h"
#include "runner/base/units.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define DEFAULT_LIMIT_BYTES (G_GUINT64_CONSTANT(4) << 30)
#define ABANDONED_AFTER_S 600

/* Of what goes before the VM. It is part of each file's name, so one of another version is never
 * opened, and ages out of the cache. */
#define HEADER_VERSION 3

/* Then a text: a line with the kernel's arguments, and the console. Then the VM, which carries a
 * version and a checksum of its own. */
typedef struct {
    guint64 text_size;
    guint64 text_checksum;
} WarmHeader;

typedef struct {
    char *path;
    struct stat status;
} SavedVmFile;

static void add_host(Digest *digest, const Arch *arch)
{
    g_autofree char *qemu = qemu_find(arch, NULL);
    g_autofree char *qemu_stamp = qemu_program_stamp(qemu ? qemu : "");
    digest_add_text(digest, qemu_stamp);
    g_autoptr(FILE) cpuinfo = fopen("/proc/cpuinfo", "re");
    char line[4096];
    while (cpuinfo && fgets(line, sizeof(line), cpuinfo) && line[0] != '\n') {
        for (const char *const *key = arch->qemu->cpuinfo_keys; *key; key++)
            if (g_str_has_prefix(line, *key))
                digest_add_text(digest, line);
    }
}

char *warm_path(const Kernel *kernel, const char *machine, const Initramfs *initramfs,
                const char *const *modules)
{
    g_autoptr(Digest) digest = digest_new();
    digest_add_text(digest, G_STRINGIFY(HEADER_VERSION));
    digest_add_text(digest, machine);
    add_host(digest, kernel->arch);
    initramfs_digest(initramfs, digest);
    /* The guest has the config, and the modules' device nodes, which an image can come without. */
    if (kernel->config_path)
        digest_add_file(digest, kernel->config_path, G_MAXUINT64);
    digest_add_text(digest, kernel->modules_dir ? "modules" : NULL);
    /* A module can be rebuilt while the image stays the same. */
    g_autofree char *loaded = modules[0] ? kernel_modules_stamp(kernel, modules) : NULL;
    digest_add_text(digest, loaded);
    g_autofree char *root = kernel_cache_root();
    return g_strdup_printf("%s/warm-v1/%s.vm", root, digest_text(digest).digits);
}

WarmVm *warm_load(const char *path)
{
    g_autoptr(GBytes) file = files_map(path, NULL);
    gsize size = 0;
    const char *bytes = file ? g_bytes_get_data(file, &size) : NULL;
    WarmHeader header;
    if (size < sizeof(header))
        return NULL;
    memcpy(&header, bytes, sizeof(header));
    const char *text = bytes + sizeof(header);
    gboolean sound = header.text_size <= size - sizeof(header) &&
                     header.text_checksum == XXH3_64bits(text, header.text_size);
    const char *line_end = sound ? memchr(text, '\n', header.text_size) : NULL;
    if (!line_end)
        return NULL;

    /* Its time says when it was last used. */
    utimensat(AT_FDCWD, path, NULL, 0);
    const char *state = text + header.text_size;
    WarmVm *warm = g_new(WarmVm, 1);
    *warm = (WarmVm){.cmdline = g_strndup(text, line_end - text),
                     .console = g_strndup(line_end + 1, state - line_end - 1),
                     .state = g_bytes_new_from_bytes(file, state - bytes, size - (state - bytes))};
    return warm;
}

void warm_vm_free(WarmVm *warm)
{
    g_free(warm->cmdline);
    g_free(warm->console);
    g_bytes_unref(warm->state);
    g_free(warm);
}

static int newest_first(const void *a, const void *b)
{
    const struct timespec *left = &((const SavedVmFile *)a)->status.st_mtim;
    const struct timespec *right = &((const SavedVmFile *)b)->status.st_mtim;
    if (left->tv_sec != right->tv_sec)
        return left->tv_sec < right->tv_sec ? 1 : -1;
    return (left->tv_nsec < right->tv_nsec) - (left->tv_nsec > right->tv_nsec);
}

static void trim(const char *folder, guint64 limit_bytes)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(SavedVmFile));
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        SavedVmFile entry = {.path = g_build_filename(folder, name, NULL)};
        stat(entry.path, &entry.status);
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, newest_first);
    guint64 total_bytes = 0;
    for (guint i = 0; i < entries->len; i++) {
        SavedVmFile *entry = &g_array_index(entries, SavedVmFile, i);
        gboolean finished = g_str_has_suffix(entry->path, ".vm");
        total_bytes += finished ? entry->status.st_size : 0;
        if (finished ? total_bytes > limit_bytes
                     : time(NULL) - entry->status.st_mtime > ABANDONED_AFTER_S)
            unlink(entry->path);
        g_free(entry->path);
    }
}

gboolean warm_store(const char *path, Vm *vm, const char *cmdline, const char *console,
                    GError **error)
{
    guint64 limit_bytes = DEFAULT_LIMIT_BYTES;
    const char *limit = g_getenv("COLDREAD_WARM_LIMIT");
    if (limit && !units_parse_size(limit, &limit_bytes, error)) {
        g_prefix_error(error, "COLDREAD_WARM_LIMIT: ");
        return FALSE;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    if (!files_make_folder(folder, 0777, error) ||
        (chmod(folder, 0700) != 0 && !files_fail(error, "own", folder)))
        return FALSE;
    g_autoptr(AtomicFile) file = atomic_file_new(path, error);
    if (!file)
        return FALSE;
    fchmod(fileno(file->stream), 0600);
    file->skip_sync = TRUE;
    g_autofree char *text = g_strconcat(cmdline, "\n", console, NULL);
    WarmHeader header = {.text_size = strlen(text),
                         .text_checksum = XXH3_64bits(text, strlen(text))};
    fwrite(&header, sizeof(header), 1, file->stream);
    fputs(text, file->stream);
    gboolean stored = vm_save(vm, file->stream, error) && atomic_file_commit(file, error);
    trim(folder, limit_bytes);
    return stored;
}
