#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/base/inventory/private.h"

#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *record;
    char **(*recognise)(const char *folder);
} kinds[] = {
    [INVENTORY_RUN] = {.record = ".coldread-run", .recognise = recognise_run},
    [INVENTORY_REPORTS] = {.record = ".coldread-reports", .recognise = recognise_reports},
};

static char *path_of(const Inventory *inventory, const char *name)
{
    return g_build_filename(inventory->folder, name, NULL);
}

static gboolean measure(const char *path, guint64 size_bytes, Contents *contents)
{
    g_autoptr(Digest) digest = digest_new();
    gboolean whole = digest_add_file(digest, path, size_bytes);
    *contents = (Contents){.size_bytes = size_bytes, .digest = digest_text(digest)};
    return whole;
}

static gboolean holds(const char *path, guint64 size_bytes, const Contents *wanted)
{
    Contents found;
    return size_bytes >= wanted->size_bytes &&
           size_bytes - wanted->size_bytes <= wanted->pending_bytes &&
           measure(path, wanted->size_bytes, &found) &&
           g_str_equal(found.digest.digits, wanted->digest.digits);
}

/* The first thing on the way to @name that is there and is no folder, or NULL. */
static char *find_obstacle(const Inventory *inventory, const char *name)
{
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *above = g_strndup(name, slash - name);
        g_autofree char *path = path_of(inventory, above);
        struct stat status;
        if (lstat(path, &status) == 0 && !S_ISDIR(status.st_mode))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static gboolean look_up(const Inventory *inventory, const char *name, struct stat *status)
{
    g_autofree char *obstacle = find_obstacle(inventory, name);
    g_autofree char *path = path_of(inventory, name);
    return !obstacle && lstat(path, status) == 0;
}

/* A listed file that is empty has nothing to lose, and a crash of the host leaves such files. */
static gboolean is_own_file(const Inventory *inventory, const char *name)
{
    const InventoryEntry *entry = g_hash_table_lookup(inventory->entries, name);
    g_autofree char *path = path_of(inventory, name);
    struct stat status;
    return entry && !entry->is_folder && look_up(inventory, name, &status) &&
           S_ISREG(status.st_mode) &&
           (status.st_size == 0 || holds(path, status.st_size, &entry->contents));
}

/* Lists @name as it is now, in memory only. */
static void adopt(Inventory *inventory, const char *name)
{
    g_autofree char *path = path_of(inventory, name);
    struct stat status;
    Contents contents = {0};
    if (look_up(inventory, name, &status) &&
        (S_ISDIR(status.st_mode) ||
         (S_ISREG(status.st_mode) && measure(path, status.st_size, &contents))))
        record_set(inventory, name, S_ISDIR(status.st_mode), contents);
}

/* Tidies up after the processes that died with the inventory open. */
static void recover(Inventory *inventory, const GPtrArray *abandoned, const char *this_boot)
{
    gboolean host_crashed = FALSE;
    for (guint i = 0; i < abandoned->len; i++) {
        g_autofree char *path = path_of(inventory, abandoned->pdata[i]);
        host_crashed |= !g_str_has_prefix(abandoned->pdata[i], this_boot) &&
                        g_file_test(path, G_FILE_TEST_IS_DIR);
        files_remove(path);
    }
    g_auto(GStrv) names = inventory_names(inventory);
    for (char **name = names; *name; name++) {
        InventoryEntry *entry = g_hash_table_lookup(inventory->entries, *name);
        if (*entry->replaced.digest.digits && !is_own_file(inventory, *name))
            entry->contents = entry->replaced;
        /* The disk may have got more of the file than of the record, or less. */
        if (host_crashed)
            adopt(inventory, *name);
    }
}

static gboolean is_empty(const Inventory *inventory)
{
    return g_hash_table_size(inventory->entries) == 0 && g_hash_table_size(inventory->notes) == 0;
}

static void inventory_free(Inventory *inventory)
{
    if (inventory->fd >= 0)
        close(inventory->fd);
    g_hash_table_unref(inventory->entries);
    g_hash_table_unref(inventory->notes);
    g_free(inventory->drafts);
    g_free(inventory->path);
    g_free(inventory->folder);
    g_free(inventory);
}

static gboolean load(Inventory *inventory, InventoryKind kind, GError **error)
{
    g_autoptr(GPtrArray) abandoned = g_ptr_array_new_with_free_func(g_free);
    if (!files_make_folder(inventory->folder, 0777, error) ||
        !record_open(inventory, kind == INVENTORY_REPORTS, abandoned, error))
        return FALSE;
    /* Its name tells in which boot of the host a folder of drafts was made. */
    g_autofree char *boot = NULL;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    g_autofree char *this_boot = g_strdup_printf(DRAFTS_PREFIX "%.8s-", boot ? boot : "");
    recover(inventory, abandoned, this_boot);
    g_auto(GStrv) known = is_empty(inventory) ? kinds[kind].recognise(inventory->folder) : NULL;
    for (char **name = known; name && *name; name++)
        adopt(inventory, *name);

    inventory->drafts = g_strdup_printf("%s%08x", this_boot, g_random_int());
    g_autofree char *drafts = path_of(inventory, inventory->drafts);
    return (record_add_drafts(inventory) && mkdir(drafts, 0777) == 0 &&
            (!inventory->changed || record_rewrite(inventory))) ||
           files_fail(error, "write in", inventory->folder);
}

Inventory *inventory_open(const char *folder, InventoryKind kind, GError **error)
{
    Inventory *inventory = g_new(Inventory, 1);
    *inventory = (Inventory){
        .folder = g_strdup(folder),
        .path = g_build_filename(folder, kinds[kind].record, NULL),
        .fd = -1,
        .entries =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)record_entry_free),
        .notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    if (load(inventory, kind, error))
        return inventory;
    inventory_free(inventory);
    return NULL;
}

/* The record is true as it stands, so failing to shorten it does no harm. */
void inventory_close(Inventory *inventory)
{
    g_autofree char *drafts = path_of(inventory, inventory->drafts);
    gboolean is_tidy = !inventory->changed || is_empty(inventory) || record_rewrite(inventory);
    files_remove(drafts);
    if (is_empty(inventory))
        unlink(inventory->path);
    else if (is_tidy)
        (void)!ftruncate(inventory->fd, inventory->drafts_offset);
    inventory_free(inventory);
}

const char *inventory_folder(const Inventory *inventory)
{
    return inventory->folder;
}

char **inventory_names(const Inventory *inventory)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GList) entries = record_entries(inventory);
    for (GList *entry = entries; entry; entry = entry->next)
        g_strv_builder_add(names, ((InventoryEntry *)entry->data)->name);
    return g_strv_builder_end(names);
}

gboolean inventory_check(const Inventory *inventory, const char *name, GError **error)
{
    g_autofree char *obstacle = find_obstacle(inventory, name);
    g_autofree char *path = path_of(inventory, name);
    struct stat status;
    if (!obstacle && (lstat(path, &status) != 0 || is_own_file(inventory, name)))
        return TRUE;
    gboolean edited = !obstacle && g_hash_table_contains(inventory->entries, name);
    return runner_fail(
        error, RUNNER_ERROR_USAGE,
        "%s is in the way, and %s; move it, or choose another folder for the results",
        obstacle ? obstacle : path,
        edited ? "has changed since coldread wrote it" : "coldread did not write it");
}

gboolean inventory_check_in(const char *folder, InventoryKind kind, const char *name,
                            GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    if (lstat(path, &status) != 0)
        return TRUE;
    g_autoptr(Inventory) inventory = inventory_open(folder, kind, error);
    return inventory && inventory_check(inventory, name, error);
}

gboolean inventory_delete(Inventory *inventory, const char *name, GError **error)
{
    const InventoryEntry *entry = g_hash_table_lookup(inventory->entries, name);
    g_autofree char *path = path_of(inventory, name);
    struct stat status;
    if (!entry)
        return TRUE;
    if (entry->is_folder && look_up(inventory, name, &status) && S_ISDIR(status.st_mode) &&
        rmdir(path) != 0)
        return TRUE;
    if (is_own_file(inventory, name) && unlink(path) != 0)
        return files_fail(error, "remove", path);
    g_hash_table_remove(inventory->entries, name);
    inventory->changed = TRUE;
    return TRUE;
}

gboolean inventory_clear(Inventory *inventory, GError **error)
{
    g_auto(GStrv) names = inventory_names(inventory);
    g_hash_table_remove_all(inventory->notes);
    for (guint i = g_strv_length(names); i-- > 0;)
        if (!inventory_delete(inventory, names[i], error))
            return FALSE;
    return record_rewrite(inventory) || files_fail(error, "write", inventory->path);
}

static gboolean make_folder(Inventory *inventory, const char *name, GError **error)
{
    g_autofree char *path = path_of(inventory, name);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return TRUE;
    return inventory_check(inventory, name, error) &&
           ((record_add(inventory, record_set(inventory, name, TRUE, (Contents){0})) &&
             mkdir(path, 0777) == 0) ||
            files_fail(error, "create", path));
}

gboolean inventory_make_way(Inventory *inventory, const char *name, GError **error)
{
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *above = g_strndup(name, slash - name);
        if (!make_folder(inventory, above, error))
            return FALSE;
    }
    return inventory_check(inventory, name, error);
}

char *inventory_draft(const Inventory *inventory, const char *name)
{
    g_autofree char *last = g_path_get_basename(name);
    return g_build_filename(inventory->folder, inventory->drafts, last, NULL);
}

static gboolean publish(Inventory *inventory, const char *draft, const char *name, GError **error)
{
    g_autofree char *path = path_of(inventory, name);
    struct stat status;
    if (lstat(draft, &status) != 0)
        return files_fail(error, "write", path);
    if (!S_ISDIR(status.st_mode)) {
        Contents contents;
        return inventory_make_way(inventory, name, error) &&
               ((measure(draft, status.st_size, &contents) &&
                 record_add(inventory, record_set(inventory, name, FALSE, contents)) &&
                 rename(draft, path) == 0) ||
                files_fail(error, "write", path));
    }
    g_autoptr(GDir) listing = g_dir_open(draft, 0, error);
    if (!listing || !make_folder(inventory, name, error))
        return FALSE;
    for (const char *child; (child = g_dir_read_name(listing));) {
        g_autofree char *child_draft = g_build_filename(draft, child, NULL);
        g_autofree char *child_name = g_build_filename(name, child, NULL);
        if (!publish(inventory, child_draft, child_name, error))
            return FALSE;
    }
    return TRUE;
}

gboolean inventory_publish(Inventory *inventory, const char *name, GError **error)
{
    g_autofree char *draft = inventory_draft(inventory, name);
    return publish(inventory, draft, name, error);
}

gboolean inventory_write(Inventory *inventory, const char *name, const char *bytes, gssize size,
                         GError **error)
{
    g_autofree char *draft = inventory_draft(inventory, name);
    g_autofree char *path = path_of(inventory, name);
    g_autoptr(FILE) file = fopen(draft, "we");
    size_t length = size < 0 ? strlen(bytes) : (size_t)size;
    if (!file || fwrite(bytes, 1, length, file) != length || fflush(file) != 0)
        return files_fail(error, "write", path);
    return publish(inventory, draft, name, error);
}

const char *inventory_note(const Inventory *inventory, const char *key)
{
    return g_hash_table_lookup(inventory->notes, key);
}

gboolean inventory_set_note(Inventory *inventory, const char *key, const char *value,
                            GError **error)
{
    g_hash_table_replace(inventory->notes, g_strdup(key), g_strdup(value));
    inventory->changed = TRUE;
    return record_add_note(inventory, key, value) || files_fail(error, "write", inventory->path);
}
