/* One child process of a pool, as its parent sees it. */
#pragma once

#include "runner/base/process/pool.h"
#include "runner/base/process/signals.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;  /* -1 if it could not be started */
    int link;   /* becomes readable when it has finished a job and lives on; or -1 */
    int output; /* a memfd, if its output is captured; or -1 */
} Worker;

/* Forks a worker with @job as its first. The child releases @signals. */
Worker worker_start(const Pool *pool, const PoolJob *job, Signals *signals);

/* Closes the descriptors of one that has exited. */
void worker_clear(Worker *worker);

/* These two are for one that has finished its job. The first fails if it has died meanwhile. */
gboolean worker_give(const Worker *worker, const PoolJob *job);
void worker_dismiss(const Worker *worker);

void worker_signal(const Worker *worker, int number);

/* Neither waits. A worker that can get no other job only exits, with its job's code. @status is as
 * from waitpid(). */
gboolean worker_has_finished(Worker *worker, int *status);
gboolean worker_has_exited(const Worker *worker, int *status);

/* What it has printed since the last call, or NULL if that is not captured. */
GBytes *worker_take_output(const Worker *worker);
