#include "tests/support/fake/types.h"

#include "tests/support/test.h"

#include <bpf/btf.h>

struct FakeTypes {
    struct btf *btf;
    Types *parsed; /* NULL when out of date */
};

typedef struct {
    char *name;
    int type;
    guint offset_bits, size_bits;
} Member;

FakeTypes *fake_types_new(void)
{
    FakeTypes *fake = test_keep(g_new0(FakeTypes, 1));
    fake->btf = btf__new_empty();
    btf__set_pointer_size(fake->btf, 8);
    btf__add_int(fake->btf, "char", 1, BTF_INT_SIGNED);
    btf__add_int(fake->btf, "bool", 1, BTF_INT_BOOL);
    for (guint size = 1; size <= 8; size *= 2) {
        btf__add_int(fake->btf, test_format("u%u", size * 8), size, 0);
        btf__add_int(fake->btf, test_format("s%u", size * 8), size, BTF_INT_SIGNED);
    }
    return fake;
}

static int find_type(FakeTypes *fake, const char *name)
{
    if (g_str_equal(name, "ptr"))
        return btf__add_ptr(fake->btf, 0);
    if (g_str_has_suffix(name, "*")) {
        const char *target = test_format("%.*s", (int)strlen(name) - 1, name);
        int id = btf__find_by_name(fake->btf, target);
        return btf__add_ptr(fake->btf,
                            id > 0 ? id : btf__add_fwd(fake->btf, target, BTF_FWD_STRUCT));
    }
    for (int id = (int)btf__type_cnt(fake->btf) - 1; id > 0; id--) {
        const struct btf_type *type = btf__type_by_id(fake->btf, id);
        if (g_str_equal(btf__name_by_offset(fake->btf, type->name_off), name))
            return id;
    }
    ck_abort_msg("the fake kernel has no type %s", name);
    return 0;
}

size_t fake_types_size(FakeTypes *fake, const char *name)
{
    return btf__resolve_size(fake->btf, find_type(fake, name));
}

static Member parse_member(FakeTypes *fake, const char *declaration)
{
    g_auto(GStrv) words = g_strsplit(declaration, " ", 2);
    ck_assert_msg(words[0] && words[1], "\"%s\" is not TYPE NAME", declaration);
    Member member = {.name = test_format("%s", words[1]), .type = find_type(fake, words[0])};
    char *colon = strchr(member.name, ':');
    if (colon) {
        member.size_bits = g_ascii_strtoull(colon + 1, NULL, 10);
        *colon = '\0';
    }
    for (char *bracket; (bracket = strrchr(member.name, '['));) {
        member.type = btf__add_array(fake->btf, find_type(fake, "u32"), member.type,
                                     g_ascii_strtoull(bracket + 1, NULL, 10));
        *bracket = '\0';
    }
    return member;
}

void fake_types_add_struct(FakeTypes *fake, const char *name, const char *members)
{
    g_autoptr(GArray) parsed = g_array_new(FALSE, FALSE, sizeof(Member));
    g_auto(GStrv) declarations = g_strsplit(members, ";", -1);
    guint bits = 0, widest = 8;
    for (char **declaration = declarations; *declaration; declaration++) {
        if (!*g_strstrip(*declaration))
            continue;
        Member member = parse_member(fake, *declaration);
        guint align = 8 * MAX(btf__align_of(fake->btf, member.type), 1);
        widest = MAX(widest, align);
        gboolean packs = member.size_bits && bits % align + member.size_bits <= align;
        member.offset_bits = packs ? bits : (bits + align - 1) / align * align;
        bits =
            member.offset_bits +
            (member.size_bits ? member.size_bits : 8 * btf__resolve_size(fake->btf, member.type));
        g_array_append_val(parsed, member);
    }
    btf__add_struct(fake->btf, name, (bits + widest - 1) / widest * widest / 8);
    for (guint i = 0; i < parsed->len; i++) {
        const Member *member = &g_array_index(parsed, Member, i);
        btf__add_field(fake->btf, member->name, member->type, member->offset_bits,
                       member->size_bits);
    }
    fake->parsed = NULL;
}

void fake_types_add_enum(FakeTypes *fake, const char *name, const char *enumerators)
{
    btf__add_enum(fake->btf, name, 4);
    g_auto(GStrv) words = g_strsplit(enumerators, " ", -1);
    gint64 value = 0;
    for (char **word = words; *word; word++) {
        g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
        if (pair[0] && pair[1])
            value = g_ascii_strtoll(pair[1], NULL, 0);
        if (pair[0])
            btf__add_enum_value(fake->btf, pair[0], value++);
    }
    fake->parsed = NULL;
}

void fake_types_add_percpu(FakeTypes *fake, const char *name, const char *type)
{
    guint size = fake_types_size(fake, type);
    int variable = btf__add_var(fake->btf, name, BTF_VAR_GLOBAL_ALLOCATED, find_type(fake, type));
    btf__add_datasec(fake->btf, ".data..percpu", size);
    btf__add_datasec_var_info(fake->btf, variable, 0, size);
    fake->parsed = NULL;
}

const Types *fake_types_get(FakeTypes *fake)
{
    if (!fake->parsed) {
        guint32 size;
        const void *raw = btf__raw_data(fake->btf, &size);
        g_autoptr(GBytes) bytes = g_bytes_new(raw, size);
        g_autoptr(GError) error = NULL;
        fake->parsed = test_keep(types_new(bytes, &error));
        assert_no_error(error);
    }
    return fake->parsed;
}
