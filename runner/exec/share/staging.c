#include "runner/exec/share/staging.h"

#include "host/tree.h"
#include "runner/run/output/folder.h"
#include "runner/util/error.h"
#include "runner/util/files.h"

#include <gio/gio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* @real has no links. It goes by inodes, since a folder can have many names. */
static gboolean lies_in(const char *real, const char *folder)
{
    struct stat wanted, status;
    if (stat(folder, &wanted) < 0)
        return FALSE;
    if (stat(real, &status) == 0 && status.st_dev == wanted.st_dev &&
        status.st_ino == wanted.st_ino)
        return TRUE;
    g_autofree char *parent = g_path_get_dirname(real);
    return !g_str_equal(parent, real) && lies_in(parent, folder);
}

Staging *staging_new(const Share *share, const char *wanted, const Scenario *scenario,
                     GError **error)
{
    if (!files_make_folder(wanted, error))
        return NULL;
    g_autoptr(Staging) staging = g_new0(Staging, 1);
    staging->destination = realpath(wanted, NULL);
    if (!staging->destination) {
        files_fail(error, "find", wanted);
        return NULL;
    }
    if (!share->device.writable || !lies_in(staging->destination, share->host_path)) {
        staging->folder = g_strdup(staging->destination);
        return g_steal_pointer(&staging);
    }
    /* The run will prepare only the folder that it writes to. */
    g_autoptr(FILE) samples = folder_prepare(wanted, scenario, error);
    staging->folder = samples ? g_dir_make_tmp("coldread-results-XXXXXX", error) : NULL;
    return staging->folder ? g_steal_pointer(&staging) : NULL;
}

void staging_free(Staging *staging)
{
    g_free(staging->destination);
    g_free(staging->folder);
    g_free(staging);
}

/* Under another name first, so that the file appears whole. */
static gboolean move_file(const char *from, const char *to, GError **error)
{
    g_autofree char *draft = g_strdup_printf("%s.%08x", to, g_random_int());
    g_autoptr(GFile) source = g_file_new_for_path(from);
    g_autoptr(GFile) target = g_file_new_for_path(draft);
    return g_file_move(source, target, G_FILE_COPY_NOFOLLOW_SYMLINKS, NULL, NULL, NULL, error) &&
           (rename(draft, to) == 0 || files_fail(error, "write", to));
}

/* Whatever the guest has left under the same names is removed, never followed. */
static gboolean move_contents(const char *from, const char *to, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(from, 0, error);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *source = g_build_filename(from, name, NULL);
        g_autofree char *target = g_build_filename(to, name, NULL);
        tree_remove(target);
        gboolean moved = g_file_test(source, G_FILE_TEST_IS_DIR)
                             ? (mkdir(target, 0777) == 0 || files_fail(error, "create", target)) &&
                                   move_contents(source, target, error)
                             : move_file(source, target, error);
        if (!moved)
            return FALSE;
    }
    return listing && (rmdir(from) == 0 || files_fail(error, "remove", from));
}

gboolean staging_deliver(const Staging *staging, GError **error)
{
    if (g_str_equal(staging->folder, staging->destination))
        return TRUE;
    g_autofree char *real = realpath(staging->destination, NULL);
    gboolean delivered =
        g_strcmp0(real, staging->destination) == 0
            ? move_contents(staging->folder, real, error)
            : runner_fail(error, RUNNER_ERROR_BROKEN,
                          "the guest removed %s, or put a link in its way", staging->destination);
    if (!delivered)
        g_prefix_error(error, "the results are left in %s: ", staging->folder);
    return delivered;
}
