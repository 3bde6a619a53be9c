/* The built-in kinds of work. The host validates against this table and the guest runs from it.
 *
 * A piece of work is `count` teams of one kind. Most teams are one worker; work_team_size()
 * says. Every kind also takes `count`, `nice`, `policy`, `affinity`, `for`, `threads` and `comm`,
 * which belong to the spawn and are not listed here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WORK_MAX_PARAMS 4
#define WORK_MAX_COMM_BYTES 15
#define WORK_MAX_TASKS 4096             /* in one piece of work: its count times its team's size */
#define WORK_IO_MAX_BYTES (16ULL << 20) /* the part of the scratch disk that `io` writes to */

typedef enum {
    WORK_PARAM_NUMBER,
    WORK_PARAM_DURATION, /* in microseconds */
    WORK_PARAM_SIZE,     /* in bytes */
    WORK_PARAM_FLAG,     /* 0 or 1 */
} WorkParamType;

typedef struct {
    const char *name; /* NULL past the last */
    WorkParamType type;
    uint64_t fallback, min, max;
} WorkParam;

typedef struct Worker Worker;

typedef struct {
    const char *name;            /* also each worker's comm by default, so no longer than one */
    void (*run)(Worker *worker); /* NULL on the host */
    WorkParam params[WORK_MAX_PARAMS + 1];
    unsigned helpers;    /* a team's workers beyond the first */
    bool sized_by_param; /* the first parameter is added to @helpers */
    bool uses_pipes;     /* the members of a team share two pipes */
    bool keeps_child;    /* each worker has a child process that lasts as long as it does */
    bool needs_process;  /* it changes its whole process, so it cannot be one of many threads */
} WorkKind;

/* Ends with a row whose name is NULL. */
extern const WorkKind work_kinds[];

/* NULL if there is none. */
const WorkKind *work_kind_find(const char *name);

/* @values has one value for each of the kind's parameters, in their order. */
void work_kind_defaults(const WorkKind *kind, uint64_t values[WORK_MAX_PARAMS]);
unsigned work_team_size(const WorkKind *kind, const uint64_t values[WORK_MAX_PARAMS]);
