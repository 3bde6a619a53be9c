#include "runner/run/parse/tap.h"
#include "tests/support/test.h"

static TestResults *read_in_pieces(const char *text, gboolean is_one_test, int status, size_t piece)
{
    g_autoptr(TapReader) reader = tap_reader_new("cmd", is_one_test);

    for (size_t at = 0, size = strlen(text); at < size; at += piece)
        tap_reader_feed(reader, text + at, MIN(piece, size - at));
    return test_keep(tap_reader_finish(reader, status));
}

/* "+a -b/c": a sign for each outcome, and then "!" before each problem. */
static char *summarise(const TestResults *results)
{
    GString *text = test_keep(g_string_new(""));

    for (guint i = 0; i < results->cases->len; i++) {
        const TestCase *test = results->cases->pdata[i];
        g_autofree char *name = test_case_name(test);
        g_string_append_printf(text, "%c%s ", "+-~xX"[test->outcome], name);
    }
    for (guint i = 0; i < results->problems->len; i++)
        g_string_append_printf(text, "!%s ", (char *)results->problems->pdata[i]);
    return g_strchomp(text->str);
}

typedef struct {
    const char *text, *summary;
    int status;
} Example;

static void assert_read(const Example *example, gboolean is_one_test)
{
    for (; example->text; example++)
        for (size_t piece = 1; piece <= 4096; piece *= 64)
            ck_assert_str_eq(
                summarise(read_in_pieces(example->text, is_one_test, example->status, piece)),
                example->summary);
}

static const char *diagnostics_of(const char *text, guint index)
{
    const TestCase *test = read_in_pieces(text, FALSE, 0, 4096)->cases->pdata[index];
    return test->diagnostics ? test->diagnostics : "";
}

TEST(reads_results_and_directives)
{
    const Example examples[] = {
        {"1..2\nok 1 - a\nnot ok 2 - b\n", "+a -b"},
        {"ok\r\nnot ok\r\n1..2", "+1 -2"},
        {"1..2\nok 2 b\nnoise\nokay\nok 1 a\n", "+b +a"},
        {"1..3\nok 1 a # skip no\nnot ok 2 b # SKIP\nok 3 # SKIP c\n", "~a ~b ~c"},
        {"1..4\nnot ok 1 a # TODO x\nok 2 b # todo\nok 3 c # XFAIL\nok 4 d # XPASS\n",
         "xa Xb xc Xd"},
        {"1..2\nok 1 a # TIMEOUT 3\nok 2 b # error paths\n", "-a +b"},
        {"1..3\nnot ok 1 a \\# SKIP\nnot ok 2 b#SKIP\nnot ok 3 c # skipping failed\n",
         "-a # SKIP -b#SKIP -c"},
        {"1..3\nok 1 bug #12 # SKIP\nok 2 b #\nok 3 64bit\n", "~bug #12 +b +64bit"},
        {"1..1\nok 1 \xff\n", "+\xef\xbf\xbd"},
        {"1..1\nok 1 a\nTAP version 13\n1..1\nok 1 b\n", "+a +b"},
        {"ok 1 a\n", "+a"},
        {"1..0 # SKIP no network\n", "~cmd"},
        {"", "~cmd", 4},
        {"1..3\nok 1 # SKIP need root\n", "~need root ~cmd", 4},
        {0},
    };
    assert_read(examples, FALSE);
}

TEST(incomplete_or_malformed_output_is_never_a_pass)
{
    const Example examples[] = {
        {"", "!there are no TAP results"},
        {"all fine\n", "!there are no TAP results"},
        {"1..3\nok 1 a\n", "+a !3 results were planned, but 1 came"},
        {"1..1\nok 1 a\nok 2 b\n", "+a +b !1 result was planned, but 2 came"},
        {"1..2\nok 1 a\nok 1 a\n",
         "+a +a !the results are not numbered from 1 to 2, so some are missing"},
        {"1..2\nok 1 a\n1..1\nok 1 b\n", "+a +b !2 results were planned, but 1 came"},
        {"TAP version 13\nok 1 a\n", "+a !there is no plan, so results may be missing"},
        {"ok 1 a\n", "+a !there is no plan, so results may be missing", TAP_UNFINISHED},
        {"1..2\nok 1 a\nBail out! no disk\n", "+a !line 3, \"Bail out! no disk\", gives up"},
        {"1..x\nok 1 a\n", "+a !line 1, \"1..x\", is malformed TAP"},
        {"TAP version 99\n1..1\nok 1 a\n", "+a !line 1, \"TAP version 99\", is malformed TAP"},
        {"1..99999999999999999999\nok 1 a\n",
         "+a !9223372036854775807 results were planned, but 1 came"},
        {"1..5\nnot ok 1 a\n", "-a !5 results were planned, but 1 came", 4},
        {"# ok 1 a\n", "+a !subtests are not followed by a result for their test"},
        {0},
    };
    assert_read(examples, FALSE);
}

TEST(nests_by_indentation_and_by_prefix)
{
    const Example examples[] = {
        {"TAP version 14\n1..2\n# Subtest: a\n    1..2\n    ok\n    not ok 2 y\nnot ok 1 a\nok 2 "
         "b\n",
         "+a/1 -a/y +b"},
        {"1..1\n        ok 1 z\n        1..1\n    ok 1 y\n    1..1\nok 1 x\n", "+x/y/z"},
        {"KTAP version 1\n1..1\n  KTAP version 1\n  1..1\n  not ok 1 y\nok 1 x\n", "-x/y"},
        {"1..1\n  1..1\n  ok 1 y\nnot ok 1 x\n", "+x/y -x"},
        {"1..1\n  1..2\n  ok 1 y\nok 1 x\n", "+x/y -x"},
        {"1..1\n  1..0\nok 1 x\n", "~x"},
        {"1..1\n    not ok 1 y\n    1..1\nnot ok 1 x # TODO\n", "xx/y"},
        {"[    1.5] KTAP version 1\n[    1.6] 1..1\n[    1.7]     # Subtest: s\n"
         "[    1.7]     1..1\n[    1.8]     ok 1 k\n[    1.9] ok 1 s\n",
         "+s/k"},
        {"TAP version 13\n1..3\n# selftests: c: t\n# TAP version 13\n# 1..2\n# # ok, then\n"
         "# ok 1 y\n# # 1..1\n# # not ok 1 q\n# not ok 2 z\nnot ok 1 t # exit=1\n"
         "# 1..9\n# ok 1 # SKIP no\nok 2 u # SKIP\n# Bail out!\nok 3 v\n",
         "+t/y -t/z/q ~u/no ~u -v"},
        {"1..1\n# not ok 1 y\nnot ok 1 t # TIMEOUT 45 seconds\n", "-t/y -t"},
        {"1..1\n# ok so far\nok 1 a\n", "+a"},
        {"1..2\n# selftests: c: t\n# ok 1 y\n",
         "+selftests: c: t/y !\"selftests: c: t\" began, but gave no result "
         "!2 results were planned, but 0 came"},
        {0},
    };
    assert_read(examples, FALSE);
}

TEST(a_kselftests_exit_code_is_its_result)
{
    const Example examples[] = {
        {"anything\n", "+cmd", 0},
        {"", "-cmd", 1},
        {"", "~cmd", 4},
        {"ok 1 a\nnot ok 2 b\n", "+cmd/a -cmd/b", 0},
        {"ok 1 a\nnot ok 2 b\n", "+cmd/a -cmd/b", 1},
        {"not ok 1 b\n", "-cmd/b -cmd", 139},
        {"not ok 1 b\n", "-cmd/b ~cmd", 4},
        {"1..2\nok 1 a\n", "+cmd/a -cmd", 0},
        {"1..1\nok 1 a\n", "+cmd/a -cmd", TAP_UNFINISHED},
        {0},
    };
    assert_read(examples, TRUE);
}

TEST(diagnostics_go_to_their_case)
{
    const char *ktap = "KTAP version 1\n1..3\nnot ok 1 a\n# about b\nnot ok 2 b\n# x\nok 3 c\n";
    ck_assert_str_eq(diagnostics_of(ktap, 0), "");
    ck_assert_str_eq(diagnostics_of(ktap, 1), "about b");
    ck_assert_str_eq(diagnostics_of(ktap, 2), "");

    const char *perl = "not ok 1 a\n#   about a\nnot ok 2 b\n#   about b\n1..2\n";
    ck_assert_str_eq(diagnostics_of(perl, 0), "about a");
    ck_assert_str_eq(diagnostics_of(perl, 1), "about b");

    const char *yaml = "1..2\nnot ok 1 a\n  ---\n  got: |\n    not ok 7\n  ...\n"
                       "ok 2 b\n  ---\n  ok 9\n  ...\n";
    ck_assert_str_eq(diagnostics_of(yaml, 0), "got: |\n  not ok 7");
    ck_assert_str_eq(summarise(read_in_pieces(yaml, FALSE, 0, 7)), "-a +b");
}

TEST(known_failures_go_by_name)
{
    TestResults *results = read_in_pieces(
        "1..4\n  ok 1 x\n  not ok 2 y\nnot ok 1 a\nok 2 b\nnot ok 3 c\nnot ok 4 ab\n", FALSE, 1,
        99);
    test_results_expect_failure(results, "a", "why");
    test_results_expect_failure(results, "b", NULL);
    test_results_expect_failure(results, "gone*", NULL);
    ck_assert_str_eq(summarise(results), "+a/x xa/y Xb -c -ab");
    ck_assert_str_eq(((TestCase *)results->cases->pdata[1])->directive, "why");
    ck_assert_uint_eq(results->warnings->len, 1);
    assert_contains(results->warnings->pdata[0], "\"gone*\" matches no test");
}

TEST(limits_are_failures)
{
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i <= TAP_MAX_CASES; i++)
        g_string_append(text, "ok\n");
    TestResults *results = read_in_pieces(text->str, FALSE, 0, 4096);
    ck_assert_uint_eq(results->cases->len, TAP_MAX_CASES);
    assert_contains(results->problems->pdata[0], "over 100000 results");

    g_string_truncate(text, 0);
    for (int depth = 0; depth <= TAP_MAX_DEPTH; depth++)
        g_string_append_printf(text, "%*s1..1\n", 2 * depth, "");
    assert_contains(summarise(read_in_pieces(text->str, FALSE, 0, 4096)), "nested over 16 deep");
}
