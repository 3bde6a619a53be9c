#include "host/btf/value.h"
#include "host/btf/private.h"
#include "tests/support/test.h"

#include <bpf/btf.h>

typedef enum { RED, GREEN = 5 } Colour;

typedef struct {
    gint32 below;
    Colour colour;
    guint64 huge;
    char name[8];
    guint16 list[3];
    gint16 small : 5, wide : 11;
    union {
        guint32 word;
        guint8 octets[4];
    };
    _Bool flag;
    void *next;
    double ratio;
} Sample;

static const Sample sample = {-7,  GREEN,        G_MAXUINT64, "a\"b\n",     {1, 2, 3}, -3,
                              900, {0x04030201}, 1,           (void *)0xfe, 0.5};

static int add_array(struct btf *btf, int element, guint count)
{
    return btf__add_array(btf, 1, element, count);
}

#define ADD_MEMBER(btf, member, type)                                                              \
    btf__add_field(btf, #member, type, 8 * offsetof(Sample, member), 0)

/* The BTF of Sample, as the last type. */
static struct btf *sample_btf(void)
{
    struct btf *btf = test_keep(btf__new_empty());
    int s32 = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
    int s16 = btf__add_int(btf, "short", 2, BTF_INT_SIGNED);
    int u32 = btf__add_int(btf, "unsigned int", 4, 0);
    int u64 = btf__add_typedef(btf, "u64", btf__add_int(btf, "unsigned long", 8, 0));
    int name = add_array(btf, btf__add_int(btf, "char", 1, BTF_INT_SIGNED), 8);
    int list = add_array(btf, btf__add_int(btf, "unsigned short", 2, 0), 3);
    int octets = add_array(btf, btf__add_int(btf, "unsigned char", 1, 0), 4);
    int flag = btf__add_int(btf, "_Bool", 1, BTF_INT_BOOL);
    int pointer = btf__add_ptr(btf, 0), real = btf__add_float(btf, "double", 8);
    int colour = btf__add_enum(btf, "colour", 4);
    btf__add_enum_value(btf, "RED", RED);
    btf__add_enum_value(btf, "GREEN", GREEN);
    int either = btf__add_union(btf, NULL, 4);
    btf__add_field(btf, "word", u32, 0, 0);
    btf__add_field(btf, "octets", octets, 0, 0);

    btf__add_struct(btf, "sample", sizeof(Sample));
    ADD_MEMBER(btf, below, s32);
    ADD_MEMBER(btf, colour, colour);
    ADD_MEMBER(btf, huge, u64);
    ADD_MEMBER(btf, name, name);
    ADD_MEMBER(btf, list, list);
    guint bits = 8 * (offsetof(Sample, list) + sizeof sample.list);
    btf__add_field(btf, "small", s16, bits, 5);
    btf__add_field(btf, "wide", s16, bits + 5, 11);
    btf__add_field(btf, NULL, either, 8 * offsetof(Sample, word), 0);
    ADD_MEMBER(btf, flag, flag);
    ADD_MEMBER(btf, next, pointer);
    ADD_MEMBER(btf, ratio, real);
    return btf;
}

static const Types *parse(const struct btf *btf)
{
    guint32 size;
    const void *raw = btf__raw_data(btf, &size);
    g_autoptr(GBytes) bytes = g_bytes_new(raw, size);
    return test_keep(types_new(bytes, NULL));
}

static TypedValue last_type(const struct btf *btf, const void *bytes, gsize size)
{
    return (TypedValue){
        .types = parse(btf), .type_id = btf__type_cnt(btf) - 1, .bytes = bytes, .size = size};
}

static char *text_of(TypedValue value, ValueStyle style)
{
    return test_keep(typed_value_text(&value, &style));
}

TEST(a_struct_reads_like_c)
{
    TypedValue value = last_type(sample_btf(), &sample, sizeof sample);
    ck_assert_str_eq(text_of(value, (ValueStyle){.one_line = TRUE}),
                     "{below = -7, colour = GREEN, huge = 18446744073709551615, "
                     "name = \"a\\\"b\\n\", list = {1, 2, 3}, small = -3, wide = 900, "
                     "{word = 67305985, octets = {1, 2, 3, 4}}, flag = true, next = 0xfe, "
                     "ratio = 0.5}");
    assert_contains(text_of(value, (ValueStyle){0}), "{\n  below = -7,\n  colour = GREEN,\n");
    assert_contains(text_of(value, (ValueStyle){.hex = TRUE}), "small = 0x1d,");
}

TEST(a_struct_becomes_an_object)
{
    TypedValue value = last_type(sample_btf(), &sample, sizeof sample);
    g_autoptr(JsonNode) node = typed_value_json(&value);
    ck_assert_str_eq(test_keep(json_to_string(node, FALSE)),
                     "{\"below\":-7,\"colour\":\"GREEN\",\"huge\":\"18446744073709551615\","
                     "\"name\":\"a\\\"b\\n\",\"list\":[1,2,3],\"small\":-3,\"wide\":900,"
                     "\"word\":67305985,\"octets\":[1,2,3,4],\"flag\":true,\"next\":\"0xfe\","
                     "\"ratio\":0.5}");
}

TEST(long_arrays_are_shortened)
{
    struct btf *btf = sample_btf();
    gint32 numbers[40] = {[30] = 1, 2, 3, 4};
    add_array(btf, 1, G_N_ELEMENTS(numbers));
    ck_assert_str_eq(
        text_of(last_type(btf, numbers, sizeof numbers), (ValueStyle){.max_elements = 3}),
        "{0 <repeats 30 times>, 1, 2, ... 8 more}");
}

TEST(an_escape_sequence_is_not_text)
{
    Sample hostile = {.name = "\033[2J"};
    char *text = text_of(last_type(sample_btf(), &hostile, sizeof hostile), (ValueStyle){0});
    assert_contains(text, "name = {27, 91, 50, 74, 0,");
}

TEST(what_has_no_type_or_too_few_bytes_says_so)
{
    ck_assert_str_eq(text_of((TypedValue){.bytes = "\1\377", .size = 2}, (ValueStyle){0}),
                     "<bytes 01ff>");
    ck_assert_str_eq(text_of(last_type(sample_btf(), &sample, sizeof sample - 1), (ValueStyle){0}),
                     "<unreadable>");
}

TEST(types_are_spelt_as_in_c)
{
    struct btf *btf = sample_btf();
    int record = (int)btf__type_cnt(btf) - 1;
    int pointer = btf__add_ptr(btf, btf__add_const(btf, record));
    int function = btf__add_func_proto(btf, 1);
    btf__add_func_param(btf, "s", pointer);
    const struct {
        int id;
        const char *name;
    } cases[] = {
        {add_array(btf, pointer, 4), "const struct sample *[4]"},
        {btf__add_ptr(btf, add_array(btf, 1, 4)), "int (*)[4]"},
        {btf__add_const(btf, btf__add_ptr(btf, 0)), "void *const"},
        {btf__add_ptr(btf, function), "int (*)(const struct sample *)"},
        {add_array(btf, add_array(btf, 1, 2), 3), "int[3][2]"},
        {9999, "?"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        ck_assert_str_eq(test_keep(type_spell(parse(btf), cases[i].id)), cases[i].name);
}

static void assert_renders_safely(TypedValue value)
{
    g_autofree char *text = typed_value_text(&value, NULL);
    g_autofree char *name = type_spell(value.types, value.type_id);
    g_autoptr(JsonNode) node = typed_value_json(&value);
    g_autofree char *json = json_to_string(node, FALSE);
    g_autofree char *shown = g_strconcat(text, name, NULL);
    ck_assert(g_utf8_validate(json, -1, NULL));
    ck_assert(!g_regex_match_simple("[^ -~\\n]", shown, G_REGEX_RAW, 0));
}

TEST(a_union_that_holds_itself_comes_to_an_end)
{
    struct btf *btf = sample_btf();
    int self = btf__add_union(btf, "self", 4);
    btf__add_field(btf, "a", self, 0, 0);
    btf__add_field(btf, NULL, self, 0, 0);
    TypedValue value = last_type(btf, &sample, 4);
    g_autoptr(JsonNode) node = typed_value_json(&value);
    ck_assert(JSON_NODE_HOLDS_OBJECT(node));
    assert_contains(text_of(value, (ValueStyle){.one_line = TRUE}), "<unreadable>");
}

TEST(damaged_btf_renders_safely)
{
    guint32 size;
    const void *sound = btf__raw_data(sample_btf(), &size);
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    guint parsed = 0;
    for (guint round = 0; round < 3000; round++) {
        g_autofree guint8 *raw = g_memdup2(sound, size);
        g_autofree void *bytes = g_memdup2(&sample, sizeof sample);
        for (guint i = 0; i < 3; i++)
            raw[g_rand_int_range(random, sizeof(struct btf_header), (gint32)size)] =
                g_rand_int_range(random, 0, g_rand_boolean(random) ? 20 : 256);
        g_autoptr(GBytes) damaged = g_bytes_new_static(raw, size);
        g_autoptr(Types) types = types_new(damaged, NULL);
        if (types)
            assert_renders_safely((TypedValue){.types = types,
                                               .type_id = types_count(types) - 1,
                                               .bytes = bytes,
                                               .size = sizeof sample});
        parsed += types != NULL;
    }
    ck_assert_uint_gt(parsed, 1000);
}
