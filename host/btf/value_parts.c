#include "host/btf/value_parts.h"

#include <bpf/btf.h>

const char *value_name_at(const struct btf *btf, guint32 offset)
{
    const char *name = btf__name_by_offset(btf, offset);
    return name ? name : "";
}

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

/* libbpf's own functions for this trust the ids in the BTF. */
static const struct btf_type *resolve(const struct btf *btf, guint32 *id)
{
    for (guint depth = 0; depth < VALUE_DEPTH_MAX; depth++) {
        const struct btf_type *type = btf__type_by_id(btf, *id);
        if (!type || !(btf_is_mod(type) || btf_is_typedef(type) || btf_is_var(type)))
            return type;
        *id = type->type;
    }
    return NULL;
}

/* Above G_MAXUINT32 for a type that has no size. */
static guint64 size_of(const struct btf *btf, guint32 id)
{
    guint64 count = 1;
    for (guint depth = 0; depth < VALUE_DEPTH_MAX && count <= G_MAXUINT32; depth++) {
        const struct btf_type *type = resolve(btf, &id);
        if (!type)
            break;
        if (btf_is_ptr(type))
            return count * sizeof(guint64);
        if (btf_is_int(type) || btf_is_any_enum(type) || btf_is_composite(type) ||
            btf_is_float(type) || btf_is_datasec(type))
            return count * type->size;
        if (!btf_is_array(type))
            break;
        count *= btf_array(type)->nelems;
        id = btf_array(type)->type;
    }
    return G_MAXUINT64;
}

static const char *enumerator_for(const struct btf *btf, const struct btf_type *type, guint64 bits)
{
    for (guint i = 0; i < btf_vlen(type); i++) {
        if (btf_is_enum64(type) && btf_enum64_value(&btf_enum64(type)[i]) == bits)
            return value_name_at(btf, btf_enum64(type)[i].name_off);
        if (btf_is_enum(type) && (guint32)btf_enum(type)[i].val == (guint32)bits)
            return value_name_at(btf, btf_enum(type)[i].name_off);
    }
    return NULL;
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
static gssize text_length(const TypedValue *value, const struct btf_type *array)
{
    guint32 id = btf_array(array)->type;
    const struct btf_type *element = resolve(value->btf, &id);
    if (!value->bytes || !element || !btf_is_int(element) || element->size != 1 ||
        strcmp(value_name_at(value->btf, element->name_off), "char") != 0)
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
    ValueParts parts = {VALUE_SHAPE_BYTES, *value};
    if (!value->btf || !value->type_id)
        return parts;

    const struct btf_type *type = resolve(value->btf, &parts.value.type_id);
    guint64 size = size_of(value->btf, value->type_id);
    if (value->bit_size && size <= G_MAXUINT32)
        size = (value->bit_offset + value->bit_size + 7) / 8;
    else
        parts.value.bit_offset = 0;
    if (!type || size > value->size || (value->bit_size && size > sizeof(unsigned __int128)))
        return (ValueParts){VALUE_SHAPE_UNREADABLE};
    parts.value.size = size;

    if (btf_is_array(type)) {
        gssize length = text_length(&parts.value, type);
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
        if (btf_is_any_enum(type))
            parts.enumerator = enumerator_for(value->btf, type, parts.bits);
    }
    return parts;
}

/* Fills in all of @part but its bytes and size, and returns its offset in bits. */
static guint64 place_part(const struct btf_type *whole, guint index, TypedValue *part,
                          guint32 *name_offset)
{
    if (btf_is_array(whole)) {
        part->type_id = btf_array(whole)->type;
        return 8 * (guint64)index * size_of(part->btf, part->type_id);
    }
    if (btf_is_datasec(whole)) {
        part->type_id = btf_var_secinfos(whole)[index].type;
        const struct btf_type *variable = btf__type_by_id(part->btf, part->type_id);
        *name_offset = variable ? variable->name_off : 0;
        return 8 * (guint64)btf_var_secinfos(whole)[index].offset;
    }

    part->type_id = btf_members(whole)[index].type;
    part->bit_size = btf_member_bitfield_size(whole, index);
    *name_offset = btf_members(whole)[index].name_off;
    guint64 offset = btf_member_bit_offset(whole, index);

    /* Older BTF puts a bit field's width in its integer type. */
    guint32 id = part->type_id;
    const struct btf_type *type = resolve(part->btf, &id);
    if (!part->bit_size && type && btf_is_int(type) &&
        btf_int_bits(type) < 8 * (guint64)type->size) {
        part->bit_size = btf_int_bits(type);
        offset += btf_int_offset(type);
    }
    return offset;
}

TypedValue value_part(const ValueParts *whole, guint index, const char **name, gsize *offset)
{
    const TypedValue *value = &whole->value;
    TypedValue part = {value->btf};
    guint32 name_offset = 0;
    guint64 bits =
        place_part(btf__type_by_id(value->btf, value->type_id), index, &part, &name_offset);
    gsize start = MIN(bits / 8, value->size);

    part.bytes = value->bytes ? (const guint8 *)value->bytes + start : NULL;
    part.size = value->size - start;
    part.bit_offset = bits % 8;
    if (name)
        *name = value_name_at(value->btf, name_offset);
    if (offset)
        *offset = start;
    return part;
}

gboolean typed_value_number(const TypedValue *value, double *out)
{
    ValueParts parts = value_parts(value);
    *out = parts.number;
    return parts.shape >= VALUE_SHAPE_BOOL && parts.shape <= VALUE_SHAPE_FLOAT;
}
