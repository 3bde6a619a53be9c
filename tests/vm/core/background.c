#include "tests/vm/core/background.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_US (180 * G_USEC_PER_SEC)

static void wait_a_moment(gint64 since_us, const char *what)
{
    ck_assert_msg(g_get_monotonic_time() - since_us < PATIENCE_US, "gave up waiting for %s", what);
    g_usleep(10000);
}

static guint count_lines(const char *path)
{
    g_autofree char *text = NULL;
    guint lines = 0;
    if (g_file_get_contents(path, &text, NULL, NULL)) {
        for (const char *at = text; (at = strchr(at, '\n')); at++)
            lines++;
    }
    return lines;
}

static char *capture(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? test_keep(g_match_info_fetch(match, 0)) : NULL;
}

static gboolean find_qemu(BackgroundRun *live)
{
    const char *children =
        run_shell("ps -ww -o pid=,args= --ppid %d | grep 'qemu-system.* guest='", live->runner)
            ->out;
    live->qemu = (pid_t)g_ascii_strtoll(children, NULL, 10);
    live->driver_root = capture("/[^ \"=]*/coldread-vm-[0-9a-f]+(?=/)", children);
    live->files = capture("/[^ \"=]*/coldread-vm-[0-9a-f]+-files", children);
    return live->qemu > 0;
}

BackgroundRun *background_start(const char *yaml, guint samples)
{
    static guint count;
    BackgroundRun *live = test_keep(g_new0(BackgroundRun, 1));
    live->folder = test_path(test_format("live-%u", ++count));
    const char *argv[] = {"sh",
                          "-c",
                          "exec \"$0\" run live.yaml --into \"$1\" >live.out 2>live.err",
                          coldread_path(),
                          live->folder,
                          NULL};
    test_write("live.yaml", yaml);
    ck_assert(g_spawn_async(NULL, (char **)argv, NULL,
                            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                            &live->runner, NULL));
    const char *path = test_format("%s/samples.jsonl", live->folder);
    for (gint64 since_us = g_get_monotonic_time();
         count_lines(path) < samples || !find_qemu(live);) {
        ck_assert_msg(waitpid(live->runner, NULL, WNOHANG) == 0, "the run ended: %s",
                      test_read("live.err"));
        wait_a_moment(since_us, "the run to start");
    }
    live->qemu_pidfd = (int)syscall(SYS_pidfd_open, live->qemu, 0);
    ck_assert(live->qemu_pidfd >= 0 && live->driver_root && live->files);
    return live;
}

Outcome *background_finish(BackgroundRun *live)
{
    int status = 0;
    gint64 since_us = g_get_monotonic_time();
    while (waitpid(live->runner, &status, WNOHANG) == 0)
        wait_a_moment(since_us, "the runner to end");
    ck_assert_msg(poll(&(struct pollfd){live->qemu_pidfd, POLLIN}, 1, 30000) == 1, "QEMU lives on");
    close(live->qemu_pidfd);
    while (g_file_test(live->driver_root, G_FILE_TEST_EXISTS) ||
           g_file_test(live->files, G_FILE_TEST_EXISTS))
        wait_a_moment(since_us, "the VM's folders to go");

    const char *result = test_format("%s/result.json", live->folder);
    Outcome *outcome = test_keep(g_new(Outcome, 1));
    *outcome = (Outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                         test_read("live.out"), test_read("live.err"), live->folder,
                         g_file_test(result, G_FILE_TEST_EXISTS) ? json_load(result) : NULL};
    return outcome;
}
