#include "tests/support/host.h"
#include "tests/vm/debug/screen.h"

#define GUEST_PROMPT "# \\s*\\z"

TEST(shell_has_job_control_and_follows_the_size)
{
    screen_open();
    screen_enter("\"$COLDREAD\" shell");
    screen_expect(GUEST_PROMPT);
    screen_enter("stty size; sh -c 'echo go$?; exec tr i o'");
    screen_expect("^24 80\\s+go0");
    screen_press("C-z");
    screen_expect("Stopped");
    screen_enter("clear; echo back$?; fg");
    screen_expect("back0\\s+sh -c");
    screen_enter("ping");
    screen_expect("^pong");
    screen_press("C-c");
    screen_expect(GUEST_PROMPT);
    screen_enter("echo ended=$?; until stty size | grep '30 100'; do sleep 0.1; done");
    screen_expect("ended=130");
    screen_resize(100, 30);
    screen_expect("^30 100");
    screen_enter("exit 7");
    screen_expect_exit(7);
}

static void end_shell(const char *how)
{
    screen_enter("sh -c 'echo $$ >pid; exec \"$COLDREAD\" shell'");
    screen_expect(GUEST_PROMPT);
    if (g_str_equal(how, "panic"))
        screen_enter("echo c >/proc/sysrq-trigger");
    else if (g_str_equal(how, "escape"))
        screen_type("\035\035\035");
    else
        assert_status(run_shell("kill -%s $(cat pid)", how), 0);
}

SLOW_TEST(shell_restores_the_terminal_on_every_way_out)
{
    static const struct {
        const char *how;
        int status;
    } ways[] = {{"TERM", 143}, {"KILL", 137}, {"panic", 125}, {"escape", 129}};
    screen_open();
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        end_shell(ways[i].how);
        screen_expect_exit(ways[i].status);
    }
}

static double shown_time(const char *state)
{
    return g_ascii_strtod(screen_expect("\\A%s +([0-9.]+) s", state), NULL);
}

static void expect_time_past(const char *state, double seconds)
{
    gint64 deadline_us = g_get_monotonic_time() + 120 * G_TIME_SPAN_SECOND;
    while (shown_time(state) <= seconds) {
        ck_assert_msg(g_get_monotonic_time() < deadline_us, "time stands still:\n%s",
                      screen_text());
        g_usleep(100000);
    }
}

static void use_the_view(void)
{
    screen_expect("^  web +3 +[23] +(9\\d|100)\\.\\d%%.*[▇█]");
    screen_expect("(?s)CGROUP.*RUNQUEUE.*WAITED.*DISPATCH QUEUE.*KERNEL LOG.*f freeze.*q quit");
    screen_press("f");
    double frozen_at = shown_time("FROZEN");
    screen_press("s");
    expect_time_past("FROZEN", frozen_at + 0.009);
    screen_press("c");
    expect_time_past("RUNNING", frozen_at + 0.5);
    screen_press("Space");
    shown_time("FROZEN");
    screen_press("?");
    screen_expect("^KEYS");
    screen_press("4");
    screen_expect("DISPATCH QUEUE.*fifo");
}

static void use_the_prompt(void)
{
    screen_press(":");
    screen_expect("^\\(frozen [0-9.]+s\\) \\s*\\z");
    screen_type("pri\trq(1).cur\t->nvc\t");
    screen_expect("print rq\\(1\\).curr->nvcsw");
    screen_press("C-u");
    screen_enter("print rq(1).nr_runing");
    screen_expect("did you mean \"nr_running\"");
    screen_press("Up");
    screen_type("\b\b\bning");
    screen_press("Enter");
    screen_expect("^\\(unsigned int\\) \\d");
    screen_enter("until web cpu.some > 100%");
    screen_expect("> 100%%\\s*\\n\\s*\\z");
    screen_press("C-c");
    screen_expect("interrupted");
    screen_enter("shell");
    screen_expect(GUEST_PROMPT);
    screen_enter("printf 'evil\\033[2Jtext\\n' >/dev/kmsg; exit");
    screen_expect("^\\(frozen [0-9.]+s\\) \\s*\\z");
    screen_enter("view");
    screen_expect("evil\\\\x1b\\[2Jtext");
}

TEST(the_view_and_the_prompt_work_at_80_by_24)
{
    test_need_feature("sched_ext");
    test_write("crowd.yaml",
               "cgroups: {web: {set: {cpuset.cpus: 1}, work: [{kind: spin, count: 3}]}}\n");
    screen_open();
    screen_enter("\"$COLDREAD\" debug crowd.yaml --cpus 2 --scheduler fifo");
    use_the_view();
    use_the_prompt();
    screen_resize(30, 8);
    screen_expect("\\A(.*\\n){7}f freeze");
    screen_resize(80, 24);
    screen_press("q");
    screen_expect_exit(0);
    assert_contains(test_read("state/coldread/history"), "nr_running");
}

TEST(the_view_updates_while_the_guest_is_wedged)
{
    test_kernel("debian:6.1");
    test_write("wedge.yaml",
               "machine: {cpus: 2}\n"
               "sysctls: {kernel.sched_rt_runtime_us: -1}\n"
               "cgroups:\n"
               "  hog0: {work: [{kind: spin, policy: fifo, priority: 99, affinity: 0}]}\n"
               "  hog1: {work: [{kind: spin, policy: fifo, priority: 99, affinity: 1}]}\n"
               "  web: {work: [{kind: spin}]}\n");
    screen_open();
    screen_enter("\"$COLDREAD\" debug wedge.yaml -k debian:6.1");
    /* Kernel threads starve too, and may fill the overview's few rows. */
    screen_expect("^RUNNING");
    screen_press("3");
    screen_expect("^spin\\S* +\\d+ R +([2-9]|\\d\\d+)\\.\\d+ s .* web");
    expect_time_past("RUNNING", shown_time("RUNNING") + 1);
    screen_press("q");
    screen_expect_exit(0);
}

SLOW_TEST(ctrl_c_at_a_failure_spares_the_runs_that_follow)
{
    test_write("a.yaml", "duration: 300ms\n"
                         "cgroups: {web: {work: [{kind: spin}]}}\n"
                         "expect: [{cgroup: web, metric: cpu.usage, max: 1%}]\n");
    test_write("b.yaml", "duration: 300ms\ncgroups: {web: {work: [{kind: spin}]}}\n");
    screen_open();
    screen_enter("\"$COLDREAD\" run a.yaml b.yaml --debug-on-failure");
    screen_expect("^\\(ended [0-9.]+s\\) \\s*\\z");
    screen_press("C-c");
    screen_expect("^\\(ended [0-9.]+s\\) *\\n\\(ended");
    screen_enter("shell echo $((6 * 7))");
    screen_expect("^42");
    screen_enter("quit");
    screen_expect("1 pass, 1 fail");
    screen_expect_exit(1);
}
