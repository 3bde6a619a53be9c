/* Small wrappers of system calls, for the programs that run in a guest. Those that return bool
 * leave the cause of a failure in errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL
#define NEVER UINT64_MAX
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

uint64_t clock_ns(clockid_t clock);
uint64_t now_ns(void); /* CLOCK_MONOTONIC */

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

/* Zeroed memory. Aborts if there is none. */
void *allocate(size_t count, size_t size);

/* @path must have room for PATH_MAX bytes. */
bool path_join(char *path, const char *folder, const char *name);

bool file_write(const char *path, const void *bytes, size_t size);

/* Reads the start of the file @name in @folder as a string. */
bool file_read_start(const char *folder, const char *name, char *text, size_t size);

/* As mkdir -p. */
bool folder_make(const char *path);

/* Closes *@fd unless it is negative, and makes it so. Keeps errno. */
void fd_close(int *fd);

/* Closes the descriptor @first, and all above it. */
void fd_close_from(int first);

/* Sleeps while *@word, in shared memory, holds @value. May return sooner. */
void futex_wait(_Atomic uint32_t *word, uint32_t value);
void futex_wake(_Atomic uint32_t *word, int count);

/* The first version of the kernel's struct sched_attr, which libc may or may not declare. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
} SchedAttributes;

bool sched_apply(pid_t pid, SchedAttributes attributes);
