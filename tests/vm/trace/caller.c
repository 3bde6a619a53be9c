/* Runs in the guest, and makes the system calls that the tests of tracing look for. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void check(int worked, const char *what)
{
    if (worked)
        return;
    perror(what);
    exit(1);
}

static void wait_for_children(void)
{
    for (int status; wait(&status) > 0;)
        check(status == 0, "child");
}

static int create_file(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    int fd = open(path, O_RDWR | O_CREAT, 0644);
    check(fd >= 0, path);
    return fd;
}

/* Each line of the script is "KIND ID WIDE NARROW PATH". Prints "PID ID RESULT" for each. */
static void play(const char *script)
{
    FILE *lines = fopen(script, "r");
    check(lines != NULL, script);
    for (char line[1024]; fgets(line, sizeof line, lines);) {
        char *rest = line + 1;
        long id = strtol(rest, &rest, 10), wide = strtol(rest, &rest, 10);
        long narrow = strtol(rest, &rest, 10);
        char *path = strtok(rest, " \n");
        int fd = *line == 'f' ? create_file(path) : -1;
        long result = *line == 'f' ? syscall(SYS_fallocate, fd, narrow, wide, id)
                                   : syscall(SYS_readlinkat, wide, path, id, narrow);
        printf("%d %ld %ld\n", getpid(), id, result < 0 ? -errno : result);
        close(fd);
    }
    fclose(lines);
    fflush(stdout);
}

/* Plays the script in a child with this pid, and then in its child, whose pid is the next. */
static void play_twice(char **argv)
{
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    for (int generation = 0; generation < 2; generation++, pid++) {
        struct clone_args args = {
            .exit_signal = SIGCHLD, .set_tid = (size_t)&pid, .set_tid_size = 1};
        long child = syscall(SYS_clone3, &args, sizeof args);
        check(child >= 0, "clone3");
        if (child)
            break;
        play(argv[0]);
    }
    wait_for_children();
}

/* The kernel checks a chain of epoll instances with a function that calls itself for each. */
static void recurse(char **argv)
{
    (void)argv;
    int inner = epoll_create1(0);
    for (int depth = 0; depth < 4; depth++) {
        int outer = epoll_create1(0);
        check(!epoll_ctl(outer, EPOLL_CTL_ADD, inner, &(struct epoll_event){EPOLLIN}), "epoll_ctl");
        inner = outer;
    }
}

static void bind_to(pid_t pid, int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    check(!sched_setaffinity(pid, sizeof set, &set), "sched_setaffinity");
}

static void wait_until_asleep(pid_t pid)
{
    char path[64], text[256] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    while (!strstr(text, ") S ")) {
        sched_yield();
        FILE *file = fopen(path, "r");
        check(file && fgets(text, sizeof text, file), path);
        fclose(file);
    }
}

/* Many children sleep in read() on CPU 0, each asking for a count of its own, and return on CPU 1
 * in the opposite order. */
static void sleep_and_migrate(char **argv)
{
    enum { SLEEPERS = 40, FIRST_COUNT = 1000 };
    char bytes[FIRST_COUNT + SLEEPERS] = "";
    int ends[SLEEPERS][2];
    pid_t pids[SLEEPERS];
    (void)argv;
    bind_to(0, 0);
    for (int i = 0; i < SLEEPERS; i++) {
        check(!pipe(ends[i]), "pipe");
        pids[i] = fork();
        check(pids[i] >= 0, "fork");
        if (!pids[i])
            _exit(read(ends[i][0], bytes, FIRST_COUNT + i) < 0);
        wait_until_asleep(pids[i]);
    }
    for (int i = SLEEPERS - 1; i >= 0; i--) {
        bind_to(pids[i], 1);
        check(write(ends[i][1], bytes, FIRST_COUNT + i) > 0, "write");
    }
    wait_for_children();
}

/* Two processes on one CPU make calls that are long enough to be preempted. */
static void preempt(char **argv)
{
    static char bytes[4 << 20];
    (void)argv;
    bind_to(0, 0);
    size_t size = sizeof bytes - (fork() ? 0 : 100);
    for (int i = 0; i < 3; i++)
        check(syscall(SYS_getrandom, bytes, size - i, 4 /* GRND_INSECURE */) > 0, "getrandom");
    wait_for_children();
}

/* Prints the nanoseconds that one of so many calls of getpgid() takes, at the best of five tries.
 */
static void time_calls(char **argv)
{
    long count = strtol(argv[0], NULL, 10);
    double best_ns = 1e18;
    for (int try = 0; try < 5; try++) {
        struct timespec start, end;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
        for (long i = 0; i < count; i++)
            syscall(SYS_getpgid, 0);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
        double ns =
            (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
        best_ns = ns < best_ns ? ns : best_ns;
    }
    printf("%.0f\n", best_ns / (double)count);
}

static void do_nothing(int signal)
{
    (void)signal;
}

/* Makes the kernel read its clock so many times, with interrupts on, to work out a timeout, while a
 * timer keeps interrupting. */
static void read_clock(char **argv)
{
    int word = 1;
    signal(SIGALRM, do_nothing);
    check(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL), "setitimer");
    for (long i = strtol(argv[0], NULL, 10); i > 0; i--)
        check(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){1}) < 0, "futex");
}

/* With rubbish in the upper halves of the registers, which the kernel ignores. */
static int call_32_bit(long number, const unsigned arguments[5])
{
    const unsigned long rubbish = 0xbadUL << 32;
    __asm__ volatile("int $0x80"
                     : "+a"(number)
                     : "b"(rubbish | arguments[0]), "c"(rubbish | arguments[1]),
                       "d"(rubbish | arguments[2]), "S"(rubbish | arguments[3]),
                       "D"(rubbish | arguments[4])
                     : "memory", "r8", "r9", "r10", "r11");
    return (int)number;
}

/* One call for each way in which the kernel implements a 32-bit one. */
static void call_as_32_bit(char **argv)
{
    enum { MKDIR = 39, GETPPID = 64, PREAD64 = 180, FUTEX = 240, OPENAT = 295 };
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    check(page != MAP_FAILED, "mmap");
    snprintf(page, 4096, "%s", argv[0]);
    unsigned path = (size_t)page;
    check(!call_32_bit(MKDIR, (unsigned[5]){path, 0750}), "mkdir");
    int fd = call_32_bit(OPENAT, (unsigned[5]){AT_FDCWD, path, O_RDONLY});
    check(fd >= 0, "openat");
    check(call_32_bit(PREAD64, (unsigned[5]){fd, path, 77, 5, 3}) == -EISDIR, "pread64");
    check(!call_32_bit(FUTEX, (unsigned[5]){path, FUTEX_WAKE, 4242}), "futex");
    check(call_32_bit(GETPPID, (unsigned[5]){0}) > 0, "getppid");
}

/* @text in a page that this process has not touched. */
static char *untouched(const char *text)
{
    int fd = memfd_create("text", 0);
    check(fd >= 0 && write(fd, text, strlen(text) + 1) > 0, "memfd");
    char *copy = mmap(NULL, strlen(text) + 1, PROT_READ, MAP_PRIVATE, fd, 0);
    check(copy != MAP_FAILED, "mmap");
    return copy;
}

/* Calls access() and open() on a path that no probe can read at their entry. */
static void pass_untouched_path(char **argv)
{
    syscall(SYS_access, untouched(argv[0]), F_OK);
    syscall(SYS_open, untouched(argv[0]), O_RDONLY);
}

static void exec_untouched_path(char **argv)
{
    execv(untouched(argv[0]), argv);
    check(0, argv[0]);
}

/* So many children are inside pause() at once, until a signal ends them. */
static void crowd(char **argv)
{
    long count = strtol(argv[0], NULL, 10);
    check(getpgrp() == getpid() || !setpgid(0, 0), "setpgid");
    for (long i = 0; i < count; i++) {
        pid_t pid = fork();
        check(pid >= 0, "fork");
        if (!pid)
            _exit(pause());
        wait_until_asleep(pid);
    }
    signal(SIGTERM, SIG_IGN);
    kill(0, SIGTERM);
    while (wait(NULL) > 0)
        continue;
}

/* Reaches a file by its path and as descriptor 0, and then uses descriptors that are not open. */
static void use_paths(char **argv)
{
    char target[8];
    check(!truncate(argv[0], 2), "truncate");
    check(dup2(open(argv[0], O_RDWR), 0) == 0 && !fallocate(0, 0, 0, 10), "fallocate");
    for (const int *fd = (const int[]){33, 1 << 20, -1, 0}; *fd; fd++)
        check(readlinkat(*fd, "link", target, sizeof target) < 0, "readlinkat");
}

/* Sends a word, binary data and a long text through a pipe. */
static void use_buffers(char **argv)
{
    char text[1001], back[sizeof text];
    int ends[2];
    (void)argv;
    memset(text, 'x', sizeof text);
    snprintf(text + 997, 4, "end");
    char word[] = "hello, and more", binary[] = "hello\0\xff";
    const struct iovec messages[] = {{word, 5}, {binary, 7}, {text, 1000}};
    check(!pipe(ends) && dup3(ends[0], 40, 0) == 40, "pipe");
    for (size_t i = 0; i < sizeof messages / sizeof messages[0]; i++) {
        check(write(ends[1], messages[i].iov_base, messages[i].iov_len) > 0, "write");
        check(read(ends[0], back, sizeof back) > 0, "read");
    }
    syscall(SYS_getsid, 41);
    syscall(SYS_getpgid, 42);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int arguments;
        void (*run)(char **argv);
    } modes[] = {
        {"play", 2, play_twice},          {"recurse", 0, recurse},
        {"sleep", 0, sleep_and_migrate},  {"preempt", 0, preempt},
        {"time", 1, time_calls},          {"clock", 1, read_clock},
        {"32-bit", 1, call_as_32_bit},    {"untouched", 1, pass_untouched_path},
        {"exec", 1, exec_untouched_path}, {"crowd", 1, crowd},
        {"paths", 1, use_paths},          {"buffers", 0, use_buffers},
    };
    for (size_t i = 0; i < sizeof modes / sizeof modes[0]; i++) {
        if (argc == 2 + modes[i].arguments && strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run(argv + 2);
            return 0;
        }
    }
    return 2;
}
