#include "host/vm/workspace/workspace.h"

#include "host/base/files.h"
#include "host/vm/qemu/module/protocol.h"
#include "host/vm/qemu/qemu.h"
#include "host/vm/workspace/home.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_PREFIX "coldread-vm-"
#define ROOT_FREE_BYTES (8 << 20)
#define SWEEP_AGE_S 60

/* Removes our folders that nobody holds: those of a run that lost its janitor too. */
static void sweep(const char *parent)
{
    g_autoptr(GDir) folder = g_dir_open(parent, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!g_str_has_prefix(name, RUN_PREFIX))
            continue;
        g_autofree char *path = g_build_filename(parent, name, NULL);
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            continue;
        struct stat status;
        if (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
            time(NULL) - status.st_mtime > SWEEP_AGE_S && flock(fd, LOCK_EX | LOCK_NB) == 0)
            files_remove(path);
        close(fd);
    }
}

static gboolean make_run_folder(const char *path, int *lock, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    sweep(parent);
    if (mkdir(path, 0700) != 0 || !home_admit_qemu(path))
        return files_fail(error, "create", path);
    *lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return flock(*lock, LOCK_SH) == 0 || files_fail(error, "create", path);
}

static gboolean put_program(const char *folder, const char *name, GBytes *content, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents(path, g_bytes_get_data(content, NULL), g_bytes_get_size(content),
                               error) &&
           (chmod(path, 0755) == 0 || files_fail(error, "create", path));
}

static gboolean fill_emulator_folder(const char *folder, GBytes *shim, GBytes *module,
                                     const char *qemu, GError **error)
{
    g_autofree char *link = g_build_filename(folder, "qemu", NULL);
    g_autofree char *probed = g_build_filename(folder, "probed", NULL);
    if (mkdir(folder, 0700) != 0 || !home_admit_qemu(folder) || mkdir(probed, 0700) != 0 ||
        symlink(qemu, link) != 0)
        return files_fail(error, "create", folder);
    return put_program(folder, "coldread-qemu", shim, error) &&
           put_program(folder, MODULE_FILE, module, error);
}

static gboolean has_emulator(const Workspace *workspace, const char *folder)
{
    g_autofree char *link = g_build_filename(folder, "qemu", NULL);
    g_autofree char *module = g_build_filename(folder, MODULE_FILE, NULL);
    return access(workspace->emulator, X_OK) == 0 && access(link, X_OK) == 0 &&
           access(module, R_OK) == 0;
}

/* libvirt probes an emulator for a second or more, and trusts what it found for as long as the
 * emulator keeps its path and its time. So the shim gets a lasting place for each QEMU. */
static gboolean install_emulator(Workspace *workspace, const Arch *arch, const char *home,
                                 const char *shim_path, GError **error)
{
    g_autofree char *qemu = qemu_find(arch, error);
    g_autoptr(GBytes) shim = qemu ? files_map(shim_path, error) : NULL;
    g_autofree char *module_path = g_strconcat(shim_path, ".so", NULL);
    g_autoptr(GBytes) module = shim ? files_map(module_path, error) : NULL;
    if (!module)
        return FALSE;
    g_autofree char *stamp = qemu_program_stamp(qemu);
    g_autoptr(GChecksum) key = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(key, (const guchar *)stamp, -1);
    g_checksum_update(key, g_bytes_get_data(shim, NULL), (gssize)g_bytes_get_size(shim));
    g_checksum_update(key, g_bytes_get_data(module, NULL), (gssize)g_bytes_get_size(module));
    g_autofree char *folder = g_strdup_printf("%s/qemu-%.16s", home, g_checksum_get_string(key));
    workspace->emulator = g_build_filename(folder, "coldread-qemu", NULL);
    workspace->probed = g_build_filename(folder, "probed", NULL);
    if (has_emulator(workspace, folder))
        return mkdir(workspace->probed, 0700) == 0 || errno == EEXIST ||
               files_fail(error, "create", folder);

    g_autofree char *draft = g_build_filename(workspace->files, "emulator", NULL);
    if (!fill_emulator_folder(draft, shim, module, qemu, error))
        return FALSE;
    /* Another run may have got there first; or a cleaner of old files has left half of one. */
    if (rename(draft, folder) == 0 || has_emulator(workspace, folder))
        return TRUE;
    files_remove(folder);
    return rename(draft, folder) == 0 || files_fail(error, "create", folder);
}

Workspace *workspace_new(const Arch *arch, const char *shim_path, GError **error)
{
    g_autoptr(Workspace) workspace = g_new(Workspace, 1);
    *workspace = (Workspace){.locks = {-1, -1}};
    if (!qemu_account(&workspace->qemu, error))
        return NULL;
    g_autofree char *home = home_find(error);
    if (!home)
        return NULL;

    /* The driver rewrites a status file at each freeze, which takes ten times as long on disk. */
    gboolean in_ram = home_has_room(HOME_RAM_FOLDER, ROOT_FREE_BYTES, FALSE);
    g_autofree char *id = g_strdup_printf("%08x%04x", g_random_int(), g_random_int() & 0xffff);
    workspace->root = g_strdup_printf("%s/" RUN_PREFIX "%s", in_ram ? HOME_RAM_FOLDER : home, id);
    workspace->files = g_strdup_printf("%s/" RUN_PREFIX "%s-files", home, id);
    workspace->janitor =
        janitor_new((const char *[]){workspace->root, workspace->files, NULL}, error);
    if (!workspace->janitor || !make_run_folder(workspace->root, &workspace->locks[0], error) ||
        !make_run_folder(workspace->files, &workspace->locks[1], error) ||
        !install_emulator(workspace, arch, home, shim_path, error))
        return NULL;
    return g_steal_pointer(&workspace);
}

void workspace_free(Workspace *workspace)
{
    g_clear_pointer(&workspace->janitor, janitor_free);
    for (guint i = 0; i < G_N_ELEMENTS(workspace->locks); i++) {
        if (workspace->locks[i] >= 0)
            close(workspace->locks[i]);
    }
    g_free(workspace->root);
    g_free(workspace->files);
    g_free(workspace->emulator);
    g_free(workspace->probed);
    g_free(workspace);
}

gboolean workspace_is_intact(const Workspace *workspace)
{
    return access(workspace->root, F_OK) == 0 && access(workspace->files, F_OK) == 0;
}

char *workspace_add_file(const Workspace *workspace, const char *name, GBytes *content,
                         guint64 size_bytes, GError **error)
{
    g_autofree char *path = g_build_filename(workspace->files, name, NULL);
    gsize size = 0;
    const char *bytes = content ? g_bytes_get_data(content, &size) : "";
    unlink(path);
    if (!g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, error))
        return NULL;
    if (size_bytes > size && truncate(path, size_bytes) != 0) {
        files_fail(error, "create", path);
        return NULL;
    }
    return g_steal_pointer(&path);
}
