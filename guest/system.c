#include "guest/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

uint64_t clock_ns(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

uint64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        abort();
    return memory;
}

bool path_join(char *path, const char *folder, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

bool file_write(const char *path, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
    bool written = fd >= 0 && write(fd, bytes, size) >= 0;
    fd_close(&fd);
    return written;
}

bool file_read_start(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    int fd = path_join(path, folder, name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    fd_close(&fd);
    text[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

bool folder_make(const char *path)
{
    struct stat status;
    if (mkdir(path, 0755) == 0)
        return true;
    if (errno == EEXIST && stat(path, &status) == 0) {
        errno = EEXIST;
        return S_ISDIR(status.st_mode);
    }
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return false;

    char *parent = strndup(path, slash - path);
    bool made = parent && folder_make(parent) && (mkdir(path, 0755) == 0 || errno == EEXIST);
    free(parent);
    return made;
}

void fd_close(int *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

void fd_close_from(int first)
{
    syscall(SYS_close_range, first, ~0U, 0);
}

void futex_wait(_Atomic uint32_t *word, uint32_t value)
{
    syscall(SYS_futex, word, FUTEX_WAIT, value, NULL);
}

void futex_wake(_Atomic uint32_t *word, int count)
{
    syscall(SYS_futex, word, FUTEX_WAKE, count);
}

bool sched_apply(pid_t pid, SchedAttributes attributes)
{
    attributes.size = sizeof attributes;
    return syscall(SYS_sched_setattr, pid, &attributes, 0) == 0;
}
