#include "runner/machine/warm.h"

#include "host/base/files.h"
#include "host/vm/qemu/qemu.h"
#include "runner/base/units.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define DEFAULT_LIMIT_BYTES (G_GUINT64_CONSTANT(4) << 30)
#define ABANDONED_AFTER_S 600

/* Of what goes before the VM. It is part of each file's name, so one of another version is never
 * opened, and ages out of the cache. */
#define HEADER_VERSION 4

/* Then three strings: the kernel's arguments as given and as the guest shows them, and the console.
 * Then the VM, which carries a version and a checksum of its own. */
typedef struct {
    guint64 checksum; /* of the rest of this, and the strings */
    guint64 text_size;
    TargetFacts facts;
    Topology topology; /* without its pointers */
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
    digest_add(digest, &(gsize){sizeof(WarmHeader)}, sizeof(gsize));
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

static guint64 checksum_of(const void *header, guint64 text_size)
{
    gsize start = offsetof(WarmHeader, text_size);
    return XXH3_64bits((const char *)header + start, sizeof(WarmHeader) - start + text_size);
}

/* @file may be NULL. */
static WarmVm *parse(GBytes *file)
{
    gsize size = 0;
    const char *bytes = file ? g_bytes_get_data(file, &size) : NULL;
    WarmHeader header;
    if (size < sizeof(header))
        return NULL;
    memcpy(&header, bytes, sizeof(header));
    if (header.text_size > size - sizeof(header) ||
        header.checksum != checksum_of(bytes, header.text_size))
        return NULL;

    gsize start = sizeof(header) + header.text_size;
    const char *cmdline = bytes + sizeof(header);
    const char *shown = cmdline + strlen(cmdline) + 1;
    WarmVm *warm = g_new(WarmVm, 1);
    *warm = (WarmVm){.cmdline = g_strdup(cmdline),
                     .console = g_strdup(shown + strlen(shown) + 1),
                     .facts = header.facts,
                     .topology = header.topology,
                     .state = g_bytes_new_from_bytes(file, start, size - start),
                     .file = g_bytes_ref(file)};
    warm->topology.cmdline = g_strdup(shown);
    return warm;
}

WarmVm *warm_load(const char *path)
{
    g_autoptr(GBytes) file = files_map(path, NULL);
    /* Its time says when it was last used. */
    utimensat(AT_FDCWD, path, NULL, 0);
    return parse(file);
}

void warm_vm_free(WarmVm *warm)
{
    g_free(warm->cmdline);
    g_free(warm->console);
    topology_clear(&warm->topology);
    g_bytes_unref(warm->state);
    g_bytes_unref(warm->file);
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

static void write_header(FILE *file, const WarmVm *about)
{
    g_autoptr(GByteArray) bytes = g_byte_array_set_size(g_byte_array_new(), sizeof(WarmHeader));
    const char *strings[] = {about->cmdline, about->topology.cmdline, about->console};
    for (guint i = 0; i < G_N_ELEMENTS(strings); i++)
        g_byte_array_append(bytes, (const guint8 *)strings[i], strlen(strings[i]) + 1);
    WarmHeader *header = (WarmHeader *)bytes->data;
    *header = (WarmHeader){.text_size = bytes->len - sizeof *header,
                           .facts = about->facts,
                           .topology = about->topology};
    header->topology.arch = NULL;
    header->topology.cmdline = NULL;
    header->checksum = checksum_of(header, header->text_size);
    fwrite(bytes->data, 1, bytes->len, file);
}

static gboolean write_vm(FILE *file, Vm *vm, const WarmVm *about, GError **error)
{
    write_header(file, about);
    return vm_save(vm, file, error);
}

static AtomicFile *begin_entry(const char *path, guint64 *limit_bytes, GError **error)
{
    *limit_bytes = DEFAULT_LIMIT_BYTES;
    const char *limit = g_getenv("COLDREAD_WARM_LIMIT");
    if (limit && !units_parse_size(limit, limit_bytes, error)) {
        g_prefix_error(error, "COLDREAD_WARM_LIMIT: ");
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    if (!files_make_folder(folder, 0777, error) ||
        (chmod(folder, 0700) != 0 && !files_fail(error, "own", folder)))
        return NULL;
    AtomicFile *file = atomic_file_new(path, error);
    if (file) {
        fchmod(fileno(file->stream), 0600);
        file->skip_sync = TRUE;
    }
    return file;
}

static gboolean end_entry(AtomicFile *file, const char *path, guint64 limit_bytes, GError **error)
{
    gboolean stored = atomic_file_commit(file, error);
    g_autofree char *folder = g_path_get_dirname(path);
    trim(folder, limit_bytes);
    return stored;
}

gboolean warm_store(const char *path, Vm *vm, const WarmVm *about, GError **error)
{
    guint64 limit_bytes;
    g_autoptr(AtomicFile) file = begin_entry(path, &limit_bytes, error);
    return file && write_vm(file->stream, vm, about, error) &&
           end_entry(file, path, limit_bytes, error);
}

WarmVm *warm_take(Vm *vm, const WarmVm *about, GError **error)
{
    g_autoptr(FILE) file = fdopen(memfd_create("saved-vm", MFD_CLOEXEC), "w+");
    if (file && !write_vm(file, vm, about, error))
        return NULL;
    if (!file || fflush(file) != 0 || ferror(file)) {
        files_fail(error, "write", "the saved VM to memory");
        return NULL;
    }
    g_autoptr(GBytes) bytes = files_map_fd(fileno(file), error);
    return parse(bytes);
}

gboolean warm_store_taken(const char *path, const WarmVm *warm, GError **error)
{
    guint64 limit_bytes;
    g_autoptr(AtomicFile) file = begin_entry(path, &limit_bytes, error);
    if (!file)
        return FALSE;
    fwrite(g_bytes_get_data(warm->file, NULL), 1, g_bytes_get_size(warm->file), file->stream);
    return end_entry(file, path, limit_bytes, error);
}
