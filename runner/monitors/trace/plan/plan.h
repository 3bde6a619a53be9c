/* Compiles a policy for a booted kernel. */
#pragma once

#include "guest/trace/results.h"
#include "host/kernel/target.h"
#include "runner/machine/agent/agent.h"
#include "runner/scenario/policy.h"

/* What has counts of its own: a function, a tracepoint, or all those of a hook with a name. */
typedef struct {
    char *name;
    gboolean is_timed;
    gboolean counts_returns; /* a filter has to see the return before a call is counted */
    gboolean is_named;       /* by the policy, and not only through a glob */
    gboolean was_refused;    /* at one of its sites, by the kernel */
    gboolean in_scheduler;   /* one of its sites is a function of the scheduler */
    guint sites;             /* entries that are attached */
    char *absent;            /* why it has none, or NULL */
} PlanFunction;

/* What it takes to explain the record of a call that began at a probe. */
typedef struct {
    guint hook;
    const char *message; /* these two belong to the policy, and may be NULL */
    char *const *tags;
    gboolean has_selectors, is_paired;
    gboolean was_refused;        /* the kernel would not attach this entry, or its exit */
    char *labels[TRACE_SOURCES]; /* of the arguments and the return value, if they are reported */
    ValueType types[TRACE_SOURCES];
} PlanNote;

typedef struct {
    TracePlan header;
    GArray *tables[TRACE_TABLES];
    GArray *functions; /* PlanFunction */
    GArray *notes;     /* PlanNote, one for each probe */
} Plan;

typedef struct {
    Target *target; /* only what never changes is read, so the guest may be running */
    Agent *agent;
    const char *root; /* of the workload, relative to the cgroup mount */
    guint cgroup_count;
    const GArray *scheduler; /* SchedulerFunction; NULL if there is no scheduler */
} PlanGuest;

/* What the kernel lacks of the policy is RUNNER_ERROR_USAGE; what it lacks for any tracing, or all
 * of a policy's optional hooks, RUNNER_ERROR_SKIP. */
Plan *plan_compile(const Policy *policy, const PlanGuest *guest, GError **error);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

gboolean plan_has_kprobes(const Plan *plan);

/* The file that the guest's loader reads. */
GBytes *plan_encode(const Plan *plan);

/* Notes that the kernel would not attach @site. An entry goes with its exit, without which it would
 * post no event. */
void plan_drop_site(Plan *plan, guint site, const char *reason);
