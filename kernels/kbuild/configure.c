#include "kernels/kbuild/configure.h"

#include "host/base/files.h"
#include "kernels/image/config.h"

/* Worked on beside .config, whose time of change decides what make does again. */
#define DRAFT ".config.draft"

static gboolean is_in(void *option, G_GNUC_UNUSED void *value, void *config)
{
    return g_hash_table_contains(config, option);
}

GPtrArray *configure_read_fragments(const KernelBuild *request, GError **error)
{
    g_autoptr(GPtrArray) fragments =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);

    for (const char *const *path = request->fragments; path && *path; path++) {
        g_autoptr(GHashTable) fragment = config_new();
        if (!config_load(fragment, *path, error))
            return NULL;
        for (guint i = 0; i < fragments->len; i++)
            g_hash_table_foreach_remove(fragments->pdata[i], is_in, fragment);
        g_ptr_array_add(fragments, g_steal_pointer(&fragment));
    }
    return g_steal_pointer(&fragments);
}

static GList *sorted_options(GHashTable *config)
{
    return g_list_sort(g_hash_table_get_keys(config), (GCompareFunc)strcmp);
}

static void append_options(GString *text, GHashTable *config)
{
    g_autoptr(GList) options = sorted_options(config);

    for (GList *at = options; at; at = at->next) {
        const char *option = at->data, *value = config_get(config, option);
        if (g_str_equal(value, "n"))
            g_string_append_printf(text, "# %s is not set\n", option);
        else
            g_string_append_printf(text, "%s=%s\n", option, value);
    }
}

static gboolean write_draft(Make *make, const char *draft, GPtrArray *fragments, GError **error)
{
    const char *base = make->request->base;
    gboolean is_target = g_regex_match_simple("^\\w*config\\z", base, G_REGEX_RAW, 0) &&
                         !g_file_test(base, G_FILE_TEST_IS_REGULAR);
    g_autoptr(GHashTable) config = config_new();
    g_autoptr(GString) text = g_string_new(NULL);

    g_unlink(draft);
    if (is_target && !make_run(make, ARGV("KCONFIG_CONFIG=" DRAFT, base), error))
        return FALSE;
    if (!config_load(config, is_target ? draft : base, error))
        return FALSE;
    for (guint i = 0; i < fragments->len; i++)
        g_hash_table_foreach_remove(config, is_in, fragments->pdata[i]);
    /* In order, because of a choice's members kconfig takes the last that is set. */
    append_options(text, config);
    for (guint i = 0; i < fragments->len; i++)
        append_options(text, fragments->pdata[i]);
    return files_write(draft, text->str, text->len, error);
}

/* All the Kconfig files of this architecture, end to end. */
static char *read_definitions(const Make *make)
{
    g_autofree char *own = g_strconcat("/", make->image->source_folder, "/", NULL);
    g_autoptr(GPtrArray) paths = files_walk(make->tree);
    GString *all = g_string_new("\n");

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i], *inside = path + strlen(make->tree);
        g_autofree char *text = NULL;
        if (g_str_has_prefix(strrchr(path, '/'), "/Kconfig") &&
            (!g_pattern_match_simple("/arch/*/*", inside) || g_str_has_prefix(inside, own)) &&
            g_file_get_contents(path, &text, NULL, NULL))
            g_string_append_printf(all, "%s\n", text);
    }
    return g_string_free(all, FALSE);
}

static char *explain(const char *definitions, const char *option, const char *value)
{
    const char *name = option + strlen("CONFIG_");
    g_autofree char *pattern =
        g_strdup_printf("^[ \\t]*(?:menu)?config %s[ \\t]*\\n((?:[ \\t].*\\n)*)", name);
    g_autoptr(GRegex) entry = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(entry, definitions, 0, &match))
        return g_strdup("this kernel has no such option");
    if (!g_str_equal(value, "n"))
        return g_strdup_printf("it is %s, which its type or another option forces", value);

    g_autofree char *body = g_match_info_fetch(match, 1);
    g_auto(GStrv) lines = g_strsplit(body, "\n", -1);
    g_autoptr(GString) needs = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(g_strstrip(*line), "depends on "))
            g_string_append_printf(needs, "%s%s", needs->len ? ", " : "",
                                   *line + strlen("depends on "));
    if (needs->len)
        return g_strconcat("it depends on ", needs->str, NULL);
    return g_strdup("its menu is off, or only another option can select it");
}

static void warn_of_misses(const Make *make, GHashTable *wanted, GHashTable *actual)
{
    g_autoptr(GList) options = sorted_options(wanted);
    g_autofree char *definitions = NULL;

    for (GList *at = options; at; at = at->next) {
        const char *option = at->data, *value = config_get(actual, option);
        if (g_str_equal(value, config_get(wanted, option)))
            continue;
        if (!definitions)
            definitions = read_definitions(make);
        g_autofree char *reason = explain(definitions, option, value);
        listener_tell(&make->request->warnings, "%s=%s did not take: %s", option,
                      config_get(wanted, option), reason);
    }
}

GHashTable *configure(Make *make, GPtrArray *fragments, GError **error)
{
    g_autofree char *draft = g_build_filename(make->objects, DRAFT, NULL);
    g_autoptr(GHashTable) actual = config_new();

    if (!write_draft(make, draft, fragments, error) ||
        !make_run(make, ARGV("KCONFIG_CONFIG=" DRAFT, "olddefconfig"), error) ||
        !config_load(actual, draft, error))
        return NULL;
    for (guint i = 0; i < fragments->len; i++)
        warn_of_misses(make, fragments->pdata[i], actual);
    if (!g_str_equal(config_get(actual, "CONFIG_DEBUG_INFO_BTF"), "y"))
        return host_fail_null(error, HOST_ERROR_INVALID,
                              "coldread could not read this kernel, as its config ends up "
                              "without CONFIG_DEBUG_INFO_BTF=y; that needs debug "
                              "information, CONFIG_BPF_SYSCALL, and pahole on the host");

    g_autofree char *path = g_build_filename(make->objects, ".config", NULL);
    g_autoptr(GBytes) before = files_map_input(path, NULL);
    g_autoptr(GBytes) after = files_map_input(draft, error);
    gboolean adopted =
        after && ((before && g_bytes_equal(before, after)) || files_copy(draft, path, error));
    return adopted ? g_steal_pointer(&actual) : NULL;
}
