#include "host/bpf/entries.h"
#include "host/btf/value.h"
#include "runner/inspect/bpf/render.h"

#include <linux/bpf.h>

#define COPIED_BYTES_MAX (64 << 20)
#define SHORTEST_RUN 4 /* of equal elements, to be shown as one */

/* Copies of a map's entries, so that they can be put in order. */
typedef struct {
    const BpfMap *map;
    const Types *types; /* or NULL */
    guint max_entries;
    gsize bytes;
    GArray *entries; /* BpfEntry */
    gboolean more;
    GError *problem;
} SortedEntries;

static void entry_clear(void *pointer)
{
    BpfEntry *entry = pointer;
    g_free((void *)entry->key);
    g_free((void *)entry->values);
}

static void listing_clear(SortedEntries *listing)
{
    g_array_unref(listing->entries);
    g_clear_error(&listing->problem);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SortedEntries, listing_clear)

static gboolean copy_entry(const BpfEntry *entry, void *data)
{
    SortedEntries *listing = data;
    listing->more =
        listing->entries->len == listing->max_entries || listing->bytes > COPIED_BYTES_MAX;
    if (listing->more)
        return FALSE;
    BpfEntry copy = *entry;
    copy.key = g_memdup2(entry->key, listing->map->key_size);
    copy.values = g_memdup2(entry->values, entry->value_count * entry->value_stride);
    g_array_append_val(listing->entries, copy);
    listing->bytes += listing->map->key_size + entry->value_count * entry->value_stride;
    return TRUE;
}

/* Keys that could be integers compare as little-endian ones, and the rest byte by byte. */
static int compare_keys(const void *a, const void *b, void *data)
{
    const guint8 *first = ((const BpfEntry *)a)->key, *second = ((const BpfEntry *)b)->key;
    guint32 size = ((const SortedEntries *)data)->map->key_size;
    if (size > sizeof(guint64))
        return memcmp(first, second, size);
    while (size > 1 && first[size - 1] == second[size - 1])
        size--;
    return first[size - 1] - second[size - 1];
}

/* An index or a pid is a number even where the map has no BTF. */
static gboolean key_as_number(const SortedEntries *listing, const BpfEntry *entry, guint32 *number)
{
    guint32 type = listing->map->type;
    if (type != BPF_MAP_TYPE_ARRAY && type != BPF_MAP_TYPE_PERCPU_ARRAY &&
        type != BPF_MAP_TYPE_TASK_STORAGE)
        return FALSE;
    memcpy(number, entry->key, sizeof *number);
    return TRUE;
}

static TypedValue key_of(const SortedEntries *listing, const BpfEntry *entry)
{
    return (TypedValue){.types = listing->types,
                        .type_id = listing->map->key_type_id,
                        .bytes = entry->key,
                        .size = listing->map->key_size};
}

static TypedValue value_of(const SortedEntries *listing, const BpfEntry *entry, guint cpu)
{
    return (TypedValue){.types = listing->types,
                        .type_id = listing->map->value_type_id,
                        .bytes = bpf_entry_value(entry, cpu),
                        .size = listing->map->value_size};
}

static char *key_text(const SortedEntries *listing, const BpfEntry *entry)
{
    guint32 number;
    if (key_as_number(listing, entry, &number))
        return g_strdup_printf(
            "%s%u", listing->map->type == BPF_MAP_TYPE_TASK_STORAGE ? "pid " : "", number);
    TypedValue key = key_of(listing, entry);
    return typed_value_text(&key, &(ValueStyle){.one_line = TRUE});
}

static void show_entry(const SortedEntries *listing, const BpfEntry *entry, const char *key,
                       GString *text)
{
    for (guint cpu = 0; cpu < entry->value_count; cpu++) {
        TypedValue value = value_of(listing, entry, cpu);
        g_autofree char *label = bpf_entries_are_percpu(listing->map)
                                     ? g_strdup_printf("[%s] on CPU %u", key, cpu)
                                     : g_strdup_printf("[%s]", key);
        render_value(text, "  ", label, &value);
    }
}

/* How many of an array's entries, from @first on, have its value. */
static guint equal_run(const SortedEntries *listing, guint first)
{
    const BpfEntry *entries = &g_array_index(listing->entries, BpfEntry, first);
    guint32 type = listing->map->type;
    guint length = 1;
    while ((type == BPF_MAP_TYPE_ARRAY || type == BPF_MAP_TYPE_PERCPU_ARRAY) &&
           first + length < listing->entries->len &&
           !memcmp(entries->values, entries[length].values,
                   entries->value_count * entries->value_stride))
        length++;
    return length < SHORTEST_RUN ? 1 : length;
}

static void show_entries(const SortedEntries *listing, GString *text)
{
    for (guint i = 0, run; i < listing->entries->len; i += run) {
        const BpfEntry *entry = &g_array_index(listing->entries, BpfEntry, i);
        run = equal_run(listing, i);
        g_autofree char *key =
            run > 1 ? g_strdup_printf("%u ... %u", i, i + run - 1) : key_text(listing, entry);
        show_entry(listing, entry, key, text);
    }
    if (listing->problem)
        render_line(text, "  %s", listing->problem->message);
    else if (listing->more)
        render_line(text, "  and more, after these %u", listing->entries->len);
    else if (listing->entries->len == 0)
        render_line(text, "  empty");
}

static void write_value(JsonOut *out, const char *key, TypedValue value)
{
    render_value_json(&value, out, key);
}

static void write_entry(const SortedEntries *listing, const BpfEntry *entry, JsonOut *out)
{
    guint32 number;
    json_out_object(out, NULL);
    if (key_as_number(listing, entry, &number))
        json_out_uint(out, "key", number);
    else
        write_value(out, "key", key_of(listing, entry));

    if (bpf_entries_are_percpu(listing->map)) {
        json_out_array(out, "values");
        for (guint cpu = 0; cpu < entry->value_count; cpu++)
            write_value(out, NULL, value_of(listing, entry, cpu));
        json_out_end(out);
    } else {
        write_value(out, "value", value_of(listing, entry, 0));
    }
    json_out_end(out);
}

void render_entries(BpfView *view, const BpfMap *map, guint max_entries, const SectionOut *out)
{
    g_auto(SortedEntries) listing = {
        .map = map, .types = bpf_view_types(view, map, NULL), .max_entries = max_entries};
    listing.entries = g_array_new(FALSE, FALSE, sizeof(BpfEntry));
    g_array_set_clear_func(listing.entries, entry_clear);
    if (!bpf_entries_visit(view, map, copy_entry, &listing, &listing.problem))
        listing.more = FALSE;
    g_array_sort_with_data(listing.entries, compare_keys, &listing);

    if (out->text)
        show_entries(&listing, out->text);
    if (!out->json)
        return;
    if (listing.problem && listing.entries->len == 0) {
        json_out_null(out->json, "entries");
    } else {
        json_out_array(out->json, "entries");
        for (guint i = 0; i < listing.entries->len; i++)
            write_entry(&listing, &g_array_index(listing.entries, BpfEntry, i), out->json);
        json_out_end(out->json);
    }
    json_out_bool(out->json, "more", listing.more);
    json_out_string(out->json, "problem", listing.problem ? listing.problem->message : NULL);
}
