#include "guest/agent/footprint.h"

#include "guest/agent/init.h"
#include "guest/protocol.h"
#include "guest/system.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <unistd.h>

#define THREAD_STACK_BYTES (512 << 10)
#define FIRST_STACK_BYTES (1 << 20) /* more than the first thread has, and less than its limit */
#define STAT_FIELD_START_BRK 47

typedef struct {
    const char *name;
    void (*serve)(void);
} Handover;

/* The program's file name is the last thing on that stack. */
static void hide_first_stack(void)
{
    const char *file = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    const char *end = file + strlen(file) + 1;
    end += -(uintptr_t)end % (uintptr_t)getpagesize();
    madvise((char *)end - FIRST_STACK_BYTES, FIRST_STACK_BYTES, MADV_DONTFORK);
}

static void *run_second_thread(void *data)
{
    const Handover *handover = data;
    /* A table of descriptors that is shared waits for RCU to grow, and a scheduler can stall that.
     */
    unshare(CLONE_FILES);
    /* Without a command line, ps would show workers as kernel threads. */
    char name[32];
    snprintf(name, sizeof name, "%s", handover->name);
    prctl(PR_SET_MM, PR_SET_MM_ARG_START, name, 0, 0);
    prctl(PR_SET_MM, PR_SET_MM_ARG_END, name + strlen(name) + 1, 0, 0);
    hide_first_stack();
    handover->serve();
    return NULL;
}

void footprint_run(char **argv, void (*serve)(void))
{
    if (!(personality(ADDR_NO_RANDOMIZE) & ADDR_NO_RANDOMIZE))
        execv(AGENT_PROGRAM, argv);
    personality(PER_LINUX);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_ARENA_MAX, 1);

    Handover handover = {.name = argv[0], .serve = serve};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_t thread;
    errno = pthread_create(&thread, &attributes, run_second_thread, &handover);
    if (errno)
        init_die("cannot start a thread: %s", strerror(errno));
    for (;;)
        pause();
}

Footprint footprint_find(void)
{
    char stat[1024];
    const char *field = file_read_start("/proc/self", "stat", stat, sizeof stat) ? stat : NULL;
    for (int number = 1; field && number < STAT_FIELD_START_BRK; number++)
        field = strchr(field + 1, ' ');
    if (!field)
        init_die("/proc/self/stat does not say where the heap is");
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (Footprint){.heap_start = (char *)strtoul(field, NULL, 10)};
}

void footprint_hide_heap(Footprint footprint, bool hidden)
{
    madvise(footprint.heap_start, (char *)sbrk(0) - footprint.heap_start,
            hidden ? MADV_DONTFORK : MADV_DOFORK);
}
