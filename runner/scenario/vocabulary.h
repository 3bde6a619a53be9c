/* The loader's tables of what a scenario can say. Each row has examples, from which a hunt makes up
 * its scenarios. A row's @odds say how often it is drawn, beside the other rows of its table. */
#pragma once

#include "guest/protocol.h"

#include <glib.h>

#define MAX_STEP_EXAMPLES 4
#define MAX_FILE_EXAMPLES 8

/* A step in YAML's flow style, without its braces. runner/hunt/generate/pieces.c lists the holes,
 * such as <cgroup>, that it may have. */
typedef struct {
    const char *name; /* NULL for the action's key */
    double odds;
    const char *text;
    const char *undo;    /* a step that usually follows, with the same holes; or NULL */
    gboolean must_undo;  /* the rest of the run would test nothing without it */
    const char *feature; /* that the kernel must have, or NULL */
} StepExample;

struct ScenarioLoader;
struct YamlNode;

typedef struct {
    const char *key;
    gboolean (*load)(struct ScenarioLoader *loader, const struct YamlNode *value, GError **error);
    gboolean takes_step;        /* @value is the whole step, and not what stands under @key */
    gboolean acts_on_scheduler; /* so it needs a sched_ext scheduler */
    StepExample examples[MAX_STEP_EXAMPLES + 1]; /* none if it only undoes another action */
} StepAction;

/* Ends with a NULL key. */
extern const StepAction step_actions[];

typedef struct {
    const char *name;
    double odds;
    const char *examples[MAX_FILE_EXAMPLES + 1]; /* they may have holes too */
    const char *feature;                         /* that the kernel must have, or NULL */
    gboolean is_event;                           /* a write does something, and sets nothing */
} CgroupFile;

/* Only to catch slips: a kernel under development may have files that are not here. Ends with a
 * NULL name. */
extern const CgroupFile cgroup_files[];

/* By SpawnPolicy. Ends with NULL. */
extern const char *const policy_names[];
