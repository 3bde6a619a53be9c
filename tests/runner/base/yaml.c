#include "runner/base/yaml/yaml.h"
#include "tests/support/test.h"

static const YamlNode *parse(const char *text, gssize size)
{
    g_autoptr(GError) error = NULL;
    YamlFile *file = test_keep(yaml_file_parse("f", text, size, &error));

    assert_no_error(error);
    return yaml_file_root(file);
}

TEST(nodes_know_their_places)
{
    const YamlNode *root = parse("# note\nlist:\n  - x\n  - {k: 'null'}\nnone: ~\n", -1);
    const YamlNode *value = yaml_get(yaml_item(yaml_get(root, "list"), 1), "k");

    ck_assert_str_eq(test_keep(location_text(value->location)), "f:4:9");
    ck_assert_str_eq(value->text, "null");
    ck_assert_int_eq(yaml_get(root, "none")->kind, YAML_NULL);
    ck_assert_int_eq(parse("", -1)->kind, YAML_NULL);
    ck_assert_uint_eq(parse("---\na: 1\n---\n", -1)->count, 1);
}

TEST(own_keys_win_over_merged_ones_and_earlier_merges_over_later)
{
    const YamlNode *map =
        yaml_get(parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}", -1), "c");

    ck_assert_uint_eq(map->count, 3);
    ck_assert_str_eq(yaml_get(map, "x")->text, "3");
    ck_assert_str_eq(yaml_get(map, "y")->text, "1");
    ck_assert_str_eq(yaml_get(map, "z")->text, "2");
}

#define SAVED_TEXT "a: caf\u00e9\r\nb: |\r\n  one\r\n  two\r\n"

TEST_EACH(reads_what_editors_save, "UTF-8", "UTF-16LE", "UTF-16BE")
{
    const char *const *marks = g_str_equal(param, "UTF-8") ? WORDS("", "\ufeff") : WORDS("\ufeff");
    for (const char *const *mark = marks; *mark; mark++) {
        gsize size;
        const char *text = test_format("%s" SAVED_TEXT, *mark);
        char *bytes = test_keep(g_convert(text, -1, param, "UTF-8", NULL, &size, NULL));
        const YamlNode *root = parse(bytes, (gssize)size);
        ck_assert_str_eq(yaml_get(root, "a")->text, "caf\u00e9");
        ck_assert_str_eq(yaml_get(root, "b")->text, "one\ntwo\n");

        g_autoptr(YamlFile) file = yaml_file_parse("f", bytes, (gssize)size, NULL);
        ck_assert_str_eq(yaml_file_text(file), SAVED_TEXT);
    }
}

static const char *refusal(const char *bytes, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(YamlFile) file = yaml_file_parse("f", bytes, (gssize)size, &error);

    ck_assert_ptr_null(file);
    return test_format("%s", error->message);
}

#define REFUSAL(literal) refusal(literal, sizeof(literal) - 1)

TEST(says_where_the_bytes_are_no_text)
{
    ck_assert_str_eq(REFUSAL("a: 1\nb: caf\xe9\nc: 1\n"),
                     "f:2:7: the byte 0xe9 is not text; save the file as UTF-8");
    ck_assert_str_eq(REFUSAL("\ufeffa: \xc3"),
                     "f:1:4: the byte 0xc3 is not text; save the file as UTF-8");
    ck_assert_str_eq(REFUSAL("a: 1\nb: \x1b\n"), "f:2:4: control characters are not allowed");

    /* UTF-16: with no byte order mark, with half of a surrogate pair, and cut short. */
    ck_assert_str_eq(REFUSAL("a\0:\0 \0b\0"),
                     "f:1:2: the byte 0x00 is not text; save the file as UTF-8");
    assert_contains(REFUSAL("\xff\xfe#\0\n\0a\0\0\xd8z\0"), "f:2:2: expected low surrogate");
    assert_contains(REFUSAL("\xff\xfe#\0\n\0a\0z"), "f:2:2: incomplete UTF-16");

    /* UTF-32 begins like UTF-16. */
    assert_contains(REFUSAL("\xff\xfe\0\0#\0\0\0"), "f:1:1: the byte 0x00 is not text");

    /* libyaml decodes a piece at a time. */
    const char *late = test_format("%sa: \xff", (char *)test_keep(g_strnfill(100000, '\n')));
    assert_contains(refusal(late, strlen(late)), "f:100001:4: the byte 0xff");
}
