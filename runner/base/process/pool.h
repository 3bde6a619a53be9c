/* Runs jobs in child processes, some at a time. Use it before the process has any thread. */
#pragma once

#include <glib.h>

typedef struct {
    int status;         /* as from waitpid() */
    gboolean timed_out; /* and so was ended */
    gint64 elapsed_us;
} JobEnd;

typedef struct {
    guint job_count;
    guint parallel;
    /* Runs in the child, which dies with the parent. Returns its exit code, or execs. */
    int (*run)(guint job, void *data);
    /* The rest are optional, and run in the parent. */
    gint64 (*timeout_us)(guint job, void *data);                 /* 0 for none */
    void (*starting)(guint job, void *data);                     /* just before the fork */
    gboolean (*ended)(guint job, const JobEnd *end, void *data); /* FALSE starts no more */
    void (*tick)(void *data);                                    /* several times a second */
    void *data;
} Pool;

/* Returns 0, or the signal that interrupted it, once the jobs under way have been told and have
 * ended. A job past its timeout gets SIGTERM, and SIGKILL 10 s later. */
int pool_run(const Pool *pool);
