#include "runner/machine/agent/files/initramfs.h"

#include "guest/protocol.h"
#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"
#include "runner/machine/agent/files/elf_needs.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

typedef struct {
    const char *path;
    mode_t mode;
    const char *text; /* a file's content, or a link's target */
} SkeletonFile;

/* There is no /lib or /sbin: a host program brings its own distribution's arrangement of them. */
static const SkeletonFile skeleton[] = {
    {".", S_IFDIR | 0755},
    {"dev", S_IFDIR | 0755},
    {"dev/console", S_IFCHR | 0600},
    {"etc", S_IFDIR | 0755},
    {"etc/group", S_IFREG | 0644, "root:x:0:\nnogroup:x:65534:\n"},
    {"etc/hosts", S_IFREG | 0644, AGENT_HOSTS},
    {"etc/mtab", S_IFLNK | 0777, "/proc/self/mounts"},
    {"etc/passwd", S_IFREG | 0644,
     "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n"},
    {"etc/shadow", S_IFREG | 0600, "root:*:::::::\nnobody:*:::::::\n"},
    {"mnt", S_IFDIR | 0755},
    {"root", S_IFDIR | 0755}, /* programs below it may be run as another user */
    {"run", S_IFDIR | 0755},
    {"run/lock", S_IFDIR | 01777},
    {"var", S_IFDIR | 0755},
    {"var/lib", S_IFDIR | 0755},
    {"var/lock", S_IFLNK | 0777, "../run/lock"},
    {"var/log", S_IFDIR | 0755},
    {"var/run", S_IFLNK | 0777, "../run"},
    {"var/tmp", S_IFDIR | 01777},
    {"usr", S_IFDIR | 0755},
    {"usr/bin", S_IFDIR | 0755},
    {"bin", S_IFLNK | 0777, "usr/bin"},
    {"init", S_IFLNK | 0777, AGENT_PROGRAM},
    {"." AGENT_HOME, S_IFDIR | 0755},
    {"." AGENT_APPLETS, S_IFLNK | 0777, "/usr/bin"},
    {"." AGENT_BOOT_MODULES, S_IFDIR | 0755},
};

static const char *const boot_drivers[] = {"virtio_pci", "virtio_console", "virtio_blk", NULL};

const char *const initramfs_module_tools[] = {"modinfo", "modprobe", NULL};

static const char *const busybox_paths[] = {"/usr/bin/busybox", "/bin/busybox", "/usr/sbin/busybox",
                                            "/usr/bin/busybox-static", "/bin/busybox.static"};

typedef struct {
    struct archive *archive;
    guint entries;
    gboolean failed;
} Cpio;

struct Initramfs {
    GBytes *agent, *busybox;
    const Kernel *kernel;
};

static const char *find_busybox(GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(busybox_paths); i++) {
        g_autoptr(ElfNeeds) needs = elf_needs_read(busybox_paths[i]);
        if (needs && !needs->loader)
            return busybox_paths[i];
    }
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN,
                "the guest needs a statically linked busybox; install busybox-static");
    return NULL;
}

char **initramfs_applets(GError **error)
{
    const char *argv[] = {find_busybox(error), "--list", NULL};
    g_autofree char *list = NULL;
    int status;
    if (!argv[0])
        return NULL;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, &list,
                      NULL, &status, error) ||
        !g_spawn_check_wait_status(status, error)) {
        g_prefix_error(error, "cannot list the applets of %s: ", argv[0]);
        return NULL;
    }
    return g_strsplit(g_strstrip(list), "\n", -1);
}

gboolean initramfs_is_module_tool(const char *program)
{
    const char *slash = strrchr(program, '/');
    if (!g_strv_contains(initramfs_module_tools, slash ? slash + 1 : program))
        return FALSE;
    g_autofree char *folder =
        g_strdup_printf(":%.*s:", slash ? (int)(slash - program) : 0, program);
    return !slash || strstr(":" AGENT_SYSTEM_PATH ":", folder);
}

static la_ssize_t keep_bytes(G_GNUC_UNUSED struct archive *archive, void *bytes, const void *more,
                             size_t size)
{
    g_byte_array_append(bytes, more, size);
    return (la_ssize_t)size;
}

/* Owners and times are left at zero. */
static void add(Cpio *image, const char *path, mode_t mode, const void *content, size_t size)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, mode);
    archive_entry_set_ino64(entry, ++image->entries);
    archive_entry_set_nlink(entry, 1);
    archive_entry_set_size(entry, S_ISREG(mode) ? (la_int64_t)size : 0);
    if (S_ISLNK(mode))
        archive_entry_set_symlink(entry, content);
    if (S_ISCHR(mode)) /* the only device is the console */
        archive_entry_set_rdev(entry, makedev(5, 1));
    if (archive_write_header(image->archive, entry) != ARCHIVE_OK ||
        (S_ISREG(mode) && archive_write_data(image->archive, content, size) < 0))
        image->failed = TRUE;
    archive_entry_free(entry);
}

static void add_bytes(Cpio *image, const char *path, GBytes *content)
{
    add(image, path, S_IFREG | 0755, g_bytes_get_data(content, NULL), g_bytes_get_size(content));
}

/* busybox's sh, env and timeout run an applet without a look at PATH, and its modprobe would find
 * no /lib/modules. So the guest's copy gets other names for the two in its sorted table. */
static void rename_module_applets(GByteArray *busybox)
{
    static const char names[] = "\0modinfo\0modprobe", others[] = "\0modinf_\0modprob_";
    void *table = memmem(busybox->data, busybox->len, names, sizeof names);
    if (table)
        memcpy(table, others, sizeof others);
}

static gboolean add_busybox(Cpio *image, GBytes *content, GError **error)
{
    g_auto(GStrv) applets = initramfs_applets(error);
    if (!applets)
        return FALSE;
    g_autoptr(GByteArray) busybox = g_bytes_unref_to_array(g_bytes_ref(content));
    rename_module_applets(busybox);
    add(image, "usr/bin/busybox", S_IFREG | 0755, busybox->data, busybox->len);
    for (char **name = applets; *name; name++) {
        g_autofree char *path = g_strconcat("usr/bin/", *name, NULL);
        if (!g_str_equal(*name, "busybox") && !initramfs_is_module_tool(*name))
            add(image, path, S_IFLNK | 0777, "busybox", 0);
    }
    for (const char *const *name = initramfs_module_tools; *name; name++) {
        g_autofree char *path = g_strconcat("usr/bin/", *name, NULL);
        add(image, path, S_IFLNK | 0777, AGENT_NAME, 0);
    }
    return TRUE;
}

static gboolean add_all(Cpio *image, const Initramfs *initramfs, GError **error)
{
    for (const SkeletonFile *entry = skeleton; entry < skeleton + G_N_ELEMENTS(skeleton); entry++)
        add(image, entry->path, entry->mode, entry->text, entry->text ? strlen(entry->text) : 0);
    add_bytes(image, "usr" AGENT_PROGRAM, initramfs->agent);
    g_autoptr(GPtrArray) modules =
        kernel_load_modules(initramfs->kernel, boot_drivers, FALSE, error);
    if (!modules || !add_busybox(image, initramfs->busybox, error))
        return FALSE;
    for (guint i = 0; i < modules->len; i++) {
        const KernelModule *module = modules->pdata[i];
        g_autofree char *path = g_strdup_printf(AGENT_BOOT_MODULES "/%02u-%s", i, module->name);
        add_bytes(image, path + 1, module->contents);
    }
    if (image->failed || archive_write_close(image->archive) != ARCHIVE_OK)
        return runner_fail(error, RUNNER_ERROR_BROKEN, "cannot make the boot image: %s",
                           archive_error_string(image->archive));
    return TRUE;
}

Initramfs *initramfs_new(const Kernel *kernel, GError **error)
{
    g_autoptr(Initramfs) initramfs = g_new0(Initramfs, 1);
    g_autofree char *agent = resource_find("coldread-agent", "guest/agent/coldread-agent", error);
    const char *busybox = agent ? find_busybox(error) : NULL;
    initramfs->agent = busybox ? files_map(agent, error) : NULL;
    initramfs->busybox = initramfs->agent ? files_map(busybox, error) : NULL;
    initramfs->kernel = kernel;
    return initramfs->busybox ? g_steal_pointer(&initramfs) : NULL;
}

void initramfs_free(Initramfs *initramfs)
{
    g_bytes_unref(initramfs->agent);
    g_bytes_unref(initramfs->busybox);
    g_free(initramfs);
}

void initramfs_digest(const Initramfs *initramfs, Digest *digest)
{
    for (const SkeletonFile *entry = skeleton; entry < skeleton + G_N_ELEMENTS(skeleton); entry++) {
        digest_add_text(digest, entry->path);
        digest_add(digest, &entry->mode, sizeof entry->mode);
        digest_add_text(digest, entry->text);
    }
    digest_add_bytes(digest, initramfs->agent);
    digest_add_bytes(digest, initramfs->busybox);
    g_autofree char *modules = kernel_modules_stamp(initramfs->kernel, boot_drivers);
    digest_add_text(digest, modules);
}

GBytes *initramfs_pack(const Initramfs *initramfs, GError **error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    Cpio image = {.archive = archive_write_new()};
    archive_write_set_format_cpio_newc(image.archive);
    archive_write_open(image.archive, bytes, NULL, keep_bytes, NULL);
    gboolean built = add_all(&image, initramfs, error);
    archive_write_free(image.archive);
    return built ? g_byte_array_free_to_bytes(g_steal_pointer(&bytes)) : NULL;
}
