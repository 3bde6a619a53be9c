/* What a type is, once its typedefs are gone. libbpf's own functions for this trust the ids. */
#include "host/btf/private.h"

guint32 type_resolve(const Types *types, guint32 id)
{
    for (guint depth = 0; depth < TYPE_NESTING_MAX && id < types_count(types); depth++) {
        const struct btf_type *record = types_record(types, id);
        if (btf_is_fwd(record)) {
            guint32 defined =
                types_find(types, btf_kflag(record) ? BTF_KIND_UNION : BTF_KIND_STRUCT,
                           types_string(types, record->name_off));
            return defined ? defined : id;
        }
        if (!btf_is_mod(record) && !btf_is_typedef(record) && !btf_is_var(record))
            return id;
        id = record->type;
    }
    return 0;
}

const struct btf_type *type_record(const Types *types, guint32 id)
{
    return types_record(types, type_resolve(types, id));
}

gboolean type_measure(const Types *types, guint32 id, guint32 *size)
{
    guint32 count = 1;
    const struct btf_type *record = type_record(types, id);
    for (guint depth = 0; btf_is_array(record); depth++) {
        if (depth == TYPE_NESTING_MAX ||
            !g_uint_checked_mul(&count, count, btf_array(record)->nelems))
            return FALSE;
        record = type_record(types, btf_array(record)->type);
    }
    if (btf_is_ptr(record))
        return g_uint_checked_mul(size, count, sizeof(guint64));
    return (btf_is_int(record) || btf_is_any_enum(record) || btf_is_composite(record) ||
            btf_is_float(record) || btf_is_datasec(record)) &&
           g_uint_checked_mul(size, count, record->size);
}

guint32 type_size(const Types *types, guint32 id)
{
    guint32 size;
    return type_measure(types, id, &size) ? size : 0;
}

int type_kind(const Types *types, guint32 id)
{
    return btf_kind(type_record(types, id));
}

const char *type_name(const Types *types, guint32 id)
{
    return types_string(types, type_record(types, id)->name_off);
}

gboolean type_is_integer(const Types *types, guint32 id)
{
    const struct btf_type *record = type_record(types, id);
    return (btf_is_int(record) || btf_is_any_enum(record)) && record->size > 0 && record->size <= 8;
}

gboolean type_is_signed(const Types *types, guint32 id)
{
    const struct btf_type *record = type_record(types, id);
    if (btf_is_any_enum(record))
        return btf_kflag(record);
    return btf_is_int(record) && (btf_int_encoding(record) & BTF_INT_SIGNED);
}

gboolean type_is_bool(const Types *types, guint32 id)
{
    const struct btf_type *record = type_record(types, id);
    return btf_is_int(record) && (btf_int_encoding(record) & BTF_INT_BOOL);
}

gboolean type_is_composite(const Types *types, guint32 id)
{
    return btf_is_composite(type_record(types, id));
}

gboolean type_has_elements(const Types *types, guint32 id)
{
    const struct btf_type *record = type_record(types, id);
    return btf_is_ptr(record) || btf_is_array(record);
}

guint32 type_length(const Types *types, guint32 id)
{
    const struct btf_type *record = type_record(types, id);
    return btf_is_array(record) ? btf_array(record)->nelems : 0;
}

guint32 type_element(const Types *types, guint32 id)
{
    const struct btf_type *record = type_record(types, id);
    if (btf_is_array(record))
        return btf_array(record)->type;
    return btf_is_ptr(record) || btf_is_func_proto(record) ? record->type : 0;
}

const char *types_enumerator_name(const Types *types, const char *enum_name, gint64 value)
{
    const char *name = NULL;
    for (guint32 id = types_first_named(types, enum_name); id && !name;
         id = types_next_named(types, id))
        name = record_enumerator_name(types, type_record(types, id), value);
    return name;
}
