#include "kernels/cache/store.h"

#include "host/arch/table.h"
#include "host/base/files.h"
#include "kernels/image/config.h"
#include "kernels/image/image.h"
#include "kernels/image/locate.h"

static CacheFolder *hold_intact(const char *area, const char *name)
{
    g_autofree char *path = cache_path(area, name, NULL);
    g_autoptr(CacheFolder) folder = *name ? cache_folder_hold(path) : NULL;

    return folder && cache_folder_is_intact(folder) ? g_steal_pointer(&folder) : NULL;
}

CacheFolder *store_hold_contents(const CacheEntry *entry)
{
    return hold_intact("contents", entry->contents);
}

static GHashTable *load_config(const char *path)
{
    g_autoptr(GHashTable) config = config_new();
    GHashTableIter options;
    void *value;

    if (!path || !config_load(config, path, NULL) || g_hash_table_size(config) == 0)
        return NULL;
    g_hash_table_iter_init(&options, config);
    while (g_hash_table_iter_next(&options, NULL, &value)) {
        char *unquoted = *(char *)value == '"' ? g_shell_unquote(value, NULL) : NULL;
        if (unquoted)
            g_hash_table_iter_replace(&options, unquoted);
    }
    return g_steal_pointer(&config);
}

Kernel *store_load(const CacheEntry *entry, const char *image_file)
{
    g_autoptr(Kernel) kernel = g_new0(Kernel, 1);
    g_autofree char *inside = NULL;

    kernel->internals = g_new0(KernelInternals, 1);
    kernel->internals->image = hold_intact("images", entry->sha256);
    if (!image_file && (kernel->internals->contents = store_hold_contents(entry)))
        image_file = inside = locate_image(kernel->internals->contents->path, NULL);
    if (!kernel->internals->image || !image_file)
        return NULL;

    const CacheFolder *image = kernel->internals->image;
    g_autofree char *build_id = files_read_text(image->path, "build-id");
    g_autofree char *build_tree = cache_path("builds", entry->key, "objects", NULL);

    kernel->spec = g_strdup(entry->key);
    kernel->origin = g_strdup(entry->origin);
    kernel->sha256 = g_strdup(entry->sha256);
    kernel->release = files_read_text(image->path, "release");
    kernel->image_path = g_build_filename(image->path, "image", NULL);
    kernel->btf_path = g_build_filename(image->path, "btf", NULL);
    kernel->state_dir = g_build_filename(image->path, FOLDER_STATE, NULL);
    (void)g_mkdir(kernel->state_dir, 0755);
    if (files_has(image->path, "config"))
        kernel->config_path = g_build_filename(image->path, "config", NULL);
    g_autoptr(GBytes) bootable = files_map(kernel->image_path, NULL);
    kernel->arch = bootable ? arch_of_image(bootable) : NULL;
    if (kernel->release && kernel->arch)
        locate_companions(kernel, image_file, build_id, build_tree);
    kernel->internals->config = load_config(kernel->config_path);
    return kernel->release && kernel->arch ? g_steal_pointer(&kernel) : NULL;
}

void kernel_free(Kernel *kernel)
{
    if (!kernel)
        return;
    if (kernel->internals) {
        g_clear_pointer(&kernel->internals->image, cache_folder_release);
        g_clear_pointer(&kernel->internals->contents, cache_folder_release);
        g_clear_pointer(&kernel->internals->config, g_hash_table_unref);
        g_clear_pointer(&kernel->internals->types, types_free);
    }
    g_bytes_unref(kernel->unpacked);
    void *parts[] = {kernel->spec,        kernel->release,  kernel->sha256,    kernel->image_path,
                     kernel->btf_path,    kernel->elf_path, kernel->state_dir, kernel->config_path,
                     kernel->modules_dir, kernel->origin,   kernel->internals, kernel};
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        g_free(parts[i]);
}

static gboolean save_bytes(const CacheFolder *folder, const char *name, GBytes *bytes,
                           GError **error)
{
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    return !bytes ||
           files_write(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

static gboolean save_text(const CacheFolder *folder, const char *name, const char *text,
                          GError **error)
{
    g_autoptr(GBytes) bytes = text ? g_bytes_new_static(text, strlen(text)) : NULL;
    return save_bytes(folder, name, bytes, error);
}

static CacheFolder *save_image(const KernelImage *image, const char *sha256, GError **error)
{
    g_autofree char *path = cache_path("images", sha256, NULL);
    g_autoptr(CacheFolder) folder = cache_folder_make(path, error);

    if (!folder || !save_bytes(folder, "image", image->bootable, error) ||
        !save_bytes(folder, "btf", image->btf, error) ||
        !save_bytes(folder, "config", image->config, error) ||
        !save_text(folder, "release", image->release, error) ||
        !save_text(folder, "build-id", image->build_id, error) || !cache_folder_seal(folder, error))
        return NULL;
    return g_steal_pointer(&folder);
}

/* Holds the folder of the image in @file, filling it unless another spec has done so. */
static CacheFolder *add_image(const char *file, const char *label, const Listener *listener,
                              GBytes **unpacked, GError **error)
{
    g_autofree char *before = files_stamp(file);
    g_autoptr(GBytes) bytes = files_map_input(file, error);
    g_autofree char *sha256 = bytes ? files_sha256(file, error) : NULL;
    g_autoptr(CacheLock) lock = sha256 ? cache_lock(sha256, NULL, error) : NULL;
    if (!lock)
        return NULL;

    CacheFolder *folder = hold_intact("images", sha256);
    if (folder)
        return folder;

    listener_tell(listener, "reading the types of %s", label);
    g_autoptr(KernelImage) image = kernel_image_parse(bytes, error);
    g_autofree char *after = files_stamp(file);
    if (!image)
        g_prefix_error(error, "%s: ", label);
    else if (!g_str_equal(before, after))
        (void)host_fail(error, HOST_ERROR_FAILED, "%s changed while it was being read", label);
    else
        folder = save_image(image, sha256, error);
    if (folder)
        *unpacked = g_steal_pointer(&image->unpacked);
    return folder;
}

Kernel *store_add(const CacheEntry *wanted, const char *image_file, CacheFolder *contents,
                  const Listener *listener, GError **error)
{
    g_autofree char *file = contents ? locate_image(contents->path, error) : g_strdup(image_file);
    if (!file) {
        g_prefix_error(error, "%s: ", wanted->origin);
        return NULL;
    }

    g_autoptr(GBytes) unpacked = NULL;
    g_autoptr(CacheFolder) image = add_image(file, wanted->key, listener, &unpacked, error);
    if (!image || (contents && contents->discard && !cache_folder_seal(contents, error)))
        return NULL;

    g_autofree char *release = files_read_text(image->path, "release");
    CacheEntry entry = *wanted;
    char none[] = "";
    entry.sha256 = strrchr(image->path, '/') + 1;
    entry.contents = contents ? strrchr(contents->path, '/') + 1 : none;
    entry.release = release ? release : none;
    if (!cache_entry_write(&entry, error))
        return NULL;
    if (contents)
        contents->discard = FALSE;

    Kernel *kernel = store_load(&entry, image_file);
    if (kernel)
        kernel->unpacked = g_steal_pointer(&unpacked);
    else
        (void)host_fail(error, HOST_ERROR_FAILED, "%s vanished from the cache as it was added",
                        wanted->key);
    return kernel;
}

const char *kernel_config_value(const Kernel *kernel, const char *option)
{
    g_autofree char *name =
        g_strconcat(g_str_has_prefix(option, "CONFIG_") ? "" : "CONFIG_", option, NULL);

    if (!kernel->internals || !kernel->internals->config)
        return NULL;
    return config_get(kernel->internals->config, name);
}
