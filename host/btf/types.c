#include "host/btf/types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

/* BTF from a snapshot is untrusted, and could nest without end. */
#define NESTING_MAX 16

/* BTF counts an enum's members in this many. */
#define ENUMERATOR_BITS 16

/* What only some users of a kernel look up is indexed when it is first wanted. */
typedef struct {
    GHashTable *first_declared; /* like Types.first_named, for functions and variables */
    GHashTable *enumerators;    /* name -> type id << ENUMERATOR_BITS | index */
    GHashTable *fields;         /* "TYPE PATH" -> Field: each new reader asks for the same ones */
} LateIndexes;

struct Types {
    GBytes *bytes;
    struct btf *btf;
    GHashTable *first_named; /* name -> type id; functions and variables are left out */
    guint32 *next_named;     /* type id -> the next of that name, or 0 */
    GArray *enums;           /* type ids, highest first */
    LateIndexes *late;
};

static const char *name_at(const Types *types, guint32 offset)
{
    const char *name = btf__name_by_offset(types->btf, offset);
    return name ? name : "";
}

static gboolean is_declaration(int kind)
{
    return kind == BTF_KIND_FUNC || kind == BTF_KIND_VAR;
}

static void put_first(const Types *types, GHashTable *firsts, const char *name, guint32 id)
{
    types->next_named[id] = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, name));
    g_hash_table_insert(firsts, (char *)name, GUINT_TO_POINTER(id));
}

static void index_names(Types *types)
{
    guint32 count = btf__type_cnt(types->btf);
    types->first_named = g_hash_table_new(g_str_hash, g_str_equal);
    types->next_named = g_new0(guint32, count);
    types->enums = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint32 id = count - 1; id > 0; id--) {
        const struct btf_type *type = btf__type_by_id(types->btf, id);
        if (btf_is_any_enum(type))
            g_array_append_val(types->enums, id);
        if (type->name_off && !is_declaration(btf_kind(type)))
            put_first(types, types->first_named, name_at(types, type->name_off), id);
    }
}

Types *types_new(GBytes *btf, GError **error)
{
    gsize size;
    const void *raw = g_bytes_get_data(btf, &size);
    libbpf_set_print(NULL);
    struct btf *parsed = raw && size <= G_MAXUINT32 ? btf__new(raw, size) : NULL;
    if (!parsed) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_CORRUPT,
                    "libbpf cannot read the kernel's BTF: it is damaged, or newer than libbpf %s",
                    libbpf_version_string());
        return NULL;
    }
    btf__set_pointer_size(parsed, sizeof(guint64));
    Types *types = g_new0(Types, 1);
    types->bytes = g_bytes_ref(btf);
    types->btf = parsed;
    types->late = g_new0(LateIndexes, 1);
    types->late->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    index_names(types);
    return types;
}

void types_free(Types *types)
{
    g_clear_pointer(&types->late->first_declared, g_hash_table_unref);
    g_clear_pointer(&types->late->enumerators, g_hash_table_unref);
    g_hash_table_unref(types->late->fields);
    g_free(types->late);
    g_array_unref(types->enums);
    g_free(types->next_named);
    g_hash_table_unref(types->first_named);
    btf__free(types->btf);
    g_bytes_unref(types->bytes);
    g_free(types);
}

GBytes *types_bytes(const Types *types)
{
    return types->bytes;
}

const struct btf *types_btf(const Types *types)
{
    return types->btf;
}

static guint32 first_named(const Types *types, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(types->first_named, name));
}

static guint32 first_declared(const Types *types, const char *name)
{
    LateIndexes *late = types->late;
    if (!late->first_declared) {
        late->first_declared = g_hash_table_new(g_str_hash, g_str_equal);
        for (guint32 id = btf__type_cnt(types->btf) - 1; id > 0; id--) {
            const struct btf_type *type = btf__type_by_id(types->btf, id);
            if (is_declaration(btf_kind(type)))
                put_first(types, late->first_declared, name_at(types, type->name_off), id);
        }
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(late->first_declared, name));
}

static guint32 skip_to_kind(const Types *types, guint32 id, int kind)
{
    while (id && btf_kind(btf__type_by_id(types->btf, id)) != kind)
        id = types->next_named[id];
    return id;
}

guint32 types_find(const Types *types, int kind, const char *name)
{
    guint32 first = is_declaration(kind) ? first_declared(types, name) : first_named(types, name);
    return skip_to_kind(types, first, kind);
}

guint32 types_find_next(const Types *types, guint32 id)
{
    return skip_to_kind(types, types->next_named[id], btf_kind(btf__type_by_id(types->btf, id)));
}

/* Strips typedefs and qualifiers. Gives 0, which is void, for an id that leads nowhere. */
static guint32 strip(const Types *types, guint32 id)
{
    for (guint depth = 0; depth < NESTING_MAX; depth++) {
        const struct btf_type *type = btf__type_by_id(types->btf, id);
        if (!type)
            break;
        if (!btf_is_mod(type) && !btf_is_typedef(type))
            return id;
        id = type->type;
    }
    return 0;
}

static guint32 size_of(const Types *types, guint32 id, guint depth)
{
    const struct btf_type *type = btf__type_by_id(types->btf, strip(types, id));
    if (btf_is_array(type) && depth < NESTING_MAX)
        return btf_array(type)->nelems * size_of(types, btf_array(type)->type, depth + 1);
    if (btf_is_ptr(type))
        return sizeof(guint64);
    gboolean sized =
        btf_is_int(type) || btf_is_composite(type) || btf_is_any_enum(type) || btf_is_float(type);
    return sized ? type->size : 0;
}

static Field field_of(const Types *types, guint32 id, guint32 bit_offset, guint32 bit_size)
{
    id = strip(types, id);
    Field field = {bit_offset / 8, size_of(types, id, 0), .type_id = id, .present = id != 0};
    const struct btf_type *type = btf__type_by_id(types->btf, id);
    if (btf_is_array(type)) {
        field.count = btf_array(type)->nelems;
        field.stride = size_of(types, btf_array(type)->type, 0);
    }
    if (bit_size) {
        field.bit_offset = bit_offset % 8;
        field.bit_size = MIN(bit_size, 64);
        field.size = MIN((field.bit_offset + bit_size + 7) / 8, sizeof(guint64));
    }
    return field.present ? field : (Field){0};
}

static Field find_member(const Types *types, Field outer, const char *name, guint depth)
{
    const struct btf_type *type = btf__type_by_id(types->btf, outer.type_id);
    if (!btf_is_composite(type) || depth > NESTING_MAX)
        return (Field){0};
    for (guint i = 0; i < btf_vlen(type); i++) {
        const struct btf_member *member = &btf_members(type)[i];
        if (member->name_off && !g_str_equal(name_at(types, member->name_off), name))
            continue;
        Field field =
            field_of(types, member->type, outer.offset * 8 + btf_member_bit_offset(type, i),
                     btf_member_bitfield_size(type, i));
        /* A walker sizes its copy of a struct by the struct, and trusts members to be inside. */
        if ((guint64)field.offset + field.size > (guint64)outer.offset + outer.size)
            continue;
        if (!member->name_off)
            field = find_member(types, field, name, depth + 1);
        if (field.present)
            return field;
    }
    return (Field){0};
}

static Field find_field(const Types *types, const char *type_name, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, ".", -1);
    for (guint32 id = first_named(types, type_name); id; id = types->next_named[id]) {
        if (btf_is_fwd(btf__type_by_id(types->btf, id)))
            continue;
        Field field = field_of(types, id, 0, 0);
        for (char **name = names; *name && field.present; name++)
            field = find_member(types, field, *name, 0);
        if (field.present)
            return field;
    }
    return (Field){0};
}

Field types_field(const Types *types, const char *type_name, const char *path)
{
    g_autofree char *key = g_strconcat(type_name, " ", path, NULL);
    Field *field = g_hash_table_lookup(types->late->fields, key);
    if (!field) {
        field = g_new(Field, 1);
        *field = find_field(types, type_name, path);
        g_hash_table_insert(types->late->fields, g_steal_pointer(&key), field);
    }
    return *field;
}

static const char *enumerator(const Types *types, const struct btf_type *type, guint index,
                              gint64 *value)
{
    if (btf_is_enum64(type)) {
        *value = (gint64)btf_enum64_value(&btf_enum64(type)[index]);
        return name_at(types, btf_enum64(type)[index].name_off);
    }
    gint32 raw = btf_enum(type)[index].val;
    *value = btf_kflag(type) ? (gint64)raw : (gint64)(guint32)raw;
    return name_at(types, btf_enum(type)[index].name_off);
}

/* Backwards, so that the first of several with one name is the one that stays. */
static GHashTable *index_enumerators(const Types *types)
{
    GHashTable *places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint e = 0; e < types->enums->len; e++) {
        gsize id = g_array_index(types->enums, guint32, e);
        const struct btf_type *type = btf__type_by_id(types->btf, id);
        for (guint i = btf_vlen(type); i-- > 0;) {
            gint64 value;
            g_hash_table_insert(places, (char *)enumerator(types, type, i, &value),
                                GSIZE_TO_POINTER(id << ENUMERATOR_BITS | i));
        }
    }
    return places;
}

Constant types_constant(const Types *types, const char *name)
{
    if (!types->late->enumerators)
        types->late->enumerators = index_enumerators(types);
    gsize place = GPOINTER_TO_SIZE(g_hash_table_lookup(types->late->enumerators, name));
    Constant constant = {.present = place != 0};
    if (place)
        enumerator(types, btf__type_by_id(types->btf, place >> ENUMERATOR_BITS),
                   place % (1 << ENUMERATOR_BITS), &constant.value);
    return constant;
}

const char *types_enumerator_name(const Types *types, const char *enum_name, gint64 value)
{
    for (guint32 id = first_named(types, enum_name); id; id = types->next_named[id]) {
        const struct btf_type *type = btf__type_by_id(types->btf, strip(types, id));
        for (guint i = 0; btf_is_any_enum(type) && i < btf_vlen(type); i++) {
            gint64 found;
            const char *name = enumerator(types, type, i, &found);
            if (found == value)
                return name;
        }
    }
    return NULL;
}

Field field_element(Field array, guint index)
{
    if (!array.present || !array.stride || (array.count && index >= array.count))
        return (Field){0};
    return (Field){array.offset + index * array.stride, array.stride, .present = TRUE};
}

guint64 field_get(const void *copy, Field field)
{
    const guint8 *bytes = (const guint8 *)copy + field.offset;
    guint64 value = 0;
    /* The usual sizes become single loads. */
    if (field.size >= sizeof(guint64))
        memcpy(&value, bytes, sizeof(guint64));
    else if (field.size == sizeof(guint32))
        memcpy(&value, bytes, sizeof(guint32));
    else
        memcpy(&value, bytes, field.size);
    if (field.bit_size)
        value = value >> field.bit_offset & G_MAXUINT64 >> (64 - field.bit_size);
    return value;
}
