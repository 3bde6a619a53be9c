/* Commands that run as someone other than root. */
#include "tests/support/process.h"

TEST(a_command_has_its_users_identity_and_streams)
{
    test_write("passwd", "root:x:0:0::/root:/bin/sh\nweb:x:900:901::/srv/web:/bin/sh\n");
    test_write("group", "web:x:901:\nlogs:x:902:other,web\nother:x:903:other\n");
    Outcome *outcome =
        run_scenario("duration: until-done\n"
                     "include: [{from: passwd, to: /etc/passwd}, {from: group, to: /etc/group}]\n"
                     "cgroups:\n"
                     "  a:\n"
                     "    work:\n"
                     "      - {user: web, run: 'id >/dev/stdout && touch ~/x && echo $USER $HOME "
                     ">/dev/stderr'}\n"
                     "      - {user: '1234:logs', run: [id]}\n"
                     "      - {user: daemon, run: [id, -un]}\n"
                     "      - {user: web, run: 'echo 1 >/proc/sys/vm/drop_caches', status: 1}\n"
                     "      - run: [setpriv, --reuid=7, --regid=7, --clear-groups, sh, -c, 'id -u "
                     ">/dev/stderr']\n");
    assert_verdict(outcome, "pass");
    ck_assert_str_eq(outcome_file(outcome, "output/1-sh.out"),
                     "uid=900(web) gid=901(web) groups=901(web),902(logs)\n");
    ck_assert_str_eq(outcome_file(outcome, "output/1-sh.err"), "web /srv/web\n");
    ck_assert_str_eq(outcome_file(outcome, "output/2-id.out"),
                     "uid=1234 gid=902(logs) groups=902(logs)\n");
    ck_assert_str_eq(outcome_file(outcome, "output/3-id.out"), "daemon\n");
    ck_assert_str_eq(outcome_file(outcome, "output/5-setpriv.err"), "7\n");
}

TEST(exec_runs_as_a_user_of_the_hosts_userland)
{
    Outcome *outcome =
        run_shell("chmod 755 . && echo in | \"$COLDREAD\" exec --user nobody -- "
                  "'cat /dev/stdin; whoami >/dev/stdout; grep CapEff /proc/$$/status'");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "in\nnobody\nCapEff:\t0000000000000000\n");
}

SLOW_TEST(a_user_can_open_its_terminal)
{
    Outcome *outcome = coldread("exec", "-t", "--user", "1000", "--", "id -u >/dev/stderr");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "1000");
}

SLOW_TEST(an_unknown_user_runs_nothing)
{
    Outcome *outcome = coldread("exec", "--user", "no-such-user", "--", "echo ran");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "has a user \"no-such-user\"");
    ck_assert_str_eq(outcome->out, "");

    outcome =
        run_scenario("cgroups: {a: {work: [{run: 'true', user: no-such-user, status: any}]}}");
    assert_verdict(outcome, "broken");
    assert_reason(outcome, "has a user \"no-such-user\"");
}
