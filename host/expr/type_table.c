#include "host/expr/type_table.h"

/* BTF may come from a damaged snapshot, in which types refer to each other in a circle. */
#define NESTING_MAX 32
#define ANONYMOUS_MEMBERS_MAX 256

/* Four sizes, signed and unsigned. A kernel uses them all within its first few files. */
#define INTEGER_TYPES 8

struct TypeTable {
    const Types *kernel;
    /* Split from the kernel's. Only nameless types are added: looking a name up would make
     * libbpf move the kernel's BTF, which others point into. */
    struct btf *btf;
    guint32 integers[9][2]; /* by size and signedness */
    guint32 per_cpu_section;
};

static void find_integers(TypeTable *table)
{
    guint found = 0;
    for (guint32 id = 1; id < btf__type_cnt(table->btf) && found < INTEGER_TYPES; id++) {
        const struct btf_type *type = btf__type_by_id(table->btf, id);
        if (!btf_is_int(type) || type->size > 8 || (btf_int_encoding(type) & BTF_INT_BOOL))
            continue;
        guint32 *slot = &table->integers[type->size][!!(btf_int_encoding(type) & BTF_INT_SIGNED)];
        if (!*slot) {
            *slot = id;
            found++;
        }
    }
}

TypeTable *type_table_new(const Types *kernel, GError **error)
{
    struct btf *btf = btf__new_empty_split((struct btf *)types_btf(kernel));
    if (!btf) {
        (void)host_fail(error, HOST_ERROR_FAILED, "cannot extend the BTF: %s", g_strerror(errno));
        return NULL;
    }
    btf__set_pointer_size(btf, sizeof(guint64));
    TypeTable *table = g_new0(TypeTable, 1);
    table->kernel = kernel;
    table->btf = btf;
    table->per_cpu_section = types_find(kernel, BTF_KIND_DATASEC, ".data..percpu");
    find_integers(table);
    return table;
}

void type_table_free(TypeTable *table)
{
    btf__free(table->btf);
    g_free(table);
}

const struct btf *type_table_btf(const TypeTable *table)
{
    return table->btf;
}

/* An id that is out of range is void. */
static const struct btf_type *get(const TypeTable *table, guint32 id)
{
    return btf__type_by_id(table->btf, id < btf__type_cnt(table->btf) ? id : 0);
}

static const char *name_at(const TypeTable *table, guint32 offset)
{
    const char *name = btf__name_by_offset(table->btf, offset);
    return name ? name : "";
}

guint32 type_strip(const TypeTable *table, guint32 id)
{
    for (guint depth = 0; depth < NESTING_MAX; depth++) {
        const struct btf_type *type = get(table, id);
        if (btf_is_fwd(type)) {
            int kind = btf_kflag(type) ? BTF_KIND_UNION : BTF_KIND_STRUCT;
            guint32 defined = type_named(table, kind, name_at(table, type->name_off));
            return defined ? defined : id;
        }
        if (!btf_is_mod(type) && !btf_is_typedef(type))
            return id;
        id = type->type;
    }
    return 0;
}

static const struct btf_type *stripped(const TypeTable *table, guint32 id)
{
    return get(table, type_strip(table, id));
}

int type_kind(const TypeTable *table, guint32 id)
{
    return btf_kind(stripped(table, id));
}

guint64 type_size(const TypeTable *table, guint32 id)
{
    id = type_strip(table, id);
    gint64 size = id < btf__type_cnt(table->btf) ? btf__resolve_size(table->btf, id) : 0;
    return MAX(size, 0);
}

gboolean type_is_integer(const TypeTable *table, guint32 id)
{
    const struct btf_type *type = stripped(table, id);
    return (btf_is_int(type) || btf_is_any_enum(type)) && type->size > 0 && type->size <= 8;
}

gboolean type_is_signed(const TypeTable *table, guint32 id)
{
    const struct btf_type *type = stripped(table, id);
    if (btf_is_any_enum(type))
        return btf_kflag(type);
    return btf_is_int(type) && (btf_int_encoding(type) & BTF_INT_SIGNED);
}

gboolean type_is_composite(const TypeTable *table, guint32 id)
{
    return btf_is_composite(stripped(table, id));
}

gboolean type_has_elements(const TypeTable *table, guint32 id)
{
    const struct btf_type *type = stripped(table, id);
    return btf_is_ptr(type) || btf_is_array(type);
}

guint32 type_element(const TypeTable *table, guint32 id)
{
    const struct btf_type *type = stripped(table, id);
    return btf_is_array(type) ? btf_array(type)->type : type->type;
}

guint32 type_length(const TypeTable *table, guint32 id)
{
    return btf_array(stripped(table, id))->nelems;
}

guint32 type_named(const TypeTable *table, int kind, const char *name)
{
    guint32 best = types_find(table->kernel, kind, name);
    if (!best || !btf_is_composite(get(table, best)))
        return best;
    for (guint32 id = best; id; id = types_find_next(table->kernel, id))
        if (get(table, id)->size > get(table, best)->size)
            best = id;
    return best;
}

guint32 type_integer(const TypeTable *table, guint size, gboolean is_signed)
{
    return table->integers[size][!!is_signed];
}

guint32 type_pointer_to(TypeTable *table, guint32 id)
{
    int added = btf__add_ptr(table->btf, id);
    return MAX(added, 0);
}

guint32 type_array_of(TypeTable *table, guint32 id, guint32 count)
{
    int added = btf__add_array(table->btf, type_integer(table, 8, FALSE), id, count);
    return MAX(added, 0);
}

static void add_members(const TypeTable *table, guint32 id, guint64 bit_offset, guint *budget,
                        GArray *members)
{
    const struct btf_type *type = stripped(table, id);
    if (!btf_is_composite(type) || *budget == 0)
        return;
    --*budget;
    for (guint i = 0; i < btf_vlen(type); i++) {
        const struct btf_member *raw = &btf_members(type)[i];
        TypeMember member = {name_at(table, raw->name_off), raw->type,
                             bit_offset + btf_member_bit_offset(type, i),
                             btf_member_bitfield_size(type, i)};
        if (*member.name)
            g_array_append_val(members, member);
        else
            add_members(table, member.type, member.bit_offset, budget, members);
    }
}

GArray *type_members(const TypeTable *table, guint32 id)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(TypeMember));
    guint budget = ANONYMOUS_MEMBERS_MAX;
    add_members(table, id, 0, &budget, members);
    return members;
}

guint32 type_of_variable(const TypeTable *table, const char *name, gboolean *per_cpu)
{
    guint32 variable = types_find(table->kernel, BTF_KIND_VAR, name);
    const struct btf_type *section = get(table, table->per_cpu_section);
    *per_cpu = FALSE;
    for (guint i = 0; variable && i < btf_vlen(section); i++)
        *per_cpu |= btf_var_secinfos(section)[i].type == variable;
    return variable ? get(table, variable)->type : 0;
}
