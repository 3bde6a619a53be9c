#include "host/kernel/symbols.h"

#include <string.h>
#include <xxhash.h>

#define FORMAT_MAGIC "CRSYMTAB"
#define FORMAT_VERSION 1
#define LTO_SUFFIX ".llvm."

/* The header is followed by the entries in order of address, by their indexes in order of name,
 * and by the names. It is used where it lies, so opening it costs one pass for the checksum. */
typedef struct {
    char magic[8];
    guint32 version;
    guint32 count;
    guint64 checksum;
} SymbolTableHeader;

typedef struct {
    guint64 value; /* from the start of the text, unless it is absolute */
    guint32 name_offset;
    char type;
    /* Older kernels number their per-CPU symbols from zero, and KASLR leaves those alone. */
    guint8 absolute;
    guint8 unused[2];
} SymbolRecord;

struct Symbols {
    GBytes *table;
    VirtAddr text;
    guint count;
    const SymbolRecord *entries;
    const guint32 *by_name;
    const char *names;
};

typedef struct {
    GArray *entries;
    GString *names;
} SymbolTableDraft;

gboolean symbol_drop_lto_suffix(char *name)
{
    char *suffix = strstr(name, LTO_SUFFIX);
    if (!suffix)
        return FALSE;
    const char *number = suffix + strlen(LTO_SUFFIX);
    const char *rest = number + strspn(number, G_CSET_DIGITS);
    if (rest == number || (*rest && *rest != '.'))
        return FALSE;
    memmove(suffix, rest, strlen(rest) + 1);
    return TRUE;
}

/* "ffffffff81000000 T _text", with "\t[module]" after it for what is not the core kernel. */
static void add_line(SymbolTableDraft *draft, char *line, VirtAddr text_addr)
{
    char *rest;
    guint64 addr = g_ascii_strtoull(line, &rest, 16);
    if (rest == line || strlen(rest) < 4 || rest[0] != ' ' || rest[2] != ' ' || strchr(rest, '\t'))
        return;
    /* Padding before a function. */
    if (g_str_has_prefix(rest + 3, "__pfx_"))
        return;
    SymbolRecord entry = {.value = addr,
                          .name_offset = draft->names->len,
                          .type = rest[1],
                          .absolute = addr < text_addr.value / 2};
    if (!entry.absolute)
        entry.value -= text_addr.value;
    /* It was static in the source, so a global of the same name comes first. */
    if (symbol_drop_lto_suffix(rest + 3))
        entry.type = g_ascii_tolower(entry.type);
    g_string_append_len(draft->names, rest + 3, strlen(rest + 3) + 1);
    g_array_append_val(draft->entries, entry);
}

static int compare_addresses(const void *a, const void *b)
{
    const SymbolRecord *left = a, *right = b;
    if (left->absolute != right->absolute)
        return right->absolute - left->absolute;
    return ((gint64)left->value > (gint64)right->value) -
           ((gint64)left->value < (gint64)right->value);
}

static int compare_names(const void *a, const void *b, void *data)
{
    const SymbolTableDraft *draft = data;
    const SymbolRecord *left = &g_array_index(draft->entries, SymbolRecord, *(const guint32 *)a);
    const SymbolRecord *right = &g_array_index(draft->entries, SymbolRecord, *(const guint32 *)b);
    int order =
        strcmp(draft->names->str + left->name_offset, draft->names->str + right->name_offset);
    return order ? order : g_ascii_islower(left->type) - g_ascii_islower(right->type);
}

static GBytes *serialize(SymbolTableDraft *draft)
{
    guint count = draft->entries->len;
    g_array_sort(draft->entries, compare_addresses);
    g_autoptr(GArray) by_name = g_array_sized_new(FALSE, FALSE, sizeof(guint32), count);
    for (guint32 i = 0; i < count; i++)
        g_array_append_val(by_name, i);
    g_array_sort_with_data(by_name, compare_names, draft);

    SymbolTableHeader header = {.version = FORMAT_VERSION, .count = count};
    memcpy(header.magic, FORMAT_MAGIC, sizeof(header.magic));
    GByteArray *table = g_byte_array_new();
    g_byte_array_append(table, (guint8 *)&header, sizeof(header));
    g_byte_array_append(table, (guint8 *)draft->entries->data, count * sizeof(SymbolRecord));
    g_byte_array_append(table, (guint8 *)by_name->data, count * sizeof(guint32));
    g_byte_array_append(table, (guint8 *)draft->names->str, draft->names->len);
    ((SymbolTableHeader *)table->data)->checksum =
        XXH3_64bits(table->data + sizeof(header), table->len - sizeof(header));
    return g_byte_array_free_to_bytes(table);
}

GBytes *symbols_encode(GBytes *kallsyms, VirtAddr text_addr, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(SymbolRecord));
    g_autoptr(GString) names = g_string_new(NULL);
    SymbolTableDraft draft = {.entries = entries, .names = names};
    g_autofree char *text = g_strndup(g_bytes_get_data(kallsyms, NULL), g_bytes_get_size(kallsyms));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        add_line(&draft, line, text_addr);
    if (entries->len == 0)
        return host_fail_null(error, HOST_ERROR_MISSING, "/proc/kallsyms lists no symbols");
    return serialize(&draft);
}

static gboolean is_sound(const guint8 *bytes, size_t size)
{
    const SymbolTableHeader *header = (const SymbolTableHeader *)bytes;
    if (size <= sizeof(SymbolTableHeader) ||
        memcmp(header->magic, FORMAT_MAGIC, sizeof(header->magic)) != 0 ||
        header->version != FORMAT_VERSION || bytes[size - 1] != '\0')
        return FALSE;
    size_t fixed = sizeof(SymbolTableHeader) +
                   (size_t)header->count * (sizeof(SymbolRecord) + sizeof(guint32));
    if (fixed >= size || header->checksum != XXH3_64bits(bytes + sizeof(SymbolTableHeader),
                                                         size - sizeof(SymbolTableHeader)))
        return FALSE;
    const SymbolRecord *entries = (const SymbolRecord *)(header + 1);
    const guint32 *by_name = (const guint32 *)(entries + header->count);
    for (guint i = 0; i < header->count; i++) {
        if (entries[i].name_offset >= size - fixed || by_name[i] >= header->count)
            return FALSE;
    }
    return TRUE;
}

Symbols *symbols_new(GBytes *table, VirtAddr text_addr, GError **error)
{
    gsize size;
    const guint8 *bytes = g_bytes_get_data(table, &size);
    g_autoptr(GBytes) aligned = GPOINTER_TO_SIZE(bytes) % _Alignof(SymbolTableHeader)
                                    ? g_bytes_new(bytes, size)
                                    : g_bytes_ref(table);
    bytes = g_bytes_get_data(aligned, NULL);
    if (!is_sound(bytes, size))
        return host_fail_null(error, HOST_ERROR_CORRUPT,
                              "the symbol table is damaged, or from another version of coldread");
    Symbols *symbols = g_rc_box_new(Symbols);
    *symbols = (Symbols){.table = g_steal_pointer(&aligned),
                         .text = text_addr,
                         .count = ((const SymbolTableHeader *)bytes)->count,
                         .entries = (const SymbolRecord *)(bytes + sizeof(SymbolTableHeader))};
    symbols->by_name = (const guint32 *)(symbols->entries + symbols->count);
    symbols->names = (const char *)(symbols->by_name + symbols->count);
    return symbols;
}

Symbols *symbols_ref(Symbols *symbols)
{
    return g_rc_box_acquire(symbols);
}

static void symbols_clear(void *symbols)
{
    g_bytes_unref(((Symbols *)symbols)->table);
}

void symbols_unref(Symbols *symbols)
{
    g_rc_box_release_full(symbols, symbols_clear);
}

GBytes *symbols_bytes(const Symbols *symbols)
{
    return symbols->table;
}

guint symbols_count(const Symbols *symbols)
{
    return symbols->count;
}

static guint64 address_of(const Symbols *symbols, guint index)
{
    const SymbolRecord *entry = &symbols->entries[index];
    return entry->value + (entry->absolute ? 0 : symbols->text.value);
}

static const char *name_of(const Symbols *symbols, guint index)
{
    return symbols->names + symbols->entries[index].name_offset;
}

Symbol symbols_nth(const Symbols *symbols, guint index)
{
    const SymbolRecord *entry = &symbols->entries[index];
    guint64 addr = address_of(symbols, index);
    guint next = index + 1;
    while (next < symbols->count && address_of(symbols, next) == addr)
        next++;
    gboolean bounded = next < symbols->count && symbols->entries[next].absolute == entry->absolute;
    return (Symbol){.name = name_of(symbols, index),
                    .addr = virt(addr),
                    .size_bytes = bounded ? address_of(symbols, next) - addr : 0,
                    .type = entry->type};
}

gboolean symbols_at(const Symbols *symbols, VirtAddr addr, Symbol *out)
{
    guint above = 0; /* the first symbol that lies above @addr */
    for (guint high = symbols->count; above < high;) {
        guint middle = above + (high - above) / 2;
        if (address_of(symbols, middle) <= addr.value)
            above = middle + 1;
        else
            high = middle;
    }
    if (above == 0 || above == symbols->count || symbols->entries[above - 1].absolute)
        return FALSE;
    /* Of several names for one address, the kernel lists first the one that it prints itself. */
    guint index = above - 1;
    while (index > 0 && address_of(symbols, index - 1) == address_of(symbols, index))
        index--;
    *out = symbols_nth(symbols, index);
    return TRUE;
}

gboolean symbols_lookup(const Symbols *symbols, const char *name, VirtAddr *addr, GError **error)
{
    guint low = 0;
    for (guint high = symbols->count; low < high;) {
        guint middle = low + (high - low) / 2;
        if (strcmp(name_of(symbols, symbols->by_name[middle]), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == symbols->count || !g_str_equal(name_of(symbols, symbols->by_name[low]), name))
        return host_fail(error, HOST_ERROR_MISSING, "the kernel has no symbol %s", name);
    *addr = virt(address_of(symbols, symbols->by_name[low]));
    return TRUE;
}
