/* The members of a type, looking inside anonymous ones. */
#include "host/btf/private.h"

/* In one walk: anonymous unions that hold each other multiply without end. */
#define RECORDS_MAX 256
#define MEMBERS_MAX 200000

typedef struct {
    const Types *types;
    const char *wanted; /* or NULL for every member */
    GArray *found;      /* TypeMember */
    guint records, members;
} MemberWalk;

static const char *member_name(const Types *types, const struct btf_type *record, guint index)
{
    return types_string(types,
                        btf_is_datasec(record)
                            ? types_record(types, btf_var_secinfos(record)[index].type)->name_off
                            : btf_members(record)[index].name_off);
}

TypeMember record_member(const Types *types, const struct btf_type *record, guint index)
{
    TypeMember member = {.name = member_name(types, record, index)};
    if (btf_is_datasec(record)) {
        member.type = btf_var_secinfos(record)[index].type;
        member.bit_offset = 8 * (guint64)btf_var_secinfos(record)[index].offset;
        return member;
    }
    member.type = btf_members(record)[index].type;
    member.bit_offset = btf_member_bit_offset(record, index);
    member.bit_size = btf_member_bitfield_size(record, index);

    /* Older BTF puts a bit field's width in its integer type. */
    const struct btf_type *own = type_record(types, member.type);
    if (!member.bit_size && btf_is_int(own) && btf_int_bits(own) < 8 * (guint64)own->size) {
        member.bit_size = btf_int_bits(own);
        member.bit_offset += btf_int_offset(own);
    }
    return member;
}

static void walk_members(MemberWalk *walk, guint32 id, guint64 bit_offset, guint depth)
{
    const struct btf_type *record = type_record(walk->types, id);
    if (!(btf_is_composite(record) || btf_is_datasec(record)) || depth > TYPE_NESTING_MAX ||
        ++walk->records > RECORDS_MAX)
        return;
    for (guint i = 0; i < btf_vlen(record) && !(walk->wanted && walk->found->len) &&
                      ++walk->members <= MEMBERS_MAX;
         i++) {
        const char *name = member_name(walk->types, record, i);
        if (*name && walk->wanted && !g_str_equal(name, walk->wanted))
            continue;
        TypeMember member = record_member(walk->types, record, i);
        member.bit_offset += bit_offset;
        if (*name)
            g_array_append_val(walk->found, member);
        else
            walk_members(walk, member.type, member.bit_offset, depth + 1);
    }
}

GArray *type_members(const Types *types, guint32 id)
{
    MemberWalk walk = {.types = types, .found = g_array_new(FALSE, FALSE, sizeof(TypeMember))};
    walk_members(&walk, id, 0, 0);
    return walk.found;
}

gboolean type_find_member(const Types *types, guint32 id, const char *name, TypeMember *out)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(TypeMember));
    walk_members(&(MemberWalk){.types = types, .wanted = name, .found = found}, id, 0, 0);
    if (found->len)
        *out = g_array_index(found, TypeMember, 0);
    return found->len > 0;
}

GArray *type_parameters(const Types *types, guint32 id)
{
    const struct btf_type *record = type_record(types, id);
    GArray *parameters = g_array_new(FALSE, FALSE, sizeof(TypeMember));
    for (guint i = 0; btf_is_func_proto(record) && i < btf_vlen(record); i++) {
        TypeMember parameter = {.name = types_string(types, btf_params(record)[i].name_off),
                                .type = btf_params(record)[i].type};
        g_array_append_val(parameters, parameter);
    }
    return parameters;
}
