#include "runner/commands/matrix/file/folders.h"

#include "runner/scenario/scenario.h"

static char *existing_folder(const YamlNode *node, const char *folder, GError **error)
{
    const char *text = "";
    if (!yaml_string(node, &text, error))
        return NULL;
    g_autofree char *path = g_canonicalize_filename(text, folder);
    if (*text && g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&path);
    yaml_set_error(node, error, "there is no folder \"%.200s\"", text);
    return NULL;
}

static gboolean read_userland(const YamlNode *node, const char *folder, GStrvBuilder *options,
                              GError **error)
{
    g_autofree char *value =
        node->kind == YAML_SCALAR &&
                g_strv_contains(WORDS(USERLAND_HOST, USERLAND_MINIMAL), node->text)
            ? g_strdup(node->text)
            : existing_folder(node, folder, error);
    if (value)
        g_strv_builder_add_many(options, "--userland", value, NULL);
    return value != NULL;
}

static gboolean read_share(const YamlNode *node, const char *folder, GStrvBuilder *options,
                           GError **error)
{
    const YamlNode *from = node, *to = yaml_get(node, "to");
    const char *place = NULL;
    gboolean writable = FALSE;
    if ((node->kind == YAML_MAP && !(yaml_check_map(node, WORDS("from", "to", "writable"), error) &&
                                     (from = yaml_require(node, "from", error)))) ||
        !yaml_string(to, &place, error) || !yaml_bool(yaml_get(node, "writable"), &writable, error))
        return FALSE;
    if (place && (*place != '/' || strstr(place, ":/")))
        return yaml_fail(to, error, "a path in the guest must be absolute, with no \":/\" in it");
    g_autofree char *path = existing_folder(from, folder, error);
    if (!path)
        return FALSE;
    g_autofree char *value = g_strconcat(path, place ? ":" : NULL, place, NULL);
    g_strv_builder_add_many(options, writable ? "--share-rw" : "--share", value, NULL);
    return TRUE;
}

gboolean folders_read(const YamlNode *root, const char *folder, GStrvBuilder *options,
                      GError **error)
{
    const YamlNode *userland = yaml_get(root, "userland"), *shares = yaml_get(root, "shares");
    for (guint i = 0; i < yaml_length(shares); i++)
        if (!read_share(yaml_item(shares, i), folder, options, error))
            return FALSE;
    return !userland || read_userland(userland, folder, options, error);
}
