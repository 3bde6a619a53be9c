/* Runs jobs in order in child processes, some at a time. Use it before the process has any thread.
 *
 * A worker serves jobs of one kind, and can keep something costly from one to the next. While jobs
 * of other kinds run, a few workers wait. A worker that dies costs only the job that it had. */
#pragma once

#include <glib.h>

typedef struct {
    guint index;
    gboolean may_recur; /* this worker may get another job, unless the job clears it */
    void *kept;         /* what the worker's job before left here, or NULL */
} PoolJob;

typedef struct {
    int status;         /* as from waitpid() */
    gboolean timed_out; /* and so was ended */
    gint64 elapsed_us;
    GBytes *output; /* NULL unless it was captured */
} JobEnd;

typedef struct {
    guint job_count;
    guint parallel;
    /* Runs in a worker, which dies with the parent. Returns the job's exit code, or execs. */
    int (*run)(PoolJob *job, void *data);
    /* The rest are optional. This one frees PoolJob.kept as a worker ends. */
    GDestroyNotify free_kept;
    gboolean capture; /* give jobs no input, and collect their output and errors */
    /* These run in the parent. */
    /* For jobs that are not known beforehand, in place of @job_count and @kind. There are @parallel
     * lanes with a worker each, and a job's index is its lane. This is asked whether a free lane
     * has a job. The pool ends when none has, and none is under way. */
    gboolean (*offer)(guint lane, void *data);
    char *(*kind)(guint job, void *data); /* text to free; without it, no two jobs are alike */
    gint64 (*timeout_us)(guint job, void *data); /* 0 for none */
    void (*starting)(guint job, void *data);
    gboolean (*ended)(guint job, const JobEnd *end, void *data); /* FALSE starts no more */
    void (*tick)(void *data);                                    /* several times a second */
    void *data;
} Pool;

/* Returns 0, or the signal that interrupted it, once the jobs under way have been told and every
 * worker has ended. A job past its timeout gets SIGTERM, and SIGKILL 10 s later. */
int pool_run(const Pool *pool);
