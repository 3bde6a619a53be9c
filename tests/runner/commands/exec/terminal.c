#include "runner/commands/exec/terminal.h"

#include "tests/support/test.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

static gboolean echoes(int terminal)
{
    struct termios settings;
    ck_assert_int_eq(tcgetattr(terminal, &settings), 0);
    return (settings.c_lflag & ECHO) != 0;
}

TEST(is_restored_after_sigkill)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(master >= 0 && unlockpt(master) == 0);
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    pid_t child = fork();
    if (child == 0) {
        dup2(terminal, STDIN_FILENO);
        dup2(terminal, STDOUT_FILENO);
        terminal_make_raw(terminal_guard_new("!"));
        raise(SIGSTOP);
        _exit(1);
    }
    waitpid(child, NULL, WUNTRACED);
    ck_assert(!echoes(terminal));
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    char epilogue;
    ck_assert_int_eq(read(master, &epilogue, 1), 1);
    ck_assert_int_eq(epilogue, '!');
    ck_assert(echoes(terminal));
}
