#include "host/vm/workspace/janitor.h"

#include "host/base/files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct Janitor {
    char **folders;
    int pipe;
    pid_t pid;
};

static void remove_folders(const Janitor *janitor)
{
    for (char **folder = janitor->folders; *folder; folder++)
        files_remove(*folder);
}

G_NORETURN static void outlive_parent(const Janitor *janitor, int pipe)
{
    setsid();
    prctl(PR_SET_NAME, "vm-janitor");
    dup2(pipe, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char byte;
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
        ;
    remove_folders(janitor);
    _exit(0);
}

Janitor *janitor_new(const char *const *folders, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        files_fail(error, "create", "a pipe");
        return NULL;
    }
    Janitor *janitor = g_new(Janitor, 1);
    *janitor = (Janitor){.folders = g_strdupv((char **)folders), .pipe = ends[1]};
    janitor->pid = fork();
    if (janitor->pid == 0)
        outlive_parent(janitor, ends[0]);
    if (janitor->pid < 0) {
        files_fail(error, "create", "a process");
        g_clear_pointer(&janitor, janitor_free);
    }
    close(ends[0]);
    return janitor;
}

void janitor_free(Janitor *janitor)
{
    remove_folders(janitor);
    if (janitor->pid > 0) {
        kill(janitor->pid, SIGKILL);
        waitpid(janitor->pid, NULL, 0);
    }
    close(janitor->pipe);
    g_strfreev(janitor->folders);
    g_free(janitor);
}
