/* Host programs and files in a scenario. */
#include "tests/vm/agent/guest.h"

#include <sys/stat.h>

static char *output_of(Outcome *run, int command)
{
    return outcome_file(run, json_text(run->result, "commands[%d] stdout", command));
}

TEST(programs_and_files_go_in_and_come_out)
{
    test_write("data/in put.txt", "hello\n");
    test_write("answer.c", "int answer(void) { return 42; }");
    test_write("main.c", "int answer(void); int main(void) { return answer(); }");
    chmod(test_write("script", "#!/usr/bin/env bash\necho \"${BASH_VERSION:+bash} $GREETING\"\n"),
          0755);
    assert_status(run_shell("mkdir lib && cc -shared -o lib/libanswer.so answer.c &&"
                            "cc -o program main.c -Llib -lanswer"),
                  0);
    g_setenv("LD_LIBRARY_PATH", test_path("lib"), TRUE);

    Outcome *run = run_until_commands_end(
        "duration: 1s\n"
        "include: [data, {from: data, to: /opt/copy}]\n"
        "collect: [/tmp/out]\n"
        "cgroups:\n"
        "  a:\n"
        "    work:\n"
        "      - {run: [./program], status: 42}\n"
        "      - {run: [./script], env: {GREETING: good day}}\n"
        "      - {run: [/usr/bin/readlink, /proc/self/exe]}\n"
        "      - run: \"mkdir -p /tmp/out/sub; cat data/* /opt/copy/* >/tmp/out/sub/both;"
        " ln -s /etc/passwd /tmp/out/link\"\n");
    assert_verdict(run, "pass");
    ck_assert(json_number(run->result, "commands[0] status") == 42);
    ck_assert_str_eq(output_of(run, 1), "bash good day\n");
    ck_assert_str_eq(output_of(run, 2), "/usr/bin/readlink\n");
    ck_assert_str_eq(outcome_file(run, "collected/tmp/out/sub/both"), "hello\nhello\n");
    ck_assert(
        !g_file_test(test_format("%s/collected/tmp/out/link", run->folder), G_FILE_TEST_EXISTS));
}

TEST(an_unexpected_status_is_a_reason)
{
    Outcome *run = run_until_commands_end("duration: 1s\n"
                                          "cgroups: {a: {work: [{run: exit 3}]}}\n");
    assert_verdict(run, "fail");
    assert_reason(run, "exit 3");
}

TEST(stress_ng_is_a_workload)
{
    Outcome *run = run_until_commands_end(
        "duration: 1s\n"
        "cgroups:\n"
        "  stress:\n"
        "    set: {cpuset.cpus: 0}\n"
        "    work: [{run: [stress-ng, --cpu, '2', --switch, '1', -t, '3']}]\n");
    assert_verdict(run, "pass");
    ck_assert_double_gt(json_number(run->result, "cgroups[path=stress] psi cpu.some peak_share"),
                        0.9);
}
