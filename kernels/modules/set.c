/* Finds modules by their files' names and orders them by their own .modinfo, because a package
 * comes without the tables that depmod makes. */
#include "kernels/modules/private.h"

#include "host/base/files.h"
#include "kernels/cache/store.h"
#include "kernels/image/elf.h"
#include "kernels/tools/unpack.h"

#define MAX_MODULE_BYTES ((gsize)1 << 30)

typedef struct {
    const ModuleSet *set;
    GHashTable *visited; /* names */
    GPtrArray *order;    /* of KernelModule */
} ModuleResolver;

char *module_name(const char *path)
{
    char *name = g_path_get_basename(path);

    name[strcspn(name, ".")] = '\0';
    return g_strdelimit(name, "-", '_');
}

static GStrv read_lines(const char *folder, const char *name)
{
    g_autofree char *text = files_read_text(folder, name);
    return g_strsplit(text ? g_strstrip(text) : "", "\n", -1);
}

/* A build tree is too large to walk, and may have modules left from another config. */
static void index_build_tree(ModuleSet *set, const char *tree)
{
    g_auto(GStrv) lines = read_lines(tree, "modules.order");

    for (char **line = lines; *line; line++) {
        char *extension = strrchr(*line, '.');
        if (extension)
            *extension = '\0';
        g_hash_table_replace(set->paths, module_name(*line),
                             g_strdup_printf("%s/%s.ko", tree, *line));
    }
}

/* In sorted order, updates/ comes after kernel/, and so overrides it. */
static void index_installed(ModuleSet *set, const char *folder)
{
    g_autoptr(GPtrArray) paths = files_walk(folder);

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i], *extension = strchr(strrchr(path, '/'), '.');
        if (extension && (g_str_equal(extension, ".ko") || g_str_has_prefix(extension, ".ko.")))
            g_hash_table_replace(set->paths, module_name(path), g_strdup(path));
    }
}

ModuleSet *module_set_new(const Kernel *kernel)
{
    ModuleSet *set = g_new(ModuleSet, 1);
    *set = (ModuleSet){
        .kernel = kernel,
        .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .own_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .built_in = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    if (!kernel->modules_dir)
        return set;

    g_auto(GStrv) lines = read_lines(kernel->modules_dir, "modules.builtin");
    for (char **line = lines; *line; line++)
        g_hash_table_add(set->built_in, module_name(*line));
    if (files_has(kernel->modules_dir, ".config"))
        index_build_tree(set, kernel->modules_dir);
    else
        index_installed(set, kernel->modules_dir);
    return set;
}

void module_set_free(ModuleSet *set)
{
    g_hash_table_unref(set->paths);
    g_hash_table_unref(set->own_paths);
    g_hash_table_unref(set->built_in);
    g_strfreev(set->aliases);
    g_free(set);
}

GStrv module_set_list_files(const ModuleSet *set)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(set->paths), (GCompareFunc)strcmp);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    for (GList *name = names; name; name = name->next)
        g_strv_builder_add(paths, g_hash_table_lookup(set->paths, name->data));
    return g_strv_builder_end(paths);
}

GBytes *module_read(const char *path, GStrv *fields, GError **error)
{
    g_autoptr(GBytes) file = files_map_input(path, error);
    if (!file)
        return NULL;

    g_autoptr(GBytes) contents = unpack_stream(g_bytes_get_data(file, NULL), g_bytes_get_size(file),
                                               MAX_MODULE_BYTES, error);
    if (!contents) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }

    g_autoptr(GBytes) info = elf_file_section(contents, ".modinfo");
    if (!info)
        return host_fail_null(error, HOST_ERROR_INVALID, "%s is not a kernel module", path);

    gsize size = 0;
    const char *data = g_bytes_get_data(info, &size);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (gsize at = 0; at < size;) {
        g_autofree char *field = g_strndup(data + at, strnlen(data + at, size - at));
        g_strv_builder_add(builder, field);
        at += strlen(field) + 1;
    }
    *fields = g_strv_builder_end(builder);
    return g_steal_pointer(&contents);
}

gboolean module_check_file(const char *path, GError **error)
{
    g_auto(GStrv) fields = NULL;
    g_autoptr(GBytes) contents = module_read(path, &fields, error);
    return contents != NULL;
}

static gboolean add_module(ModuleResolver *resolver, const char *wanted, gboolean required,
                           GError **error);

static gboolean add_dependencies(ModuleResolver *resolver, char **fields, GError **error)
{
    for (char **field = fields; *field; field++) {
        gboolean hard = g_str_has_prefix(*field, "depends=");
        if (!hard && !g_str_has_prefix(*field, "softdep=pre:"))
            continue;
        g_auto(GStrv) names = g_strsplit_set(strchr(*field, hard ? '=' : ':') + 1, ", ", -1);
        for (char **name = names; *name && !g_str_equal(*name, "post:"); name++)
            if (**name && !add_module(resolver, *name, hard, error))
                return FALSE;
    }
    return TRUE;
}

static gboolean add_file(ModuleResolver *resolver, const char *name, const char *path,
                         GError **error)
{
    g_auto(GStrv) fields = NULL;
    g_autoptr(GBytes) contents = module_read(path, &fields, error);
    if (!contents)
        return FALSE;
    if (!add_dependencies(resolver, fields, error)) {
        g_prefix_error(error, "for the module %s: ", name);
        return FALSE;
    }

    KernelModule module = {.name = g_strdup(name),
                           .contents = g_steal_pointer(&contents),
                           .is_own = g_hash_table_contains(resolver->set->own_paths, name)};
    g_ptr_array_add(resolver->order, g_memdup2(&module, sizeof module));
    return TRUE;
}

static gboolean add_module(ModuleResolver *resolver, const char *wanted, gboolean required,
                           GError **error)
{
    g_autofree char *name = module_name(wanted);
    const ModuleSet *set = resolver->set;
    const char *path = g_hash_table_lookup(set->own_paths, name);
    const Kernel *kernel = set->kernel;

    if (!path && g_hash_table_contains(set->built_in, name))
        return TRUE;
    if (!path)
        path = g_hash_table_lookup(set->paths, name);
    if (path)
        return !g_hash_table_add(resolver->visited, g_strdup(name)) ||
               add_file(resolver, name, path, error);

    /* Modules ask for a crypto algorithm by its alias, as libcrc32c does for crc32c. */
    g_autofree char *generic = g_strconcat(name, "_generic", NULL);
    if (g_hash_table_contains(set->paths, generic))
        return add_module(resolver, generic, required, error);
    /* A kernel may come without modules.builtin. */
    g_autofree char *option = g_ascii_strup(name, -1);
    if (!required || g_strcmp0(kernel_config_value(kernel, option), "y") == 0)
        return TRUE;
    if (kernel->modules_dir)
        return host_refuse(error, "Linux %s has no module \"%s\"", kernel->release, wanted);
    return host_refuse(error,
                       "the module \"%s\" is needed, but %s comes without modules; give its "
                       "package or its build tree instead",
                       wanted, kernel->spec);
}

static void module_free(void *pointer)
{
    KernelModule *module = pointer;

    g_free(module->name);
    g_bytes_unref(module->contents);
    g_free(module);
}

GPtrArray *module_set_read(ModuleSet *set, const char *const *names, gboolean required,
                           GError **error)
{
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) order = g_ptr_array_new_with_free_func(module_free);
    ModuleResolver resolver = {.set = set, .visited = visited, .order = order};

    /* First, since one of them may depend on another. */
    for (const char *const *name = names; name && *name; name++)
        if (g_path_is_absolute(*name))
            g_hash_table_replace(set->own_paths, module_name(*name), g_strdup(*name));
    for (; names && *names; names++)
        if (!add_module(&resolver, *names, required, error))
            return NULL;
    return g_steal_pointer(&order);
}

GPtrArray *kernel_load_modules(const Kernel *kernel, const char *const *names, gboolean required,
                               GError **error)
{
    g_autoptr(ModuleSet) set = module_set_new(kernel);
    return module_set_read(set, names, required, error);
}

/* What the cache holds never changes, and its folder has a name of its own. */
char *kernel_modules_stamp(const Kernel *kernel, const char *const *names)
{
    const CacheFolder *contents = kernel->internals ? kernel->internals->contents : NULL;
    g_autofree char *list = g_strjoinv(" ", (char **)names);
    if (!kernel->modules_dir || (contents && g_str_has_prefix(kernel->modules_dir, contents->path)))
        return g_strjoin(" in ", list, kernel->modules_dir, NULL);

    g_autoptr(GPtrArray) modules = kernel_load_modules(kernel, names, FALSE, NULL);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; modules && i < modules->len; i++) {
        GBytes *image = ((const KernelModule *)modules->pdata[i])->contents;
        g_checksum_update(sum, g_bytes_get_data(image, NULL), (gssize)g_bytes_get_size(image));
    }
    return g_strdup(g_checksum_get_string(sum));
}
