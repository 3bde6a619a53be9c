#include "kernels/cache/entry.h"

#include "host/base/files.h"
#include "kernels/cache/folder.h"

#define GROUP "kernel"

static const struct {
    const char *name;
    gsize offset;
} fields[] = {
    {.name = "key", .offset = offsetof(CacheEntry, key)},
    {.name = "stamp", .offset = offsetof(CacheEntry, stamp)},
    {.name = "origin", .offset = offsetof(CacheEntry, origin)},
    {.name = "contents", .offset = offsetof(CacheEntry, contents)},
    {.name = "sha256", .offset = offsetof(CacheEntry, sha256)},
    {.name = "release", .offset = offsetof(CacheEntry, release)},
};

static char *entry_path(const char *key)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return cache_path("entries", name, NULL);
}

static gboolean is_folder_name(const char *name)
{
    return name[strspn(name, G_CSET_DIGITS "abcdef-")] == '\0';
}

static CacheEntry *read_file(const char *path)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(CacheEntry) entry = g_new0(CacheEntry, 1);

    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL))
        return NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_autofree char *escaped = g_key_file_get_value(file, GROUP, fields[i].name, NULL);
        char *value = escaped ? g_uri_unescape_string(escaped, NULL) : NULL;
        if (!value)
            return NULL;
        G_STRUCT_MEMBER(char *, entry, fields[i].offset) = value;
    }

    g_autofree char *expected = entry_path(entry->key);
    if (!g_str_equal(path, expected) || !*entry->sha256 || !is_folder_name(entry->sha256) ||
        !is_folder_name(entry->contents))
        return NULL;
    return g_steal_pointer(&entry);
}

CacheEntry *cache_entry_read(const char *key)
{
    g_autofree char *path = entry_path(key);
    return read_file(path);
}

gboolean cache_entry_write(const CacheEntry *entry, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *path = entry_path(entry->key);
    g_autofree char *folder = g_path_get_dirname(path);

    /* Escaped, because a key file holds only UTF-8 and a path may not be that. */
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_autofree char *escaped =
            g_uri_escape_string(G_STRUCT_MEMBER(char *, entry, fields[i].offset), "/:+", FALSE);
        g_key_file_set_value(file, GROUP, fields[i].name, escaped);
    }
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    return files_make_folder(folder, 0755, error) && files_write(path, text, strlen(text), error);
}

void cache_entry_free(CacheEntry *entry)
{
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++)
        g_free(G_STRUCT_MEMBER(char *, entry, fields[i].offset));
    g_free(entry);
}

static int compare_entries(const void *a, const void *b)
{
    return strverscmp((*(CacheEntry *const *)a)->key, (*(CacheEntry *const *)b)->key);
}

GPtrArray *cache_entry_list(void)
{
    g_autofree char *folder = cache_path("entries", NULL);
    g_auto(GStrv) names = files_list(folder);
    GPtrArray *entries = g_ptr_array_new_with_free_func((GDestroyNotify)cache_entry_free);

    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        CacheEntry *entry = read_file(path);
        if (entry)
            g_ptr_array_add(entries, entry);
    }
    g_ptr_array_sort(entries, compare_entries);
    return entries;
}

gboolean cache_entry_remove(const char *key)
{
    g_autofree char *path = entry_path(key);
    return g_unlink(path) == 0;
}

static gboolean is_named(const char *folder_name)
{
    g_autoptr(GPtrArray) entries = cache_entry_list();

    for (guint i = 0; i < entries->len; i++) {
        const CacheEntry *entry = entries->pdata[i];
        if (g_str_equal(entry->sha256, folder_name) || g_str_equal(entry->contents, folder_name))
            return TRUE;
    }
    return FALSE;
}

void cache_entry_sweep(void)
{
    g_autoptr(GPtrArray) entries = cache_entry_list();

    for (guint i = 0; i < entries->len; i++) {
        const CacheEntry *entry = entries->pdata[i];
        if (g_path_is_absolute(entry->key) && !g_file_test(entry->key, G_FILE_TEST_EXISTS))
            cache_entry_remove(entry->key);
    }
    cache_folder_sweep("images", is_named);
    cache_folder_sweep("contents", is_named);
    cache_folder_sweep("scratch", NULL);
}

guint64 cache_entry_size_bytes(const CacheEntry *entry)
{
    g_autofree char *image = cache_path("images", entry->sha256, NULL);
    g_autofree char *contents = cache_path("contents", entry->contents, NULL);

    return files_usage_bytes(image) + (*entry->contents ? files_usage_bytes(contents) : 0);
}
