/* Opens BTF, and finds what is in it by name. */
#include "host/base/files.h"
#include "host/btf/private.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <unistd.h>

/* BTF counts an enum's members in this many. */
#define ENUMERATOR_BITS 16

/* Four sizes, signed and unsigned. A kernel uses them all within its first few files. */
#define INTEGER_TYPES 8

/* Each part is made when it is first wanted, and leaves out what the base holds. */
typedef struct {
    GHashTable *first_named;    /* name -> type id; without functions and variables */
    GHashTable *first_declared; /* the same for those */
    guint32 *next_named;        /* type id - first_id -> the next of that name, or 0 */
    GArray *enums;              /* type ids, highest first; filled with @first_named */
    GHashTable *enumerators;    /* name -> type id << ENUMERATOR_BITS | index */
    GHashTable *fields;
    gboolean has_integers;
    guint32 integers[9][2]; /* by size and signedness */
} TypeIndex;

struct Types {
    const Types *base; /* whose ids and strings these continue; or NULL */
    GBytes *bytes;     /* NULL for derived types */
    struct btf *btf;
    guint32 first_id, parsed_count;
    TypeIndex *index;
};

static Types *wrap(const Types *base, GBytes *bytes, struct btf *btf)
{
    Types *types = g_new(Types, 1);
    *types = (Types){.base = base,
                     .bytes = bytes ? g_bytes_ref(bytes) : NULL,
                     .btf = btf,
                     .first_id = base ? types_count(base) : 1,
                     .parsed_count = btf__type_cnt(btf),
                     .index = g_new0(TypeIndex, 1)};
    types->index->next_named = g_new0(guint32, types->parsed_count - types->first_id);
    types->index->enums = g_array_new(FALSE, FALSE, sizeof(guint32));
    types->index->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return types;
}

static void *unreadable(const char *owner, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_CORRUPT,
                "libbpf cannot read the %s's BTF: it is damaged, or newer than libbpf %s", owner,
                libbpf_version_string());
    return NULL;
}

Types *types_new(GBytes *btf, GError **error)
{
    gsize size;
    const void *raw = g_bytes_get_data(btf, &size);
    libbpf_set_print(NULL);
    struct btf *parsed = raw && size <= G_MAXUINT32 ? btf__new(raw, size) : NULL;
    return parsed ? wrap(NULL, btf, parsed) : unreadable("kernel", error);
}

/* Before 1.4, libbpf reads split BTF only from a file. */
Types *types_new_module(const Types *kernel, GBytes *btf, GError **error)
{
    gsize size;
    const void *raw = g_bytes_get_data(btf, &size);
    int fd = memfd_create("btf", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    gboolean copied = (fd >= 0 && write(fd, raw, size) == (ssize_t)size) ||
                      files_fail(error, "copy", "the module's BTF");
    struct btf *parsed = copied ? btf__parse_raw_split(path, kernel->btf) : NULL;
    if (fd >= 0)
        close(fd);
    if (!copied)
        return NULL;
    return parsed ? wrap(kernel, btf, parsed) : unreadable("module", error);
}

Types *types_new_derived(const Types *base, GError **error)
{
    struct btf *empty = btf__new_empty_split(base->btf);
    if (!empty)
        files_fail(error, "extend", "the BTF");
    return empty ? wrap(base, NULL, empty) : NULL;
}

void types_free(Types *types)
{
    TypeIndex *index = types->index;
    g_clear_pointer(&index->first_named, g_hash_table_unref);
    g_clear_pointer(&index->first_declared, g_hash_table_unref);
    g_array_unref(index->enums);
    g_clear_pointer(&index->enumerators, g_hash_table_unref);
    g_hash_table_unref(index->fields);
    g_free(index->next_named);
    g_free(index);
    btf__free(types->btf);
    g_bytes_unref(types->bytes);
    g_free(types);
}

gboolean types_are_apart_from(const Types *types, const Types *kernel)
{
    return types != kernel && (!types->base || types_are_apart_from(types->base, kernel));
}

GBytes *types_bytes(const Types *types)
{
    return types->bytes;
}

GHashTable *types_field_cache(const Types *types)
{
    return types->index->fields;
}

guint32 types_count(const Types *types)
{
    return btf__type_cnt(types->btf);
}

const struct btf_type *types_record(const Types *types, guint32 id)
{
    const struct btf_type *record = btf__type_by_id(types->btf, id);
    return record ? record : btf__type_by_id(types->btf, 0);
}

/* Derived types have no strings of their own, and libbpf would misplace a module's through them. */
const char *types_string(const Types *types, guint32 offset)
{
    if (!types->bytes)
        return types_string(types->base, offset);
    const char *string = btf__name_by_offset(types->btf, offset);
    return string ? string : "";
}

static gboolean is_declaration(int kind)
{
    return kind == BTF_KIND_FUNC || kind == BTF_KIND_VAR;
}

static guint32 first_called(const Types *types, gboolean declared, const char *name);

/* Backwards, so that each name leads to its lowest id, and its highest on to the base's. */
static void index_names(const Types *types, gboolean declared)
{
    TypeIndex *index = types->index;
    GHashTable *firsts = g_hash_table_new(g_str_hash, g_str_equal);
    *(declared ? &index->first_declared : &index->first_named) = firsts;
    for (guint32 id = types->parsed_count - 1; id >= types->first_id; id--) {
        const struct btf_type *record = types_record(types, id);
        if (!declared && btf_is_any_enum(record))
            g_array_append_val(index->enums, id);
        if (!record->name_off || is_declaration(btf_kind(record)) != declared)
            continue;
        const char *name = types_string(types, record->name_off);
        index->next_named[id - types->first_id] = first_called(types, declared, name);
        g_hash_table_insert(firsts, (char *)name, GUINT_TO_POINTER(id));
    }
}

static guint32 first_called(const Types *types, gboolean declared, const char *name)
{
    GHashTable **firsts = declared ? &types->index->first_declared : &types->index->first_named;
    if (!*firsts)
        index_names(types, declared);
    guint32 id = GPOINTER_TO_UINT(g_hash_table_lookup(*firsts, name));
    return id || !types->base ? id : first_called(types->base, declared, name);
}

static const Types *owner_of(const Types *types, guint32 id)
{
    return id < types->first_id && types->base ? owner_of(types->base, id) : types;
}

guint32 types_first_named(const Types *types, const char *name)
{
    return first_called(types, FALSE, name);
}

guint32 types_next_named(const Types *types, guint32 id)
{
    const Types *owner = owner_of(types, id);
    return owner->index->next_named[id - owner->first_id];
}

guint32 types_find(const Types *types, int kind, const char *name)
{
    guint32 best = 0;
    for (guint32 id = first_called(types, is_declaration(kind), name); id;
         id = types_next_named(types, id)) {
        const struct btf_type *record = types_record(types, id);
        if (btf_kind(record) != kind)
            continue;
        if (!best || (btf_is_composite(record) && owner_of(types, id) == owner_of(types, best) &&
                      record->size > types_record(types, best)->size))
            best = id;
    }
    return best;
}

guint32 types_find_prototype(const Types *types, const char *name)
{
    guint32 id = types_record(types, types_find(types, BTF_KIND_FUNC, name))->type;
    return btf_is_func_proto(types_record(types, id)) ? id : 0;
}

guint32 types_find_variable(const Types *types, const char *name, gboolean *per_cpu)
{
    guint32 variable = types_find(types, BTF_KIND_VAR, name);
    const Types *owner = owner_of(types, variable);
    const struct btf_type *section =
        types_record(owner, types_find(owner, BTF_KIND_DATASEC, ".data..percpu"));
    *per_cpu = FALSE;
    for (guint i = 0; variable && i < btf_vlen(section); i++)
        *per_cpu |= btf_var_secinfos(section)[i].type == variable;
    return types_record(types, variable)->type;
}

guint32 types_find_integer(const Types *types, guint size, gboolean is_signed)
{
    TypeIndex *index = types->index;
    guint found = index->has_integers ? INTEGER_TYPES : 0;
    for (guint32 id = 1; id < types->parsed_count && found < INTEGER_TYPES; id++) {
        const struct btf_type *record = types_record(types, id);
        if (!btf_is_int(record) || record->size > 8 || (btf_int_encoding(record) & BTF_INT_BOOL))
            continue;
        guint32 *slot =
            &index->integers[record->size][!!(btf_int_encoding(record) & BTF_INT_SIGNED)];
        if (!*slot) {
            *slot = id;
            found++;
        }
    }
    index->has_integers = TRUE;
    return index->integers[size][!!is_signed];
}

/* Adding to parsed BTF, or adding a name, would make libbpf move the strings that others hold. */
guint32 type_pointer_to(Types *derived, guint32 id)
{
    g_return_val_if_fail(!derived->bytes, 0);
    int added = btf__add_ptr(derived->btf, id);
    return MAX(added, 0);
}

guint32 type_array_of(Types *derived, guint32 id, guint32 count)
{
    g_return_val_if_fail(!derived->bytes, 0);
    int added = btf__add_array(derived->btf, types_find_integer(derived, 8, FALSE), id, count);
    return MAX(added, 0);
}

GPtrArray *types_names(const Types *types, int kind)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint32 id = 1; id < types->parsed_count; id++) {
        const struct btf_type *record = types_record(types, id);
        if (btf_kind(record) == kind && *types_string(types, record->name_off))
            g_ptr_array_add(names, (char *)types_string(types, record->name_off));
    }
    return names;
}

static const char *enumerator(const Types *types, const struct btf_type *record, guint index,
                              gint64 *value)
{
    if (btf_is_enum64(record)) {
        *value = (gint64)btf_enum64_value(&btf_enum64(record)[index]);
        return types_string(types, btf_enum64(record)[index].name_off);
    }
    gint32 raw = btf_enum(record)[index].val;
    *value = btf_kflag(record) ? (gint64)raw : (gint64)(guint32)raw;
    return types_string(types, btf_enum(record)[index].name_off);
}

/* Backwards, so that the first of several with one name is the one that stays. */
static void index_enumerators(const Types *types)
{
    TypeIndex *index = types->index;
    if (!index->first_named)
        index_names(types, FALSE);
    index->enumerators = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint e = 0; e < index->enums->len; e++) {
        gsize id = g_array_index(index->enums, guint32, e);
        const struct btf_type *record = types_record(types, id);
        for (guint i = btf_vlen(record); i-- > 0;)
            g_hash_table_insert(index->enumerators,
                                (char *)enumerator(types, record, i, &(gint64){0}),
                                GSIZE_TO_POINTER(id << ENUMERATOR_BITS | i));
    }
}

Constant types_constant(const Types *types, const char *name)
{
    if (!types->index->enumerators)
        index_enumerators(types);
    gsize place = GPOINTER_TO_SIZE(g_hash_table_lookup(types->index->enumerators, name));
    Constant constant = {.present = place != 0};
    if (place)
        enumerator(types, types_record(types, place >> ENUMERATOR_BITS),
                   place % (1 << ENUMERATOR_BITS), &constant.value);
    return place || !types->base ? constant : types_constant(types->base, name);
}

const char *record_enumerator_name(const Types *types, const struct btf_type *record, guint64 value)
{
    for (guint i = 0; btf_is_any_enum(record) && i < btf_vlen(record); i++) {
        gint64 own;
        const char *name = enumerator(types, record, i, &own);
        if (btf_is_enum64(record) ? (guint64)own == value : (guint32)own == (guint32)value)
            return name;
    }
    return NULL;
}
