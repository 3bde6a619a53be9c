#include "runner/run/output/folder.h"

#include "runner/util/files.h"
#include "tests/support/process.h"

#include <sys/inotify.h>
#include <unistd.h>

static void prepare(const char *folder)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Scenario) scenario = scenario_parse("test", "cgroups: {a: {}}", NULL, NULL);
    g_autoptr(FILE) samples = folder_prepare(folder, scenario, &error);
    assert_no_error(error);
    ck_assert_ptr_nonnull(samples);
}

/* Or a run that was killed just then would leave a scenario.yaml that the next takes for a user's.
 */
TEST(a_folder_that_is_used_again_is_never_without_its_samples)
{
    prepare("out");
    test_write("out/samples.jsonl", "old");
    int deletions = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    ck_assert_int_ge(inotify_add_watch(deletions, "out", IN_DELETE), 0);
    prepare("out");
    char events[4096];
    ck_assert_int_eq(read(deletions, events, sizeof events), -1);
    close(deletions);
    ck_assert_str_eq(test_read("out/samples.jsonl"), "");
}

TEST(a_link_in_place_of_the_samples_is_not_followed)
{
    test_write("victim", "precious");
    assert_status(run_shell("mkdir out && ln -s ../victim out/samples.jsonl"), 0);
    prepare("out");
    ck_assert_str_eq(test_read("victim"), "precious");
}
