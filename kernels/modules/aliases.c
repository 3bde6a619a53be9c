/* The other names of modules, by which the kernel asks for them: "fs-xfs", "rtnl-link-veth". Only
 * reading every module finds them, so they are kept in the kernel's state folder. */
#include "kernels/modules/private.h"

#include "host/base/files.h"
#include "kernels/cache/folder.h"

#include <fnmatch.h>
#include <stdint.h>

/* A stamp of the modules' files, and then a line "NAME PATTERN" for each alias. */
#define ALIASES_FILE "module-aliases"

/* A line "PATH MAJOR MINOR" for each device. Every boot reads it, so it is apart, and unstamped. */
#define DEVICES_FILE "module-devices"

/* The two texts of the latest scan of any kernel, each followed by this mark. A new image often
 * has the modules of the one before. */
#define LATEST_SCAN_FILE "module-scan"
#define END_MARK "\f"

#define ALIAS_KEY "alias="

typedef struct {
    const char *path;
    GStrv fields; /* NULL if the file is no module */
} ModuleScan;

/* Dashes and underscores are the same, except in a range such as [0-9]. */
static char *normalize(const char *alias)
{
    char *copy = g_strdup(alias);
    gboolean in_range = FALSE;

    for (char *at = copy; *at; at++) {
        in_range = *at == '[' || (in_range && *at != ']');
        if (*at == '-' && !in_range)
            *at = '_';
    }
    return copy;
}

/* The image's hash names the state folder, but modules can be rebuilt without the image. */
static char *stamp_modules(const ModuleSet *set)
{
    g_auto(GStrv) paths = module_set_list_files(set);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

    for (char **path = paths; *path; path++) {
        GStatBuf status = {0};
        g_stat(*path, &status);
        g_autofree char *line = g_strdup_printf(
            "%s %jd %jd\n", basename(*path), (intmax_t)status.st_size, (intmax_t)status.st_mtime);
        g_checksum_update(sum, (const guchar *)line, -1);
    }
    return g_strconcat(g_checksum_get_string(sum), "\n", NULL);
}

static void scan_module(void *item, G_GNUC_UNUSED void *data)
{
    ModuleScan *scan = item;
    g_bytes_unref(module_read(scan->path, &scan->fields, NULL));
}

static void add_lines(const ModuleScan *scan, GString *aliases, GString *devices)
{
    const char *node = NULL;
    g_autofree char *name = module_name(scan->path), *numbers = NULL;

    for (char **field = scan->fields; field && *field; field++) {
        if (!g_str_has_prefix(*field, ALIAS_KEY) || strchr(*field, '\n'))
            continue;
        const char *alias = *field + strlen(ALIAS_KEY);
        g_autofree char *pattern = normalize(alias);
        g_string_append_printf(aliases, "%s %s\n", name, pattern);
        if (g_str_has_prefix(alias, "devname:"))
            node = alias + strlen("devname:");
        else if (!numbers && g_str_has_prefix(alias, "char-major-") && !strchr(alias, '*'))
            numbers = g_strdelimit(g_strdup(alias + strlen("char-major-")), "-", ' ');
    }
    if (node && numbers)
        g_string_append_printf(devices, "/dev/%s %s\n", node, numbers);
}

/* A cache that cannot be written costs only time. */
static void save(const Kernel *kernel, const char *name, const GString *text)
{
    g_autofree char *path = g_build_filename(kernel->state_dir, name, NULL);
    g_autoptr(GError) ignored = NULL;

    if (!files_write(path, text->str, text->len, &ignored))
        g_unlink(path);
}

static void read_modules(const ModuleSet *set, GString *aliases, GString *devices)
{
    g_auto(GStrv) paths = module_set_list_files(set);
    g_autofree ModuleScan *scans = g_new0(ModuleScan, g_hash_table_size(set->paths));
    /* A guest is booting or running meanwhile. */
    int threads = (int)g_get_num_processors() - 1;
    GThreadPool *pool = g_thread_pool_new(scan_module, NULL, MAX(threads, 1), TRUE, NULL);
    guint count = 0;

    for (; paths[count]; count++) {
        scans[count].path = paths[count];
        g_thread_pool_push(pool, &scans[count], NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);

    for (guint i = 0; i < count; i++) {
        add_lines(&scans[i], aliases, devices);
        g_strfreev(scans[i].fields);
    }
}

/* Fills both texts, and saves them. */
static void scan_all(const ModuleSet *set, GString *aliases, GString *devices)
{
    g_autofree char *stamp = stamp_modules(set), *path = cache_path(LATEST_SCAN_FILE, NULL);
    g_autofree char *latest = NULL;
    g_auto(GStrv) parts =
        g_file_get_contents(path, &latest, NULL, NULL) ? g_strsplit(latest, END_MARK, -1) : NULL;
    if (parts && g_strv_length(parts) == 3 && g_str_has_prefix(parts[0], stamp)) {
        g_string_append(aliases, parts[0]);
        g_string_append(devices, parts[1]);
    } else {
        g_string_append(aliases, stamp);
        read_modules(set, aliases, devices);
        g_autofree char *both = g_strconcat(aliases->str, END_MARK, devices->str, END_MARK, NULL);
        g_file_set_contents_full(path, both, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL);
    }
    save(set->kernel, ALIASES_FILE, aliases);
    save(set->kernel, DEVICES_FILE, devices);
}

static GStrv load_aliases(const ModuleSet *set)
{
    g_autofree char *stamp = stamp_modules(set);
    g_autofree char *saved = files_read_text(set->kernel->state_dir, ALIASES_FILE);
    if (saved && g_str_has_prefix(saved, stamp))
        return g_strsplit(saved + strlen(stamp), "\n", -1);

    g_autoptr(GString) aliases = g_string_new(NULL), devices = g_string_new(NULL);
    scan_all(set, aliases, devices);
    return g_strsplit(strchr(aliases->str, '\n') + 1, "\n", -1);
}

GStrv module_set_match(ModuleSet *set, const char *name)
{
    g_autofree char *wanted = normalize(name);
    g_autoptr(GStrvBuilder) matches = g_strv_builder_new();
    gboolean is_module = g_hash_table_contains(set->paths, wanted) ||
                         g_hash_table_contains(set->own_paths, wanted) ||
                         g_hash_table_contains(set->built_in, wanted);
    gboolean is_alias = FALSE;

    if (!is_module && !set->aliases)
        set->aliases = set->kernel->modules_dir ? load_aliases(set) : g_new0(char *, 1);
    for (char **line = set->aliases; !is_module && *line; line++) {
        const char *space = strchr(*line, ' ');
        if (!space || fnmatch(space + 1, wanted, 0) != 0)
            continue;
        g_autofree char *module = g_strndup(*line, space - *line);
        g_strv_builder_add(matches, module);
        is_alias = TRUE;
    }
    /* With no slash or dot, it cannot be taken for a path or for a file's name. */
    if (!is_alias)
        g_strv_builder_add(matches, g_strdelimit(wanted, "/.", '_'));
    return g_strv_builder_end(matches);
}

static char *load_devices(const Kernel *kernel)
{
    char *saved = files_read_text(kernel->state_dir, DEVICES_FILE);
    if (saved)
        return saved;

    g_autoptr(ModuleSet) set = module_set_new(kernel);
    g_autoptr(GString) aliases = g_string_new(NULL);
    GString *devices = g_string_new(NULL);
    scan_all(set, aliases, devices);
    return g_string_free(devices, FALSE);
}

GArray *module_list_devices(const Kernel *kernel)
{
    GArray *devices = g_array_new(FALSE, FALSE, sizeof(ModuleDevice));
    g_autofree char *text = kernel->modules_dir ? load_devices(kernel) : g_strdup("");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        if (g_strv_length(words) != 3)
            continue;
        ModuleDevice device = {.major = g_ascii_strtoull(words[1], NULL, 10),
                               .minor = g_ascii_strtoull(words[2], NULL, 10)};
        g_strlcpy(device.path, words[0], sizeof device.path);
        g_array_append_val(devices, device);
    }
    return devices;
}
