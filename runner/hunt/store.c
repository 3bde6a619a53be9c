#include "runner/hunt/store.h"

#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/base/inventory/inventory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define SCRATCH ".coldread-trials"
#define SMALL_FILE_BYTES (1 << 20)

struct Store {
    char *dir, *scratch;
    int lock_fd;
    guint64 limit_bytes;
    GHashTable *kept; /* the paths of the folders */
    guint left_out;
};

Store *store_open(const char *dir, guint64 limit_bytes, GError **error)
{
    if (!files_make_folder(dir, 0777, error))
        return NULL;
    int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        files_fail(error, "open", dir);
        return NULL;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "another coldread is hunting in %s; wait for it, or use -o", dir);
        close(fd);
        return NULL;
    }
    g_autoptr(Store) store = g_new(Store, 1);
    *store = (Store){.dir = g_strdup(dir),
                     .scratch = g_build_filename(dir, SCRATCH, NULL),
                     .lock_fd = fd,
                     .limit_bytes = limit_bytes,
                     .kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    files_remove(store->scratch);
    return files_make_folder(store->scratch, 0777, error) ? g_steal_pointer(&store) : NULL;
}

void store_close(Store *store)
{
    files_remove(store->scratch);
    close(store->lock_fd);
    g_hash_table_unref(store->kept);
    g_free(store->dir);
    g_free(store->scratch);
    g_free(store);
}

const char *store_scratch(const Store *store)
{
    return store->scratch;
}

guint store_files_left_out(const Store *store)
{
    return store->left_out;
}

static guint64 kept_bytes(const Store *store)
{
    guint64 bytes = 0;
    g_autoptr(GList) folders = g_hash_table_get_keys(store->kept);
    for (const GList *link = folders; link; link = link->next)
        bytes += files_usage_bytes(link->data);
    return bytes;
}

/* Does nothing for a folder, or for a file that the limit leaves no room for. */
static gboolean move_file(Store *store, const char *from, const char *name, Inventory *to,
                          GError **error)
{
    g_autofree char *path = g_build_filename(from, name, NULL);
    GStatBuf status;
    if (g_lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return TRUE;
    if (status.st_size > SMALL_FILE_BYTES &&
        kept_bytes(store) + status.st_size > store->limit_bytes) {
        store->left_out++;
        return TRUE;
    }
    g_autofree char *draft = inventory_draft(to, name);
    return (g_rename(path, draft) == 0 || files_fail(error, "move", path)) &&
           inventory_publish(to, name, error);
}

/* The result goes first and comes last, so that it never stands beside another run's files. */
gboolean store_keep_run(Store *store, const char *name, const char *from, const char *const *spared,
                        GError **error)
{
    char *folder = g_build_filename(store->dir, name, NULL);
    g_hash_table_add(store->kept, folder);
    g_autoptr(Inventory) to = inventory_open(folder, INVENTORY_RUN, error);
    g_autoptr(Inventory) source = to ? inventory_open(from, INVENTORY_RUN, error) : NULL;
    if (!source || !inventory_delete(to, RESULT_FILE, error))
        return FALSE;
    g_auto(GStrv) old = inventory_names(to), files = inventory_names(source);
    for (guint i = g_strv_length(old); i-- > 0;)
        if (!(spared && g_strv_contains(spared, old[i])) && !inventory_delete(to, old[i], error))
            return FALSE;
    for (char **file = files; *file; file++)
        if (!g_str_equal(*file, RESULT_FILE) && !move_file(store, from, *file, to, error))
            return FALSE;
    return move_file(store, from, RESULT_FILE, to, error) && inventory_clear(source, error);
}

gboolean store_write(Store *store, const char *name, const char *file, const char *text,
                     GError **error)
{
    g_autofree char *folder = g_build_filename(store->dir, name, NULL);
    g_autoptr(Inventory) inventory = inventory_open(folder, INVENTORY_RUN, error);
    return inventory && inventory_write(inventory, file, text, -1, error);
}

gboolean store_rename(Store *store, const char *name, const char *new_name, GError **error)
{
    g_autofree char *from = g_build_filename(store->dir, name, NULL);
    g_hash_table_remove(store->kept, from);
    if (!store_keep_run(store, new_name, from, NULL, error))
        return FALSE;
    g_rmdir(from);
    return TRUE;
}
