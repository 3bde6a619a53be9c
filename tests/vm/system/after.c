/* Work that waits until other work is ready. */
#include "tests/support/process.h"

#define WORK "duration: until-done\ncgroups:\n  a:\n    work:\n"

/* Each client fails if it starts too soon. The first server takes one connection only. */
TEST(work_waits_for_a_port_a_file_a_line_and_an_exit)
{
    Outcome *outcome = run_scenario(
        WORK "      - {name: once, run: 'sleep 1; nc -l -p 8080 -e echo served'}\n"
             "      - {name: fetch, run: 'nc 127.0.0.1 8080 | grep served && touch /tmp/fetched',\n"
             "         after: {work: once, port: 8080}}\n"
             "      - {run: test -e /tmp/fetched, after: fetch}\n"
             "      - {name: maker, run: 'sleep 1; mkfifo /tmp/made'}\n"
             "      - {run: test -p /tmp/made, after: {work: maker, file: /tmp/made}}\n"
             "      - name: talker\n"
             "        background: true\n"
             "        run: |\n"
             "          echo not ready 1; printf rea >&2; sleep 1\n"
             "          touch /tmp/said; echo dy 2 >&2; sleep 1000\n"
             "      - {run: test -e /tmp/said, after: {work: talker, line: '^ready \\d$'}}\n"
             "      - {kind: spin, after: maker}\n");
    assert_verdict(outcome, "pass");
    for (guint i = 0; i < 7; i++)
        ck_assert(json_truth(outcome->result, "commands[%u] stopped", i) ||
                  json_number(outcome->result, "commands[%u] status", i) == 0);
    ck_assert_str_eq(json_text(outcome->result, "workers[0] kind"), "spin");
}

TEST(a_wait_that_times_out_fails_the_run)
{
    Outcome *outcome = run_scenario(
        WORK "      - {name: server, run: nc -l -p 8081, background: true}\n"
             "      - {name: client, run: 'true', after: {work: server, port: 80, timeout: 1s}}\n");
    assert_verdict(outcome, "fail");
    ck_assert_str_eq(outcome_causes(outcome), "\nwork-not-ready server\n");
    assert_reason(outcome, "client never started: it waited for server to open port 80");
}

TEST(work_that_exits_first_fails_the_run)
{
    Outcome *outcome =
        run_scenario(WORK "      - {name: server, run: echo almost}\n"
                          "      - {run: 'true', after: {work: server, line: ready}}\n");
    assert_verdict(outcome, "fail");
    ck_assert_str_eq(outcome_causes(outcome), "\nwork-ended-early server\n");
}

SLOW_TEST(a_wait_that_outlasts_the_run_fails_it)
{
    Outcome *outcome = run_scenario("{duration: 1s, cgroups: {a: {work: [{name: a, run: sleep 99},"
                                    "{kind: spin, after: {work: a, file: /never}}]}}}");
    assert_verdict(outcome, "fail");
    assert_cause(outcome, "work-not-ready", "a");
    assert_reason(outcome, "the run ended first");
}

SLOW_TEST(a_failed_command_starts_nothing_after_it)
{
    Outcome *outcome = run_scenario(WORK "      - {name: setup, run: exit 3}\n"
                                         "      - {run: 'true', after: setup}\n");
    assert_verdict(outcome, "fail");
    assert_cause(outcome, "work-ended-early", "setup");
}

/* The second start of the client must not take the first server's line for the second's. */
SLOW_TEST(a_restarted_server_is_waited_for_again)
{
    Outcome *outcome = run_scenario(
        WORK "      - {name: server, background: true,\n"
             "         run: 'sleep 1; echo up >>/tmp/log; echo up; sleep 99'}\n"
             "      - {name: client, run: cat /tmp/log, after: {work: server, line: up}}\n"
             "steps:\n"
             "  - {at: 5s, stop: server}\n"
             "  - {at: 7s, start: server}\n"
             "  - {start: client}\n");
    assert_verdict(outcome, "pass");
    ck_assert_str_eq(outcome_file(outcome, "output/4-client.out"), "up\nup\n");
}

SLOW_TEST(a_client_waits_for_pythons_web_server)
{
    test_write("page", "hello\n");
    Outcome *outcome = run_scenario(
        "userland: host\n" WORK
        "      - {name: web, run: [/usr/bin/python3, -m, http.server, 8080], background: true}\n"
        "      - name: get\n"
        "        run: busybox wget -qO- http://127.0.0.1:8080/page\n"
        "        after: {work: web, port: 8080, timeout: 50s}\n");
    assert_verdict(outcome, "pass");
    ck_assert_str_eq(outcome_file(outcome, "output/2-get.out"), "hello\n");
}
