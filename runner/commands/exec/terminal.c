#include "runner/commands/exec/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

struct TerminalGuard {
    struct termios settings;
    pid_t restorer;
    int lifeline; /* the restorer acts when this closes */
};

/* No handler runs on SIGKILL, so a child does the restoring. It is forked from a process with
 * threads, and so keeps to system calls. */
G_NORETURN static void restore_when_orphaned(const struct termios *settings, int lifeline,
                                             const char *epilogue)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setpgid(0, 0);
    dup2(lifeline, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    char byte;
    while (read(STDERR_FILENO, &byte, 1) < 0 && errno == EINTR)
        ;
    tcsetattr(STDIN_FILENO, TCSANOW, settings);
    _exit(epilogue && write(STDOUT_FILENO, epilogue, strlen(epilogue)) < 0);
}

TerminalGuard *terminal_guard_new(const char *epilogue)
{
    TerminalGuard guard = {.restorer = -1, .lifeline = -1};
    if (tcgetattr(STDIN_FILENO, &guard.settings) < 0)
        return NULL;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) == 0) {
        guard.restorer = fork();
        if (guard.restorer == 0)
            restore_when_orphaned(&guard.settings, ends[0], epilogue);
        close(ends[0]);
        guard.lifeline = ends[1];
    }
    return g_memdup2(&guard, sizeof guard);
}

void terminal_guard_free(TerminalGuard *guard)
{
    tcsetattr(STDIN_FILENO, TCSADRAIN, &guard->settings);
    if (guard->restorer > 0) {
        kill(guard->restorer, SIGKILL);
        waitpid(guard->restorer, NULL, 0);
    }
    if (guard->lifeline >= 0)
        close(guard->lifeline);
    g_free(guard);
}

void terminal_make_raw(const TerminalGuard *guard)
{
    struct termios raw = guard->settings;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

static void move_to_foreground(pid_t group)
{
    void (*before)(int) = signal(SIGTTOU, SIG_IGN);
    if (setpgid(0, group) == 0)
        tcsetpgrp(STDIN_FILENO, group);
    signal(SIGTTOU, before);
}

pid_t terminal_claim(void)
{
    pid_t group = getpgrp();
    if (group == getpid() || group != tcgetpgrp(STDIN_FILENO))
        return 0;
    /* The user's shell knows nothing of the new job, and could not resume it after Ctrl-Z. */
    signal(SIGTSTP, SIG_IGN);
    move_to_foreground(getpid());
    return group;
}

void terminal_give_back(pid_t group)
{
    if (!group)
        return;
    move_to_foreground(group);
    signal(SIGTSTP, SIG_DFL);
}

TerminalSize terminal_size(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        struct winsize size;
        if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
            return (TerminalSize){.rows = size.ws_row, .columns = size.ws_col};
    }
    return (TerminalSize){.rows = 24, .columns = 80};
}

gboolean terminal_is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

gboolean terminal_is_ours(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !terminal_is_in_background();
}
