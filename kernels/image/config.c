#include "kernels/image/config.h"

#include "host/base/files.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

GHashTable *config_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* The length of the "CONFIG_X" that @text starts with, or 0. */
static gsize option_length(const char *text)
{
    if (!g_str_has_prefix(text, "CONFIG_"))
        return 0;

    gsize length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_')
        length++;
    return length;
}

static gboolean add_line(GHashTable *config, char *line)
{
    gboolean comment = line[0] == '#';
    char *option = comment ? g_strchug(line + 1) : line;
    gsize length = option_length(option);
    g_autofree char *name = g_strndup(option, length);
    char *rest = g_strchug(option + length);

    if (comment) {
        if (length && g_str_has_prefix(rest, "is not set"))
            g_hash_table_replace(config, g_steal_pointer(&name), g_strdup("n"));
        return TRUE;
    }
    if (!length || *rest != '=')
        return !length && !*rest;

    char *value = g_strchug(rest + 1);
    if (*value != '"')
        value[strcspn(value, "#")] = '\0';
    g_hash_table_replace(config, g_steal_pointer(&name), g_strdup(g_strchomp(value)));
    return TRUE;
}

gboolean config_load(GHashTable *config, const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = files_map_input(path, error);
    if (!bytes)
        return FALSE;

    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size > CONFIG_MAX_BYTES || (size && memchr(data, '\0', size)))
        return host_refuse(error, "%s is not a kernel config: expected under 4 MiB of text", path);

    g_autofree char *text = g_strndup(size ? data : "", size);
    char *rest = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (guint number = 1; rest; number++)
        if (!add_line(config, g_strstrip(strsep(&rest, "\n"))))
            return host_refuse(error,
                               "%s:%u: expected \"CONFIG_X=value\" or \"# CONFIG_X is not set\"",
                               path, number);
    return TRUE;
}

const char *config_get(GHashTable *config, const char *option)
{
    const char *value = g_hash_table_lookup(config, option);
    return value ? value : "n";
}
