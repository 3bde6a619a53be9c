#include "host/vm/workspace.h"

#include "host/tree.h"
#include "host/vm/qemu/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUN_PREFIX "coldread-vm-"
#define ROOT_FREE_BYTES (8 << 20)
#define FILES_FREE_BYTES (64 << 20)
#define SWEEP_AGE_S 60

/* Under root, QEMU's account may pass through a folder, and nobody else. */
static gboolean admit_qemu(const Workspace *workspace, const char *folder)
{
    return geteuid() != 0 ||
           (chown(folder, 0, workspace->qemu_gid) == 0 && chmod(folder, 0710) == 0);
}

static gboolean has_room(const char *folder, guint64 free_bytes, gboolean to_run_programs)
{
    struct statvfs status;
    return access(folder, W_OK | X_OK) == 0 && statvfs(folder, &status) == 0 &&
           (status.f_blocks == 0 || (guint64)status.f_bavail * status.f_frsize >= free_bytes) &&
           !(to_run_programs && (status.f_flag & ST_NOEXEC));
}

/* The name can be guessed, so the folder must be shown to be ours alone. */
static char *claim_home(const Workspace *workspace, const char *parent)
{
    g_autofree char *home = g_strdup_printf("%s/coldread-%u", parent, (guint)geteuid());
    mkdir(home, 0700);
    struct stat status;
    gboolean ours = lstat(home, &status) == 0 && S_ISDIR(status.st_mode) &&
                    status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IRWXO));
    return ours && admit_qemu(workspace, home) ? g_steal_pointer(&home) : NULL;
}

static char *find_home(const Workspace *workspace, GError **error)
{
    const char *parents[] = {"/var/tmp", "/tmp", g_get_tmp_dir(), "/dev/shm"};
    for (guint i = 0; i < G_N_ELEMENTS(parents); i++) {
        char *home =
            has_room(parents[i], FILES_FREE_BYTES, TRUE) ? claim_home(workspace, parents[i]) : NULL;
        if (home)
            return home;
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_FAILED,
                "none of /var/tmp, /tmp, $TMPDIR and /dev/shm is writable, has 64 MiB free and "
                "allows programs to run; is the disk full?");
    return NULL;
}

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
            tree_remove(path);
        close(fd);
    }
}

static gboolean make_run_folder(const Workspace *workspace, const char *path, int *lock,
                                GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    sweep(parent);
    if (mkdir(path, 0700) != 0 || !admit_qemu(workspace, path))
        return host_fail_errno(error, "create", path);
    *lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return flock(*lock, LOCK_SH) == 0 || host_fail_errno(error, "create", path);
}

/* A child that waits for this process to end, however it does, and then tidies up. */
static gboolean start_janitor(Workspace *workspace, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return host_fail_errno(error, "create", "a pipe");
    workspace->janitor = fork();
    if (workspace->janitor == 0) {
        setsid();
        prctl(PR_SET_NAME, "vm-janitor");
        dup2(ends[0], STDIN_FILENO);
        closefrom(STDOUT_FILENO);
        char byte;
        while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
            ;
        tree_remove(workspace->root);
        tree_remove(workspace->files);
        _exit(0);
    }
    close(ends[0]);
    workspace->janitor_pipe = ends[1];
    return workspace->janitor > 0 || host_fail_errno(error, "create", "a process");
}

static gboolean fill_emulator_folder(const Workspace *workspace, const char *folder, GBytes *shim,
                                     const char *qemu, GError **error)
{
    g_autofree char *program = g_build_filename(folder, "coldread-qemu", NULL);
    g_autofree char *link = g_build_filename(folder, "qemu", NULL);
    g_autofree char *probed = g_build_filename(folder, "probed", NULL);
    if (mkdir(folder, 0700) != 0 || !admit_qemu(workspace, folder) || mkdir(probed, 0700) != 0 ||
        symlink(qemu, link) != 0)
        return host_fail_errno(error, "create", folder);
    return g_file_set_contents(program, g_bytes_get_data(shim, NULL), g_bytes_get_size(shim),
                               error) &&
           (chmod(program, 0755) == 0 || host_fail_errno(error, "create", program));
}

static gboolean has_emulator(const Workspace *workspace, const char *folder)
{
    g_autofree char *link = g_build_filename(folder, "qemu", NULL);
    return access(workspace->emulator, X_OK) == 0 && access(link, X_OK) == 0;
}

/* libvirt probes an emulator for a second or more, and trusts what it found for as long as the
 * emulator keeps its path and its time. So the shim gets a lasting place for each QEMU. */
static gboolean install_emulator(Workspace *workspace, const char *home, const char *shim_path,
                                 GError **error)
{
    g_autofree char *qemu = machine_find_qemu(error);
    g_autoptr(GMappedFile) file = qemu ? g_mapped_file_new(shim_path, FALSE, error) : NULL;
    if (!file)
        return FALSE;
    g_autoptr(GBytes) shim = g_mapped_file_get_bytes(file);
    g_autofree char *stamp = machine_program_stamp(qemu);
    g_autofree char *key =
        g_compute_hmac_for_data(G_CHECKSUM_SHA256, (guchar *)stamp, strlen(stamp),
                                g_bytes_get_data(shim, NULL), g_bytes_get_size(shim));
    g_autofree char *folder = g_strdup_printf("%s/qemu-%.16s", home, key);
    workspace->emulator = g_build_filename(folder, "coldread-qemu", NULL);
    workspace->probed = g_build_filename(folder, "probed", NULL);
    if (has_emulator(workspace, folder))
        return mkdir(workspace->probed, 0700) == 0 || errno == EEXIST ||
               host_fail_errno(error, "create", folder);

    g_autofree char *draft = g_build_filename(workspace->files, "emulator", NULL);
    if (!fill_emulator_folder(workspace, draft, shim, qemu, error))
        return FALSE;
    /* Another run may have got there first; or a cleaner of old files has left half of one. */
    if (rename(draft, folder) == 0 || has_emulator(workspace, folder))
        return TRUE;
    tree_remove(folder);
    return rename(draft, folder) == 0 || host_fail_errno(error, "create", folder);
}

Workspace *workspace_new(const char *shim_path, GError **error)
{
    g_autoptr(Workspace) workspace = g_new(Workspace, 1);
    *workspace = (Workspace){.locks = {-1, -1}, .janitor_pipe = -1};
    if (!machine_qemu_account(&workspace->qemu_uid, &workspace->qemu_gid, error))
        return NULL;
    g_autofree char *home = find_home(workspace, error);
    if (!home)
        return NULL;

    /* The driver rewrites a status file at each freeze, which takes ten times as long on disk. */
    gboolean in_ram = has_room("/dev/shm", ROOT_FREE_BYTES, FALSE);
    g_autofree char *id = g_strdup_printf("%08x%04x", g_random_int(), g_random_int() & 0xffff);
    workspace->root = g_strdup_printf("%s/" RUN_PREFIX "%s", in_ram ? "/dev/shm" : home, id);
    workspace->files = g_strdup_printf("%s/" RUN_PREFIX "%s-files", home, id);
    if (!start_janitor(workspace, error) ||
        !make_run_folder(workspace, workspace->root, &workspace->locks[0], error) ||
        !make_run_folder(workspace, workspace->files, &workspace->locks[1], error) ||
        !install_emulator(workspace, home, shim_path, error))
        return NULL;
    return g_steal_pointer(&workspace);
}

void workspace_free(Workspace *workspace)
{
    if (workspace->janitor > 0) {
        tree_remove(workspace->root);
        tree_remove(workspace->files);
        kill(workspace->janitor, SIGKILL);
        waitpid(workspace->janitor, NULL, 0);
    }
    int fds[] = {workspace->locks[0], workspace->locks[1], workspace->janitor_pipe};
    for (guint i = 0; i < G_N_ELEMENTS(fds); i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    g_free(workspace->root);
    g_free(workspace->files);
    g_free(workspace->emulator);
    g_free(workspace->probed);
    g_free(workspace);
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
        host_fail_errno(error, "create", path);
        return NULL;
    }
    return g_steal_pointer(&path);
}
