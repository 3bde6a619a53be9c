#include "runner/commands/exec/staging.h"
#include "runner/base/inventory/inventory.h"
#include "tests/support/process.h"

static Staging *stage(const char *shared, const char *folder)
{
    g_autoptr(GError) error = NULL;
    ScenarioOverrides overrides = {.writable_shares = (char *[]){(char *)shared, NULL}};
    g_autoptr(Scenario) scenario = scenario_parse("test", "cgroups: {a: {}}", &overrides, NULL);
    g_setenv("TMPDIR", test_path("."), TRUE);
    Staging *staging = test_keep(staging_new(folder, scenario, &error));
    assert_no_error(error);
    return staging;
}

static gboolean is_staged(const char *shared, const char *folder)
{
    const Staging *staging = stage(shared, folder);
    gboolean staged = !g_str_equal(staging->folder, staging->destination);
    ck_assert(staging_deliver(staging, NULL));
    return staged;
}

TEST(results_for_a_writable_share_are_staged_by_any_name)
{
    assert_status(run_shell("mkdir work far && ln -s work alias && ln -s ../far work/away"), 0);
    ck_assert(is_staged("work", "work/a/b"));
    ck_assert(is_staged("alias", "work/out/"));
    ck_assert(is_staged("work:/mnt", "alias/a/../out"));
    ck_assert(is_staged("work", "alias"));
    ck_assert(is_staged("/:/host", "far"));
    ck_assert(!is_staged("work", "work-results"));
    ck_assert(!is_staged("work", "work/away/out"));
    ck_assert(!is_staged("work", "."));
}

TEST(delivery_follows_no_link)
{
    test_write("work/note", "");
    test_write("victim/file", "precious");
    const Staging *staging = stage("work", "work/out");
    Inventory *run = inventory_open(staging->folder, INVENTORY_RUN, NULL);
    ck_assert(inventory_write(run, "output/file", "ours", -1, NULL));
    ck_assert(inventory_write(run, "result.json", "ours", -1, NULL));
    inventory_close(run);

    assert_status(run_shell("mv work/out work/moved && ln -s ../victim work/out"), 0);
    g_autoptr(GError) error = NULL;
    ck_assert(!staging_deliver(staging, &error));
    assert_contains(error->message, test_format("the results are left in %s", staging->folder));

    assert_status(run_shell("cd work && rm out && mv moved out && ln -s ../../victim out/output && "
                            "ln -s ../../victim/file out/result.json"),
                  0);
    for (const char *const *link = (const char *[]){"output", "result.json", NULL}; *link; link++) {
        g_clear_error(&error);
        ck_assert(!staging_deliver(staging, &error));
        assert_contains(error->message, test_format("out/%s is in the way", *link));
        assert_status(run_shell("rm work/out/%s", *link), 0);
    }
    ck_assert(staging_deliver(staging, NULL));
    ck_assert_str_eq(test_read("work/out/result.json"), "ours");
    ck_assert_str_eq(test_read("work/out/output/file"), "ours");
    ck_assert_str_eq(run_shell("cat victim/*")->out, "precious");
    ck_assert(!g_file_test(staging->folder, G_FILE_TEST_EXISTS));
}

TEST(an_unknown_transport_is_refused_before_a_kernel_is_opened)
{
    Outcome *outcome = coldread("exec", "-k", "none", "--share", ".", "--share-via", "nfs", "true");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "takes virtiofs or 9p");
}
