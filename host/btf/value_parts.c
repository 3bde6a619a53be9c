#include "host/btf/value_parts.h"
#include "host/btf/private.h"

void value_append_escaped(GString *text, const char *bytes, gsize size)
{
    g_autofree char *terminated = g_strndup(bytes, size);
    g_autofree char *escaped = g_strescape(terminated, NULL);
    g_string_append(text, escaped);
}

char *value_hex(const TypedValue *value)
{
    GString *text = g_string_sized_new(2 * value->size);
    for (gsize i = 0; i < value->size; i++)
        g_string_append_printf(text, "%02x", ((const guint8 *)value->bytes)[i]);
    return g_string_free(text, FALSE);
}

static void read_scalar(ValueParts *parts)
{
    const TypedValue *value = &parts->value;
    unsigned __int128 window = 0; /* a bit field of 64 bits can lie across 9 bytes */
    guint width = value->bit_size ? value->bit_size : 8 * value->size;
    memcpy(&window, value->bytes, value->size);
    guint64 aligned = (guint64)(window >> value->bit_offset) << (64 - width);

    if (parts->shape == VALUE_SHAPE_SIGNED) {
        parts->bits = (gint64)aligned >> (64 - width);
        parts->number = (double)(gint64)parts->bits;
    } else {
        parts->bits = aligned >> (64 - width);
        parts->number = (double)parts->bits;
    }
    if (parts->shape == VALUE_SHAPE_FLOAT) {
        float single;
        memcpy(&single, &parts->bits, sizeof single);
        memcpy(&parts->number, &parts->bits, sizeof parts->number);
        if (value->size == sizeof single)
            parts->number = single;
    }
}

static ValueShape scalar_shape(const struct btf_type *type, const TypedValue *value)
{
    if (value->bit_size ? value->bit_size > 64 : value->size == 0 || value->size > 8)
        return VALUE_SHAPE_BYTES;
    if (btf_is_ptr(type))
        return VALUE_SHAPE_POINTER;
    if (btf_is_float(type))
        return value->size == 4 || value->size == 8 ? VALUE_SHAPE_FLOAT : VALUE_SHAPE_BYTES;
    if (btf_is_any_enum(type))
        return btf_kflag(type) ? VALUE_SHAPE_SIGNED : VALUE_SHAPE_UNSIGNED;
    if (btf_int_encoding(type) & BTF_INT_BOOL)
        return VALUE_SHAPE_BOOL;
    return btf_int_encoding(type) & BTF_INT_SIGNED ? VALUE_SHAPE_SIGNED : VALUE_SHAPE_UNSIGNED;
}

/* The length of the text in an array of char, or -1 if it holds something else. */
static gssize text_length(const TypedValue *value)
{
    guint32 element = type_element(value->types, value->type_id);
    if (!value->bytes || type_kind(value->types, element) != BTF_KIND_INT ||
        type_size(value->types, element) != 1 ||
        !g_str_equal(type_name(value->types, element), "char"))
        return -1;

    const char *bytes = value->bytes;
    gsize length = strnlen(bytes, value->size);
    for (gsize i = 0; i < length; i++) {
        if (g_ascii_iscntrl(bytes[i]) && !g_ascii_isspace(bytes[i]))
            return -1;
    }
    return g_utf8_validate_len(bytes, length, NULL) ? (gssize)length : -1;
}

ValueParts value_parts(const TypedValue *value)
{
    ValueParts parts = {.shape = VALUE_SHAPE_BYTES, .value = *value};
    if (!value->types || !value->type_id)
        return parts;

    parts.value.type_id = type_resolve(value->types, value->type_id);
    const struct btf_type *type = types_record(value->types, parts.value.type_id);
    guint32 size = 0;
    gboolean has_size = type_measure(value->types, parts.value.type_id, &size);
    if (value->bit_size)
        size = (value->bit_offset + value->bit_size + 7) / 8;
    else
        parts.value.bit_offset = 0;
    if (!has_size || size > value->size || (value->bit_size && size > sizeof(unsigned __int128)))
        return (ValueParts){.shape = VALUE_SHAPE_UNREADABLE};
    parts.value.size = size;

    if (btf_is_array(type)) {
        gssize length = text_length(&parts.value);
        parts.shape = length < 0 ? VALUE_SHAPE_ARRAY : VALUE_SHAPE_TEXT;
        parts.count = length < 0 ? btf_array(type)->nelems : length;
    } else if (btf_is_composite(type) || btf_is_datasec(type)) {
        parts.shape = VALUE_SHAPE_RECORD;
        parts.count = btf_vlen(type);
    } else {
        parts.shape = scalar_shape(type, &parts.value);
        if (parts.shape == VALUE_SHAPE_BYTES || !value->bytes)
            return parts;
        read_scalar(&parts);
        parts.enumerator = record_enumerator_name(value->types, type, parts.bits);
    }
    return parts;
}

TypedValue value_member(const ValueParts *whole, const TypeMember *member, gsize *offset)
{
    const TypedValue *value = &whole->value;
    gsize start = MIN(member->bit_offset / 8, value->size);
    if (offset)
        *offset = start;
    return (TypedValue){.types = value->types,
                        .type_id = member->type,
                        .bytes = value->bytes ? (const guint8 *)value->bytes + start : NULL,
                        .size = value->size - start,
                        .bit_offset = member->bit_offset % 8,
                        .bit_size = member->bit_size};
}

TypedValue value_part(const ValueParts *whole, guint index, const char **name, gsize *offset)
{
    const Types *types = whole->value.types;
    const struct btf_type *record = types_record(types, whole->value.type_id);
    TypeMember part = {.name = ""};
    if (btf_is_array(record)) {
        part.type = btf_array(record)->type;
        part.bit_offset = 8 * (guint64)index * type_size(types, part.type);
    } else {
        part = record_member(types, record, index);
    }
    if (name)
        *name = part.name;
    return value_member(whole, &part, offset);
}

gboolean typed_value_number(const TypedValue *value, double *out)
{
    ValueParts parts = value_parts(value);
    *out = parts.number;
    return parts.shape >= VALUE_SHAPE_BOOL && parts.shape <= VALUE_SHAPE_FLOAT;
}
