#include "host/vm/workspace/home.h"

#include "host/base/files.h"
#include "host/vm/qemu/qemu.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define HOME_FREE_BYTES (64 << 20)

gboolean home_admit_qemu(const char *folder)
{
    QemuAccount qemu;
    return geteuid() != 0 || (qemu_account(&qemu, NULL) && chown(folder, 0, qemu.own_gid) == 0 &&
                              chmod(folder, 0710) == 0);
}

gboolean home_has_room(const char *folder, guint64 free_bytes, gboolean to_run_programs)
{
    struct statvfs status;
    return access(folder, W_OK | X_OK) == 0 && statvfs(folder, &status) == 0 &&
           (status.f_blocks == 0 || (guint64)status.f_bavail * status.f_frsize >= free_bytes) &&
           !(to_run_programs && (status.f_flag & ST_NOEXEC));
}

char **home_candidates(void)
{
    const char *parents[] = {"/var/tmp", "/tmp", g_get_tmp_dir(), HOME_RAM_FOLDER};
    g_autofree char *name = g_strdup_printf("coldread-%u", (guint)geteuid());
    char **paths = g_new0(char *, G_N_ELEMENTS(parents) + 1);
    for (guint i = 0; i < G_N_ELEMENTS(parents); i++) {
        g_autofree char *parent = g_canonicalize_filename(parents[i], NULL);
        paths[i] = g_build_filename(parent, name, NULL);
    }
    return paths;
}

/* The name can be guessed, so the folder must be shown to be ours alone. */
static gboolean claim(const char *home)
{
    mkdir(home, 0700);
    struct stat status;
    return lstat(home, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IRWXO)) && home_admit_qemu(home);
}

char *home_find(GError **error)
{
    if (!qemu_account(&(QemuAccount){0}, error))
        return NULL;
    g_auto(GStrv) candidates = home_candidates();
    for (char **home = candidates; *home; home++) {
        g_autofree char *parent = g_path_get_dirname(*home);
        if (home_has_room(parent, HOME_FREE_BYTES, TRUE) && claim(*home))
            return g_strdup(*home);
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_FAILED,
                "none of /var/tmp, /tmp, $TMPDIR and /dev/shm is writable, has 64 MiB free and "
                "allows programs to run; is the disk full?");
    return NULL;
}

char *home_make_folder(const char *template, GError **error)
{
    g_autofree char *home = home_find(error);
    g_autofree char *folder = home ? g_build_filename(home, template, NULL) : NULL;
    if (!folder || (!g_mkdtemp(folder) && !files_fail(error, "create", folder)))
        return NULL;
    return g_steal_pointer(&folder);
}
