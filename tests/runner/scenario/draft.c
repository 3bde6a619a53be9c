#include "runner/scenario/draft/draft.h"
#include "runner/scenario/scenario.h"
#include "tests/support/test.h"

static void assert_same(const Draft *draft, const Draft *other)
{
    ck_assert_int_eq(draft->kind, other->kind);
    ck_assert_pstr_eq(draft->key, other->key);
    ck_assert_pstr_eq(draft->text, other->text);
    ck_assert_uint_eq(draft->children->len, other->children->len);
    for (guint i = 0; i < draft->children->len; i++)
        assert_same(draft_child(draft, i), draft_child(other, i));
}

static char *write_and_read_back(const char *text)
{
    g_autoptr(Draft) draft = draft_new("%s", text);
    char *written = test_keep(draft_write(draft));
    g_autoptr(Draft) again = draft_new("%s", written);
    assert_same(draft, again);
    return written;
}

TEST(every_shipped_scenario_is_written_so_that_it_reads_the_same)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    ck_assert(scenario_expand("all", names, NULL));
    ck_assert_uint_gt(names->len, 0);
    for (guint i = 0; i < names->len; i++)
        write_and_read_back(test_read(test_keep(scenario_find_file(names->pdata[i], NULL))));
}

TEST(awkward_text_survives_and_aliases_are_written_out)
{
    const char *written = write_and_read_back(
        "a: &x {run: \"echo 'a: b' # c\\n\\td\", \"*\": [\"\", 'null', ~, \"é\"], k: }\nb: *x\n"
        "c: |\n  two\n  lines\n");
    assert_lacks(written, "*x");
}

TEST(the_key_folder_moves_where_paths_start)
{
    test_write("there/data", "");
    const char *path =
        test_write("here/a.yaml", "{folder: ../there, include: data, machine: 8, cgroups: }");
    g_autoptr(GError) error = NULL;
    g_autoptr(Scenario) scenario = scenario_load(path, NULL, &error);
    assert_no_error(error);
    g_autoptr(Scenario) again = scenario_load_emulated(scenario, &(ScenarioOverrides){0}, &error);
    assert_no_error(error);
    ck_assert_str_eq(g_array_index(again->includes, Include, 0).host_path, test_path("there/data"));

    ck_assert_ptr_null(scenario_parse("a", "{folder: there/data, cgroups: }", NULL, &error));
    assert_contains(error->message, "is not a folder");
}
