/* Attaches and detaches schedulers, and finds out from guest memory what became of them. */
#pragma once

#include "host/bpf/view.h"
#include "host/scx/scx.h"
#include "runner/sched/attach/process.h"

/* One scheduler, from its start to its end. */
typedef struct {
    const SchedulerSource *source;
    SchedulerProcess *process;
    char *name;           /* that it gave the kernel; NULL if it never attached */
    gint64 load_us;       /* host time from its start until it was seen attached */
    guint64 from_us;      /* the run's time then */
    guint64 until_us;     /* and at the last freeze that found it attached */
    guint64 attach_count; /* the kernel's, while this is the scheduler */
    guint64 earlier_exit; /* the serial of the exit before its own, or 0 */
    guint32 earlier_map;  /* the highest id of a map that is not its own */
    guint restarts;       /* that it made by itself, when the kernel asked */
    gboolean failed;
    ScxExit *exit; /* if it failed, and the kernel said why */
} Tenure;

typedef struct {
    Run *run;
    ScxView *scx;
    BpfView *bpf;
    GPtrArray *tenures; /* Tenure, in order */
    Tenure *attached;   /* the one that should be attached now, or NULL */
    gboolean has_witness;
    gboolean in_doubt; /* @attached was not there at the last look */
    guint64 doubt_since_us;
} Keeper;

Keeper *keeper_new(Run *run);
void keeper_free(Keeper *keeper);

/* The latest Tenure, or NULL. */
Tenure *keeper_latest(const Keeper *keeper);

/* These two need the guest running, and wait until memory shows the change. A scheduler that does
 * not attach is RUNNER_ERROR_GUEST. @source must outlive @keeper. Attaching first detaches. */
G_GNUC_WARN_UNUSED_RESULT
gboolean keeper_attach(Keeper *keeper, const SchedulerSource *source, Payload *payload,
                       GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean keeper_detach(Keeper *keeper, GError **error);

typedef enum { STANDING_ATTACHED, STANDING_ABSENT, STANDING_FAILED } Standing;

/* Looks at the frozen guest. A failure is reported once, as RUNNER_ERROR_GUEST in @error. Unless
 * this is the @last look, it may wait for a later one to learn the cause. */
Standing keeper_look(Keeper *keeper, gboolean last, GError **error);
