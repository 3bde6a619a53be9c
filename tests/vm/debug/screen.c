#include "tests/vm/debug/screen.h"

#include "runner/base/text.h"

#include <signal.h>
#include <sys/prctl.h>

#define PATIENCE_US (60 * G_TIME_SPAN_SECOND)
#define LOOK_EVERY_US (50 * G_TIME_SPAN_MILLISECOND)
#define SOCKET "tmux.socket"
#define tmux(...) run_program("tmux", "-u", "-S", SOCKET, __VA_ARGS__)

static void die_with_parent(G_GNUC_UNUSED void *data)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* dash, unlike bash, never mends a terminal that a program has left raw. */
void screen_open(void)
{
    g_setenv("COLDREAD", coldread_path(), TRUE);
    g_setenv("XDG_STATE_HOME", test_path("state"), TRUE);
    g_setenv("LC_ALL", "C.UTF-8", TRUE);
    g_setenv("PS1", "host> ", TRUE);
    const char *server[] = {"tmux", "-u", "-S", SOCKET, "-f", "/dev/null", "-D", NULL};
    ck_assert_msg(g_spawn_async(NULL, (char **)server, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                    G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                                die_with_parent, NULL, NULL, NULL),
                  "tmux is not installed");
    gint64 deadline_us = g_get_monotonic_time() + PATIENCE_US;
    while (tmux("-N", "set", "-g", "status", "off")->status != 0) {
        ck_assert_msg(g_get_monotonic_time() < deadline_us, "tmux did not start");
        g_usleep(LOOK_EVERY_US);
    }
    assert_status(tmux("new-session", "-d", "-x", "80", "-y", "24", "dash", "-i"), 0);
    screen_enter("before=$(stty -g); echo ready$?");
    screen_expect("ready0");
}

void screen_type(const char *text)
{
    assert_status(tmux("send-keys", "-l", "--", text), 0);
}

void screen_press(const char *key)
{
    assert_status(tmux("send-keys", key), 0);
}

void screen_enter(const char *text)
{
    screen_type(text);
    screen_press("Enter");
}

void screen_resize(guint columns, guint rows)
{
    assert_status(
        tmux("resize-window", "-x", test_format("%u", columns), "-y", test_format("%u", rows)), 0);
}

char *screen_text(void)
{
    return tmux("capture-pane", "-p", "-J")->out;
}

char *screen_expect(const char *pattern, ...)
{
    g_autofree char *wanted = TEXT_FORMAT_REST(pattern);
    g_autoptr(GRegex) regex = g_regex_new(wanted, G_REGEX_MULTILINE, 0, NULL);
    gint64 deadline_us = g_get_monotonic_time() + PATIENCE_US;
    for (;;) {
        char *text = screen_text();
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(regex, text, 0, &match))
            return test_keep(g_match_info_fetch(match, 1));
        ck_assert_msg(g_get_monotonic_time() < deadline_us, "no /%s/ on the screen:\n%s", wanted,
                      text);
        g_usleep(LOOK_EVERY_US);
    }
}

void screen_expect_exit(int status)
{
    screen_expect("host> \\s*\\z");
    screen_enter("s=$?; clear; [ \"$(stty -g)\" = \"$before\" ]; echo \"status=$s changed=$?\"");
    ck_assert_str_eq(screen_expect("(status=\\d+ changed=\\d)"),
                     test_format("status=%d changed=0", status));
    screen_enter("clear");
    screen_expect("\\A\\s*host> \\s*\\z");
}
