/* coldread-qemu: the emulator that libvirt is given. It runs the QEMU that the link "qemu" beside
 * it points to, and does a few things that libvirt has no setting for. */
#include "host/vm/qemu/kvmclock.h"
#include "host/vm/qemu/module/protocol.h"
#include "host/vm/qemu/setid.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADOPTION_WAIT_MS 5000

/* libvirt daemonizes QEMU, and the runner adopts it as a subreaper. From then on the kernel ends
 * QEMU when the runner ends, even by SIGKILL. */
static int tie_to(pid_t runner)
{
    for (int waited = 0; getppid() != runner && waited < ADOPTION_WAIT_MS; waited++) {
        if (getppid() == 1)
            return -1;
        usleep(1000);
    }
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == runner ? 0 : -1;
}

static int join_namespaces(pid_t holder)
{
    int pidfd = (int)syscall(SYS_pidfd_open, holder, 0);
    return pidfd >= 0 ? setns(pidfd, CLONE_NEWUSER | CLONE_NEWNS) : -1;
}

static char **find_value(char **argv, const char *option)
{
    for (; argv[0] && argv[1]; argv++) {
        if (strcmp(argv[0], option) == 0)
            return argv + 1;
    }
    return NULL;
}

/* libvirt gives a node without memory a backend of no size, which QEMU refuses. The backend comes
 * just before its node, whose last setting names it. */
static void drop_empty_ram(char **argv)
{
    for (char **object = argv; (object = find_value(object, "-object"));) {
        const char *size = strstr(*object, "\"size\":0");
        char **node = size ? find_value(object, "-numa") : NULL;
        char *backend = node ? strstr(*node, ",memdev=") : NULL;
        if (!backend)
            continue;
        *backend = '\0';
        object--;
        for (char **word = object; (word[0] = word[2]); word++)
            continue;
    }
}

/* QEMU 10 leaves shared RAM out of a migration only if it was given a file's name for it.
 * So each memfd is made here, and given by its name in /proc. It keeps the name that QEMU would
 * have given it, which is what the runner looks for. It gets its size at once, so that the runner
 * can fill it while QEMU starts. */
static int name_ram_files(char **argv)
{
    static const char memfd[] = "{\"qom-type\":\"memory-backend-memfd\"";
    static const char size_key[] = "\"size\":";
    for (char **object = argv; (object = find_value(object, "-object"));) {
        if (strncmp(*object, memfd, strlen(memfd)) != 0)
            continue;
        const char *rest = *object + strlen(memfd);
        const char *size = strstr(rest, size_key);
        int fd = memfd_create("memory-backend-memfd", 0);
        if (fd < 0 || !size || ftruncate(fd, strtoll(size + strlen(size_key), NULL, 10)) != 0 ||
            asprintf(object,
                     "{\"qom-type\":\"memory-backend-file\",\"mem-path\":\"/proc/self/fd/%d\"%s",
                     fd, rest) < 0)
            return -1;
    }
    return 0;
}

/* By its descriptor, since LD_PRELOAD cannot name a path with a space or a colon. */
static int preload_module(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" MODULE_FILE, folder);
    int fd = open(path, O_RDONLY);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return fd < 0 ? -1 : setenv("LD_PRELOAD", path, 1);
}

static void kill_by_pid_file(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");
    if (file && fgets(text, sizeof(text), file) && strtol(text, NULL, 10) > 1)
        kill((pid_t)strtol(text, NULL, 10), SIGKILL);
    if (file)
        fclose(file);
}

static void keep(pid_t qemu, int report_fd, pid_t runner, const char *pid_file)
{
    int status = 0;
    waitpid(qemu, &status, 0);
    unsigned char code = WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    if (write(report_fd, &code, 1) != 1)
        kill_by_pid_file(pid_file);
    closefrom(STDIN_FILENO);
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        if (kill(runner, 0) != 0 && errno == ESRCH)
            kill_by_pid_file(pid_file);
        usleep(2000);
    }
    _exit(0);
}

/* To probe QEMU, libvirt has it daemonize, and then waits 40 s for a zombie that neither the runner
 * nor a container's init reaps. So a reaper adopts it. Returns in the process that is to be QEMU.
 */
static void start_keeper(const char *pid_file)
{
    pid_t runner = getppid();
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return;
    pid_t reaper = fork();
    if (reaper > 0) {
        unsigned char code = 1;
        close(report[1]);
        _exit(read(report[0], &code, 1) == 1 ? code : 1);
    }
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t qemu = reaper == 0 ? fork() : 0;
    if (qemu > 0)
        keep(qemu, report[1], runner, pid_file);
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return 1;
    const char *holder = getenv("COLDREAD_NAMESPACE_OF");
    if (holder && join_namespaces((pid_t)strtol(holder, NULL, 10)) != 0) {
        perror("coldread-qemu: cannot join the namespaces of the share");
        return 1;
    }
    const char *runner = getenv("COLDREAD_RUNNER");
    if (runner && tie_to((pid_t)strtol(runner, NULL, 10)) != 0) {
        fputs("coldread-qemu: the runner is gone\n", stderr);
        return 1;
    }

    /* With a thread for each vCPU, one can run stale code while another patches the kernel's
     * text, and a healthy kernel dies of an int3. */
    static char single_threaded[] = "tcg,thread=single";
    char **accel = find_value(argv, "-accel");
    if (accel && strcmp(*accel, "tcg") == 0)
        *accel = single_threaded;

    if (accel && strncmp(*accel, "kvm", strlen("kvm")) == 0 && kvmclock_hide_pauses() != 0) {
        perror("coldread-qemu: cannot keep the guest's lockup detectors running");
        return 1;
    }

    /* A probe may override file permissions, and so can find a KVM that is closed to its account.
     * libvirt would then take the result for stale, and probe again at every turn. */
    static char without_kvm[] = "none,accel=tcg";
    static const char kvm_first[] = "none,accel=kvm:";
    char **machine = find_value(argv, "-machine");
    if (machine && strncmp(*machine, kvm_first, strlen(kvm_first)) == 0 &&
        access("/dev/kvm", R_OK | W_OK) != 0)
        *machine = without_kvm;

    drop_empty_ram(argv);
    if (name_ram_files(argv) != 0) {
        perror("coldread-qemu: cannot make the guest's RAM");
        return 1;
    }

    /* With 9p, QEMU is the server of the shared folder. */
    if (find_value(argv, "-fsdev") && setid_forbid() != 0) {
        perror("coldread-qemu: cannot forbid set-user-ID files");
        return 1;
    }

    char **pid_file = find_value(argv, "-pidfile");
    if (!runner && pid_file)
        start_keeper(*pid_file);

    const char *folder = dirname(argv[0]);
    bool keeps_host_time =
        runner && accel && *accel == single_threaded && !find_value(argv, "-icount");
    if ((keeps_host_time || getenv(LOCKSTEP_SOCKET)) && preload_module(folder) != 0) {
        perror(MODULE_COMPLAINT "cannot load " MODULE_FILE);
        return 1;
    }

    static char link[PATH_MAX], qemu[PATH_MAX];
    snprintf(link, sizeof(link), "%s/qemu", folder);
    if (readlink(link, qemu, sizeof(qemu) - 1) > 0) {
        argv[0] = qemu;
        execv(qemu, argv);
    }
    perror(link);
    return 1;
}
