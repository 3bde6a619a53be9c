#include "host/bpf/lookup.h"
#include "host/bpf/entries.h"

#include <errno.h>
#include <linux/bpf.h>

typedef struct {
    TypedValue key; /* with the bytes of the entry at hand */
    gboolean is_number;
    guint64 number;
    char *text;
    VirtAddr found;
} KeySearch;

/* FALSE unless @text is a number that fits in @size bytes, signed or not. */
static gboolean parse_number(const char *text, gsize size, guint64 *out)
{
    gboolean negative = *text == '-';
    if (size == 0 || size > sizeof *out || !g_ascii_isdigit(text[negative]))
        return FALSE;
    char *end;
    errno = 0;
    guint64 magnitude = g_ascii_strtoull(text + negative, &end, strstr(text, "0x") ? 16 : 10);
    guint64 largest = G_MAXUINT64 >> (64 - 8 * size);
    *out = negative ? -magnitude : magnitude;
    return !errno && !*end && magnitude <= (negative ? largest / 2 + 1 : largest);
}

static char *squeeze(const char *text)
{
    GString *kept = g_string_new(NULL);
    for (; *text; text++)
        if (*text != ' ' && *text != '"')
            g_string_append_c(kept, *text);
    return g_string_free(kept, FALSE);
}

static gboolean compare_key(const BpfEntry *entry, void *data)
{
    KeySearch *search = data;
    search->key.bytes = entry->key;
    g_autofree char *shown =
        search->is_number ? NULL : typed_value_text(&search->key, &(ValueStyle){.one_line = TRUE});
    g_autofree char *text = shown ? squeeze(shown) : NULL;
    if (text ? g_str_equal(text, search->text)
             : memcmp(entry->key, &search->number, search->key.size) == 0)
        search->found = entry->addr;
    return !search->found.value;
}

gboolean bpf_lookup(BpfView *view, const BpfMap *map, const char *key, VirtAddr *addr,
                    GError **error)
{
    g_autofree char *text = squeeze(key);
    KeySearch search = {.key = {.types = bpf_view_types(view, map, NULL),
                                .type_id = map->key_type_id,
                                .size = map->key_size},
                        .text = text};
    gboolean is_text =
        search.key.types && type_kind(search.key.types, map->key_type_id) == BTF_KIND_ARRAY;
    search.is_number = !is_text && parse_number(text, map->key_size, &search.number);

    if (map->type == BPF_MAP_TYPE_ARRAY || map->type == BPF_MAP_TYPE_PERCPU_ARRAY) {
        if (!search.is_number || search.number >= map->max_entries)
            return host_fail(error, HOST_ERROR_MISSING,
                             "the array %s has the indexes 0 to %u, and no \"%s\"", map->name,
                             map->max_entries - 1, key);
        return bpf_entries_locate(view, map, search.number, 0, addr, error);
    }
    if (!bpf_entries_visit(view, map, compare_key, &search, error))
        return FALSE;
    *addr = search.found;
    return addr->value ||
           host_fail(error, HOST_ERROR_FAULT, "the map %s has no entry for %s%s", map->name,
                     map->type == BPF_MAP_TYPE_TASK_STORAGE ? "pid " : "", key);
}

TypedValue bpf_lookup_value_type(BpfView *view, const BpfMap *map, GError **error)
{
    const Types *kernel = bpf_view_target(view)->types;
    guint32 size = map->value_size;
    guint32 integer = !map->value_type_id && size <= sizeof(guint64)
                          ? types_find_integer(kernel, size, FALSE)
                          : 0;
    return (TypedValue){.types = integer ? kernel : bpf_view_types(view, map, error),
                        .type_id = integer ? integer : map->value_type_id,
                        .size = size};
}
