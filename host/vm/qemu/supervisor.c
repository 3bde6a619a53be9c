#include "host/vm/qemu/supervisor.h"

#include "host/base/files.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* In ticks, not by the clock, so that time for which this process was stopped does not count. */
#define TICK_MS 100
#define STOPPED_LIMIT_TICKS 50
#define CALL_LIMIT_TICKS 600

struct Supervisor {
    char *pid_path;
    GThread *thread;
    int quit_fd;
    GMutex lock;
    GCond ended;
    pid_t pid;
    gboolean in_call, is_stopped, was_killed;
    guint call_ticks, stopped_ticks;
    const char *killed_for;
    char *ending;
};

static pid_t read_pid(const char *path)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? (pid_t)g_ascii_strtoll(text, NULL, 10)
                                                        : 0;
}

static char *describe(const Supervisor *supervisor, int status)
{
    if (supervisor->killed_for)
        return g_strdup(supervisor->killed_for);
    if (WIFSIGNALED(status))
        return g_strdup_printf("QEMU was killed by signal %d (%s)", WTERMSIG(status),
                               g_strsignal(WTERMSIG(status)));
    return g_strdup_printf("QEMU exited with status %d", WEXITSTATUS(status));
}

static void check(Supervisor *supervisor, gboolean quitting)
{
    int status;
    pid_t changed = waitpid(supervisor->pid, &status, WNOHANG | WUNTRACED | WCONTINUED);
    if (changed > 0 && (WIFEXITED(status) || WIFSIGNALED(status))) {
        supervisor->ending = describe(supervisor, status);
        supervisor->was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    } else if (changed < 0 && quitting) {
        supervisor->ending = g_strdup("QEMU never started");
    } else if (changed >= 0) {
        if (changed > 0)
            supervisor->is_stopped = WIFSTOPPED(status);
        supervisor->stopped_ticks = supervisor->is_stopped ? supervisor->stopped_ticks + 1 : 0;
        supervisor->call_ticks += supervisor->in_call;
        if (supervisor->stopped_ticks > STOPPED_LIMIT_TICKS)
            supervisor->killed_for = "QEMU was stopped by a signal, and stayed so for 5 s";
        else if (supervisor->call_ticks > CALL_LIMIT_TICKS)
            supervisor->killed_for = "QEMU did not answer for 60 s";
        if (quitting || supervisor->killed_for)
            kill(supervisor->pid, SIGKILL);
    }
}

static void *supervise(void *data)
{
    Supervisor *supervisor = data;
    struct pollfd fds[] = {{.fd = supervisor->quit_fd, .events = POLLIN},
                           {.fd = -1, .events = POLLIN}};
    gboolean quitting = FALSE;
    for (gboolean done = FALSE; !done;) {
        poll(fds, G_N_ELEMENTS(fds), supervisor->pid && !quitting ? TICK_MS : 5);
        if (fds[0].revents) {
            quitting = TRUE;
            fds[0].fd = -1;
        }
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&supervisor->lock);
        if (!supervisor->pid && (supervisor->pid = read_pid(supervisor->pid_path)))
            fds[1].fd = (int)syscall(SYS_pidfd_open, supervisor->pid, 0);
        if (supervisor->pid)
            check(supervisor, quitting);
        done = supervisor->ending || (quitting && !supervisor->pid);
    }
    g_cond_broadcast(&supervisor->ended);
    if (fds[1].fd >= 0)
        close(fds[1].fd);
    return NULL;
}

Supervisor *supervisor_new(const char *pid_path)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    Supervisor *supervisor = g_new0(Supervisor, 1);
    supervisor->pid_path = g_strdup(pid_path);
    supervisor->quit_fd = eventfd(0, EFD_CLOEXEC);
    g_mutex_init(&supervisor->lock);
    g_cond_init(&supervisor->ended);
    supervisor->thread = g_thread_new("qemu-supervisor", supervise, supervisor);
    return supervisor;
}

void supervisor_free(Supervisor *supervisor)
{
    eventfd_write(supervisor->quit_fd, 1);
    g_thread_join(supervisor->thread);
    close(supervisor->quit_fd);
    g_cond_clear(&supervisor->ended);
    g_mutex_clear(&supervisor->lock);
    g_free(supervisor->ending);
    g_free(supervisor->pid_path);
    g_free(supervisor);
}

pid_t supervisor_pid(Supervisor *supervisor)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&supervisor->lock);
    return supervisor->pid ? supervisor->pid : read_pid(supervisor->pid_path);
}

static void set_in_call(Supervisor *supervisor, gboolean in_call)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&supervisor->lock);
    supervisor->in_call = in_call;
    supervisor->call_ticks = 0;
}

void supervisor_begin_call(Supervisor *supervisor)
{
    set_in_call(supervisor, TRUE);
}

void supervisor_end_call(Supervisor *supervisor)
{
    set_in_call(supervisor, FALSE);
}

char *supervisor_ending(Supervisor *supervisor, gint64 patience_us)
{
    gint64 deadline_us = g_get_monotonic_time() + patience_us;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&supervisor->lock);
    while (!supervisor->ending && patience_us > 0 &&
           g_cond_wait_until(&supervisor->ended, &supervisor->lock, deadline_us))
        ;
    return g_strdup(supervisor->ending);
}

gboolean supervisor_saw_kill(Supervisor *supervisor)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&supervisor->lock);
    return supervisor->was_killed;
}

gint64 supervisor_vcpu_wait_us(Supervisor *supervisor)
{
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", (int)supervisor_pid(supervisor));
    g_autoptr(GDir) folder = g_dir_open(tasks, 0, NULL);
    guint64 total_ns = 0, threads = 0;
    for (const char *task; folder && (task = g_dir_read_name(folder));) {
        /* "CPU 0/KVM", or "ALL CPUs/TCG". The second figure is the time spent waiting to run. */
        g_autofree char *thread = g_build_filename(tasks, task, NULL);
        g_autofree char *name = files_read_text(thread, "comm");
        g_autofree char *figures =
            name && strstr(name, "CPU") ? files_read_text(thread, "schedstat") : NULL;
        if (figures && strchr(figures, ' ')) {
            total_ns += g_ascii_strtoull(strchr(figures, ' '), NULL, 10);
            threads++;
        }
    }
    return threads ? (gint64)(total_ns / threads / 1000) : -1;
}
