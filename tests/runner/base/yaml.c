#include "tests/runner/scenario/fixture.h"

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

    ck_assert_str_eq(test_keep(yaml_where(value)), "f:4:9");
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

TEST_EACH(reads_what_editors_save, "UTF-8", "UTF-16LE", "UTF-16BE")
{
    for (const char *const *mark = YAML_WORDS("", "\xef\xbb\xbf"); *mark; mark++) {
        gsize size;
        const char *text = test_format("%sa: caf\u00e9\r\nb: |\r\n  one\r\n  two\r\n", *mark);
        char *bytes = test_keep(g_convert(text, -1, param, "UTF-8", NULL, &size, NULL));
        const YamlNode *root = parse(bytes, (gssize)size);
        ck_assert_str_eq(yaml_get(root, "a")->text, "caf\u00e9");
        ck_assert_str_eq(yaml_get(root, "b")->text, "one\ntwo\n");
    }
}

TEST(durations)
{
    const struct {
        const char *text;
        guint64 us;
    } cases[] = {{"0", 0},
                 {"100ms", 100000},
                 {"1.5 s", 1500000},
                 {"2MIN", 120000000},
                 {"1m30s", 90000000},
                 {"5 \u00b5s", 5},
                 {"2000ns", 2},
                 {".5s", 500000},
                 {"1h", 3600000000}};
    guint64 us;

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        ck_assert_msg(units_parse_duration(cases[i].text, &us, NULL), "%s", cases[i].text);
        ck_assert_uint_eq(us, cases[i].us);
    }
    for (const char *const *bad =
             YAML_WORDS("", "3", "-1s", "s", "1,5s", "1e99s", "1ns", "nan s", "1s 2", "3 parsecs");
         *bad; bad++)
        ck_assert_msg(!units_parse_duration(*bad, &us, NULL), "%s", *bad);
}

TEST(sizes_and_shares)
{
    guint64 bytes;
    double share;

    for (const char *const *text =
             YAML_WORDS("512m", "512M", "512 MiB", "512MB", "512Mi", "0.5g", "536870912");
         *text; text++) {
        ck_assert_msg(units_parse_size(*text, &bytes, NULL), "%s", *text);
        ck_assert_uint_eq(bytes, 512 << 20);
    }
    for (const char *const *text = YAML_WORDS("90%", "90 %", "0.9", ".9"); *text; text++) {
        ck_assert(units_parse_share(*text, &share, NULL));
        ck_assert_double_eq_tol(share, 0.9, 1e-12);
    }
    ck_assert(!units_parse_size("512 Mbit", &bytes, NULL));
    ck_assert(!units_parse_size("99999999T", &bytes, NULL));
    ck_assert(!units_parse_share("90", &share, NULL));
    ck_assert(!units_parse_share("101%", &share, NULL));
}

TEST(cpu_lists_come_back_as_they_went)
{
    for (const char *const *text = YAML_WORDS("0", "0-3,8", "5,2-3", "8191"); *text; text++)
        ck_assert_str_eq(test_keep(units_format_cpus(test_keep(units_parse_cpus(*text, NULL)))),
                         *text);
    for (const char *const *bad = YAML_WORDS("", "1,", "3-1", "-1", "a", "0-99999"); *bad; bad++)
        ck_assert_msg(!units_parse_cpus(*bad, NULL), "%s", *bad);
}
