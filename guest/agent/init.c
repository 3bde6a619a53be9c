#include "guest/agent/init.h"

#include "guest/protocol.h"
#include "guest/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#define PORTS "/sys/class/virtio-ports"
#define PORT_TIMEOUT_NS (20 * NS_PER_S)
#define PORT_POLL_US 2000
#define AGENT_PRIORITY 99
#define MAX_OPEN_FILES (1 << 20)

static const struct {
    const char *type, *path, *options;
    const char *needs; /* the kernel's option, if the agent cannot do without it */
} mounts[] = {
    {"devtmpfs", "/dev", NULL, "CONFIG_DEVTMPFS"},
    {"proc", "/proc", NULL, "CONFIG_PROC_FS"},
    {"sysfs", "/sys", NULL, "CONFIG_SYSFS"},
    {"cgroup2", AGENT_CGROUP_MOUNT, NULL, "CONFIG_CGROUPS"},
    {"devpts", "/dev/pts", "ptmxmode=0666"},
    {"tmpfs", "/dev/shm"},
    {"tmpfs", "/tmp", "size=90%"},
    {"bpf", "/sys/fs/bpf"},
    {"tracefs", "/sys/kernel/tracing"},
    {"debugfs", "/sys/kernel/debug"},
};

static const char *const device_links[][2] = {
    {"/proc/self/fd", "/dev/fd"},
    {"/proc/self/fd/0", "/dev/stdin"},
    {"/proc/self/fd/1", "/dev/stdout"},
    {"/proc/self/fd/2", "/dev/stderr"},
};

void init_die(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* The kernel's log reaches the console at once; the terminal needs other tasks to run. */
    int log = open("/dev/kmsg", O_WRONLY);
    if (log < 0 || dprintf(log, "<0>" AGENT_CONSOLE_PREFIX "%s\n", text) < 0) {
        dprintf(STDERR_FILENO, "\n" AGENT_CONSOLE_PREFIX "%s\n", text);
        tcdrain(STDERR_FILENO);
    }
    reboot(RB_POWER_OFF);
    _exit(1);
}

/* The agent has to answer whatever the scheduler under test and the workloads do. */
static void raise_priority(void)
{
    SchedAttributes attributes = {
        .policy = SCHED_FIFO, .priority = AGENT_PRIORITY, .flags = SCHED_FLAG_RESET_ON_FORK};
    sched_apply(gettid(), attributes);
    sched_apply(getpid(), attributes);
    mlockall(MCL_CURRENT | MCL_FUTURE);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){.rlim_cur = MAX_OPEN_FILES, .rlim_max = MAX_OPEN_FILES});
}

pid_t init_fork_helper(void)
{
    pid_t pid = fork();
    if (pid > 0)
        sched_apply(pid, (SchedAttributes){.policy = SCHED_FIFO, .priority = AGENT_PRIORITY});
    return pid;
}

/* pivot_root() refuses the kernel's first mount, which has no parent. A second mount of the same
 * files, on top of it, has one. Kernel threads share init's root, and so follow. */
static void remount_root(void)
{
    if (mount("/", "/mnt", NULL, MS_BIND, NULL) < 0 || chdir("/mnt") < 0 ||
        mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        init_die("cannot mount the root again: %s", strerror(errno));
}

static void mount_all(void)
{
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        mkdir(mounts[i].path, 0755);
        if (mount(mounts[i].type, mounts[i].path, mounts[i].type, 0, mounts[i].options) < 0 &&
            mounts[i].needs)
            init_die("cannot mount %s: %s; the kernel needs %s", mounts[i].type, strerror(errno),
                     mounts[i].needs);
    }
    for (size_t i = 0; i < COUNT_OF(device_links); i++)
        if (symlink(device_links[i][0], device_links[i][1]) < 0 && errno != EEXIST)
            init_die("cannot make %s: %s", device_links[i][1], strerror(errno));
}

/* With no console the kernel opens none of the three, and a pipe must not land on one. */
static void fill_standard_streams(void)
{
    int fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO)
        fd = dup(fd);
    fd_close(&fd);
}

/* A module that fails is told of only if the port then fails to appear. */
static void load_modules(char *failure, size_t size)
{
    struct dirent **entries = NULL;
    int count = scandir(AGENT_BOOT_MODULES, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (entries[i]->d_type == DT_REG &&
            path_join(path, AGENT_BOOT_MODULES, entries[i]->d_name)) {
            int fd = open(path, O_RDONLY);
            if (syscall(SYS_finit_module, fd, "", 0) < 0 && errno != EEXIST && !*failure)
                snprintf(failure, size, " (loading %.64s: %s)", entries[i]->d_name,
                         strerror(errno));
            fd_close(&fd);
            unlink(path);
        }
        free(entries[i]);
    }
    free(entries);
    rmdir(AGENT_BOOT_MODULES);
}

static void raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (fd >= 0)
        ioctl(fd, SIOCSIFFLAGS, &request);
    fd_close(&fd);
}

static int try_port(void)
{
    int fd = -1;
    DIR *ports = opendir(PORTS);
    if (!ports)
        return -1;
    for (struct dirent *entry; fd < 0 && (entry = readdir(ports));) {
        char path[PATH_MAX], name[64];
        if (entry->d_name[0] != '.' && path_join(path, PORTS, entry->d_name) &&
            file_read_start(path, "name", name, sizeof name) &&
            strcmp(name, AGENT_PORT_NAME "\n") == 0 && path_join(path, "/dev", entry->d_name))
            fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    }
    closedir(ports);
    return fd;
}

/* The driver learns of the port, and then of its name, some time after it has been probed. */
static int open_port(const char *module_failure)
{
    if (access(PORTS, F_OK) < 0)
        init_die("no virtio console driver%s; the kernel needs CONFIG_VIRTIO_CONSOLE, built in or "
                 "as a module that coldread can find",
                 module_failure);
    for (uint64_t deadline_ns = now_ns() + PORT_TIMEOUT_NS; now_ns() < deadline_ns;) {
        int fd = try_port();
        if (fd >= 0)
            return fd;
        usleep(PORT_POLL_US);
    }
    init_die("no virtio port named " AGENT_PORT_NAME "%s; the kernel needs CONFIG_VIRTIO_PCI",
             module_failure);
}

int init_guest(void)
{
    char module_failure[160] = "";
    raise_priority();
    remount_root();
    mount_all();
    fill_standard_streams();
    load_modules(module_failure, sizeof module_failure);
    raise_loopback();
    if (sethostname(AGENT_HOST_NAME, strlen(AGENT_HOST_NAME)) < 0)
        init_die("cannot set the host name: %s", strerror(errno));
    return open_port(module_failure);
}
