#include "runner/base/error.h"
#include "runner/commands/table.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    /* A closed standard stream must not have its number taken by a file of ours. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return EXIT_BROKEN;
    }
    /* Only the character set: numbers are always written with a point. */
    setlocale(LC_CTYPE, "");
    signal(SIGPIPE, SIG_IGN);
    return command_dispatch(argc, argv);
}
