#include "runner/base/text.h"
#include "tests/support/process.h"
#include "tests/support/upstream.h"

#include <sys/stat.h>

static void write_test(const char *name, const char *script)
{
    chmod(test_write(test_format("k/%s", name), test_format("#!/bin/sh\n%s\n", script)), 0755);
}

static JsonNode *result_of(const char *name)
{
    return json_load(test_format("coldread-results/default/%s/result.json", name));
}

TEST(a_crash_costs_only_its_own_test)
{
    test_write("k/kselftest-list.txt", "a:crash\na:after it\n");
    write_test("a/crash", "echo c >/proc/sysrq-trigger");
    write_test("a/after it", "touch log && test -f crash && echo 'ok 1 in_its_folder' >&2\n"
                             "echo 'not ok 2 known'; exit 1");
    test_write("known.yaml", "a:after it/known: it is so\n");
    Outcome *run = coldread("kselftest", "k", "-k", "default", "--known-failures", "known.yaml");
    assert_status(run, 1);
    assert_contains(run->out, "1 pass, 1 fail, 0 broken, 0 skip");
    ck_assert_str_eq(json_text(result_of("a-crash"), "causes[0] code"), "kernel-panic");
    ck_assert(json_truth(result_of("a-crash"), "commands[0] failed"));
    assert_contains(json_text(result_of("a-crash"), "reproduce"), "coldread kselftest k a:crash");
    assert_contains(test_read("coldread-results/junit.xml"), "in_its_folder");
    ck_assert(!g_file_test("k/a/log", G_FILE_TEST_EXISTS));
}

SLOW_TEST(runs_tests_as_kselftests_own_runner_does)
{
    test_write("k/kselftest-list.txt", "a:skip\na:plain.sh\na:missing\nb/c:hang\n");
    write_test("a/skip", "echo needs a disk; exit 4");
    test_write("k/a/plain.sh", "#!/bin/sh\ntest \"$*\" = '-a -b'\n");
    g_setenv("KSELFTEST_PLAIN_SH_ARGS", "-a -b", TRUE);
    write_test("b/c/hang", "sleep 1000");
    test_write("k/b/c/settings", "timeout=2\n");
    assert_status(coldread("kselftest", "k", "-k", "default"), 1);
    ck_assert_str_eq(json_text(result_of("a-skip"), "verdict"), "skip");
    assert_contains(json_text(result_of("a-skip"), "reasons[0]"), "needs a disk");
    ck_assert_str_eq(json_text(result_of("a-plain.sh"), "verdict"), "pass");
    assert_contains(json_text(result_of("a-missing"), "reasons[0]"), "exit=127");
    assert_contains(json_text(result_of("b-c-hang"), "reasons[0]"), "the timeout of 2.00 s");
}

static const char *known_failures(void)
{
    return test_source_path("tests/upstream/known-failures.yaml");
}

/* Skips alone would give exit code 0 too. */
static void assert_passed(const Outcome *run, const char *const *cases)
{
    assert_status(run, 0);
    for (; *cases; cases++)
        assert_contains(run->out, test_format("pass   %s", *cases));
    test_report("%s", g_strchomp(run_shell("for kind in ok 'not ok'; do echo $kind: $(cat "
                                           "coldread-results/*/*/output/*.out | grep -v SKIP | "
                                           "grep -c \"^$kind \"); done | xargs")
                                     ->out));
}

SLOW_TEST(cgroup_selftests_of_6_12)
{
    /* Two backports in 6.12.y use names that it never declares, on paths that are taken only
     * without cgroup v2 or a page size. */
    char *folder = test_selftests(
        "6.12", "cgroup",
        "USERCFLAGS=-Dcg_test_v1_named=nsdelegate -DCG_NAMED_NAME=__FILE__ -DBUF_SIZE=4096");
    Outcome *run = coldread("kselftest", folder, "-k", "debian:6.12", "--memory", "2G", "--on-disk",
                            "--timeout", "20min", "--known-failures", known_failures());
    assert_passed(run,
                  WORDS("cgroup:test_core/test_cgcore_destroy", "cgroup:test_kill/test_cgkill_tree",
                        "cgroup:test_memcontrol/test_memcg_max"));
}

SLOW_TEST(sched_ext_selftests_of_7_3)
{
    char *folder = test_selftests("7.3", "sched_ext", NULL);
    Outcome *run = coldread("kselftest", folder, "-k", "debian:7.3", "--cpus", "4", "--timeout",
                            "20min", "--known-failures", known_failures());
    assert_passed(run, WORDS("sched_ext:runner/maximal", "sched_ext:runner/hotplug"));
}
