/* The built-in kinds of work. The host validates against this table and the guest runs from it.
 *
 * A piece of work is `count` teams of one kind. Most teams are one process; work_team_size()
 * says. Every kind also takes `count`, `nice`, `policy`, `affinity` and `for`, which belong to
 * the spawn and are not listed here. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define WORK_MAX_PARAMS 4
#define WORK_MAX_TASKS 4096 /* in one piece of work: its count times its team's size */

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
    const char *summary;
} WorkParam;

typedef struct Worker Worker;

typedef struct {
    const char *name; /* also each worker's comm, so at most 15 bytes */
    const char *summary;
    void (*run)(Worker *worker); /* NULL on the host */
    WorkParam params[WORK_MAX_PARAMS + 1];
    unsigned helpers;   /* a team's processes beyond the first */
    int sized_by_param; /* the first parameter is added to @helpers */
    int uses_pipes;     /* each member of a team gets a pipe that the others can write to */
} WorkKind;

/* Ends with a row whose name is NULL. */
extern const WorkKind work_kinds[];

/* NULL if there is none. */
const WorkKind *work_kind_find(const char *name);

/* @values has one value for each of the kind's parameters, in their order. */
void work_kind_defaults(const WorkKind *kind, uint64_t values[WORK_MAX_PARAMS]);
unsigned work_team_size(const WorkKind *kind, const uint64_t values[WORK_MAX_PARAMS]);
