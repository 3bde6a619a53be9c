/* The agent's event loop, and the handler of each request. */
#include "guest/agent/footprint.h"
#include "guest/agent/handlers.h"
#include "guest/agent/init.h"
#include "guest/agent/modules/modules.h"
#include "guest/agent/processes/processes.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static void handle_ping(Server *server, Frame *frame)
{
    server_done(server, frame->id);
}

static Handler *const handlers[FRAME_TYPE_COUNT] = {
    [REQUEST_HELLO] = handle_hello,     [REQUEST_PING] = handle_ping,
    [REQUEST_WRITE] = handle_write,     [REQUEST_READ] = handle_read,
    [REQUEST_LIST] = handle_list,       [REQUEST_MKDIR] = handle_mkdir,
    [REQUEST_RMDIR] = handle_rmdir,     [REQUEST_PUT] = handle_put,
    [REQUEST_SYMLINK] = handle_symlink, [REQUEST_MKNOD] = handle_mknod,
    [REQUEST_EXISTS] = handle_exists,   [REQUEST_MOUNT] = handle_mount,
    [REQUEST_MODULE] = handle_module,   [REQUEST_SPAWN] = handle_spawn,
    [REQUEST_GATHER] = handle_gather,   [REQUEST_RELEASE] = handle_release,
    [REQUEST_SIGNAL] = handle_signal,   [REQUEST_STOP] = handle_stop,
    [REQUEST_MOVE] = handle_move,       [REQUEST_AFFINITY] = handle_affinity,
    [REQUEST_KILL] = handle_kill,       [REQUEST_WRITE_ASIDE] = handle_write_aside,
    [NOTICE_INPUT] = handle_input,      [NOTICE_RESIZE] = handle_resize,
    [NOTICE_PAUSE] = handle_pause,      [NOTICE_ANSWER] = handle_answer,
};

static void reap_children(Server *server, FdWatch *watch)
{
    struct signalfd_siginfo signal;
    if (read(watch->fd, &signal, sizeof signal) <= 0)
        return;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
        if (!spawns_note_exit(server, pid, status))
            aside_note_exit(server, pid, status);
}

static void serve(void)
{
    int port = init_guest();
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    FdWatch children = {.fd = signalfd(-1, &blocked, SFD_NONBLOCK | SFD_CLOEXEC),
                        .ready = reap_children};
    Server server = {
        .epoll = epoll_create1(EPOLL_CLOEXEC), .handlers = handlers, .spawns = spawns_new()};
    if (server.epoll < 0 || children.fd < 0)
        init_die("cannot wait for events; the kernel needs CONFIG_EPOLL and CONFIG_SIGNALFD");
    server_listen(&server, port);
    module_relay_listen(&server);
    server_watch(&server, &children, EPOLLIN);

    for (;;) {
        server_advance_jobs(&server);
        uint64_t lifetime_ns = lifetimes_run(server.spawns);
        uint64_t purge_ns = purges_run(&server);
        server_flush(&server);
        streams_resume(&server);
        server_wait(&server, MIN(lifetime_ns, purge_ns));
    }
}

int main(int argc, char **argv)
{
    if (strcmp(basename(argv[0]), "modprobe") == 0)
        return modprobe_main(argc, argv);
    if (strcmp(basename(argv[0]), "modinfo") == 0)
        return modinfo_main(argc, argv);
    if (getpid() != 1) {
        fputs(AGENT_CONSOLE_PREFIX
              "this is the init of coldread's guests; it has no use by itself\n",
              stderr);
        return 2;
    }
    /* In both threads, or the kernel would drop it. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    footprint_run(argv, serve);
}
