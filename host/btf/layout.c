#include "host/btf/layout.h"
#include "host/btf/private.h"

/* Absent unless it lies within @outer: a walker sizes its copy of a struct by the struct. */
static Field field_of(const Types *types, Field outer, const TypeMember *member)
{
    Field field = {.type_id = type_resolve(types, member->type), .present = TRUE};
    if (!type_measure(types, field.type_id, &field.size))
        return (Field){0};
    if (type_kind(types, field.type_id) == BTF_KIND_ARRAY) {
        field.count = type_length(types, field.type_id);
        field.stride = type_size(types, type_element(types, field.type_id));
    }
    if (member->bit_size) {
        field.bit_offset = member->bit_offset % 8;
        field.bit_size = MIN(member->bit_size, 64);
        field.size = MIN((field.bit_offset + member->bit_size + 7) / 8, sizeof(guint64));
    }
    field.offset = outer.offset + member->bit_offset / 8;
    return member->bit_offset / 8 + field.size <= outer.size ? field : (Field){0};
}

static Field find_field(const Types *types, const char *type_name, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, ".", -1);
    for (guint32 id = types_first_named(types, type_name); id; id = types_next_named(types, id)) {
        if (btf_is_fwd(types_record(types, id)))
            continue;
        TypeMember member = {.type = id};
        Field field = field_of(types, (Field){.size = G_MAXUINT32}, &member);
        for (char **name = names; *name && field.present; name++)
            field = type_find_member(types, field.type_id, *name, &member)
                        ? field_of(types, field, &member)
                        : (Field){0};
        if (field.present)
            return field;
    }
    return (Field){0};
}

Field types_field(const Types *types, const char *type_name, const char *path)
{
    g_autofree char *key = g_strconcat(type_name, " ", path, NULL);
    Field *field = g_hash_table_lookup(types_field_cache(types), key);
    if (!field) {
        field = g_new(Field, 1);
        *field = find_field(types, type_name, path);
        g_hash_table_insert(types_field_cache(types), g_steal_pointer(&key), field);
    }
    return *field;
}

Field field_element(Field array, guint index)
{
    if (!array.present || !array.stride || (array.count && index >= array.count))
        return (Field){0};
    return (Field){
        .offset = array.offset + index * array.stride, .size = array.stride, .present = TRUE};
}

static gboolean resolve(const Types *types, const FieldSpec *spec, void *slot)
{
    for (guint i = 0; i < G_N_ELEMENTS(spec->names) && spec->names[i]; i++) {
        if (spec->type_name) {
            Field *field = slot;
            *field = types_field(types, spec->type_name, spec->names[i]);
            if (field->present)
                return TRUE;
        } else {
            Constant *constant = slot;
            *constant = types_constant(types, spec->names[i]);
            if (constant->present)
                return TRUE;
        }
    }
    return FALSE;
}

gboolean layout_resolve(const Types *types, const FieldSpec *specs, size_t count, void *layout,
                        GError **error)
{
    for (const FieldSpec *spec = specs; spec < specs + count; spec++) {
        if (resolve(types, spec, (char *)layout + spec->slot) || !spec->required)
            continue;
        const char *type = spec->type_name ? spec->type_name : "";
        return host_fail(error, HOST_ERROR_MISSING, "the kernel's BTF has no %s%s%s", type,
                         *type && *spec->names[0] ? "." : "", spec->names[0]);
    }
    return TRUE;
}
