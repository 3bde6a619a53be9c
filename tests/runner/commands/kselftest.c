#include "tests/support/process.h"

static void assert_refused(const Outcome *outcome, const char *part)
{
    assert_status(outcome, 2);
    assert_contains(outcome->err, part);
}

TEST(chooses_tests_by_collection_and_name)
{
    test_write("k/kselftest-list.txt", "net:a\r\nnet:b.sh\n\nnet/mptcp:c\ntimers:d\n");
    ck_assert_str_eq(coldread("kselftest", "k", "-l")->out,
                     "net:a\nnet:b.sh\nnet/mptcp:c\ntimers:d\n");
    ck_assert_str_eq(coldread("kselftest", "k", "-l", "timers", "net:b.sh")->out,
                     "net:b.sh\ntimers:d\n");
    ck_assert_str_eq(coldread("kselftest", "k", "-l", "net*", "--skip", "*:*.sh")->out,
                     "net:a\nnet/mptcp:c\n");
}

TEST(mistakes_cost_no_boot)
{
    assert_refused(coldread("kselftest"), "name the folder");
    assert_refused(coldread("kselftest", "."), "INSTALL_PATH");
    test_write("k/kselftest-list.txt", "timers\n");
    assert_refused(coldread("kselftest", "k"), "kselftest-list.txt:1: expected COLLECTION:TEST");
    test_write("k/kselftest-list.txt", "timers:d\n");
    test_write("k/timers/settings", "# slow\ntimeout=long\n");
    assert_refused(coldread("kselftest", "k", "timer"), "\"timers\"");
    assert_refused(coldread("kselftest", "k", "--skip", "timers"), "no test to run");
    assert_refused(coldread("kselftest", "k"), "settings:2: the timeout must be a number");
    assert_refused(coldread("kselftest", "k", "--timeout", "soon"), "--timeout");
    test_write("known.yaml", "d: no collection\n");
    assert_refused(coldread("kselftest", "k", "--timeout", "1s", "--known-failures", "known.yaml"),
                   "known.yaml:1:1: expected COLLECTION:TEST");
}
