/* One entry of a scenario's `expect`. Whether its metric exists, and whether its bounds suit that
 * metric, is known only once the monitors have declared theirs. */
#pragma once

#include "runner/base/location.h"
#include "runner/base/units.h"

typedef enum { EXPECT_METRIC, EXPECT_CHECK, EXPECT_CONSOLE } ExpectKind;

typedef enum {
    STATISTIC_VALUE, /* the metric's headline figure */
    STATISTIC_PEAK,
    STATISTIC_LOWEST,
    STATISTIC_TOTAL,
    STATISTIC_PERCENTILE,
} Statistic;

typedef enum {
    CHECK_NO_STARVATION,
    CHECK_FAIRNESS,
    CHECK_CPUSET_ISOLATION,
    CHECK_NO_IDLE_CPU,
} CheckKind;

typedef enum {
    FAULT_OOPS,
    FAULT_WARNING,
    FAULT_LOCKDEP,
    FAULT_RCU_STALL,
    FAULT_SOFT_LOCKUP,
    FAULT_HUNG_TASK,
    FAULT_OOM_KILL,
    FAULT_KIND_COUNT,
} FaultKind;

typedef struct {
    Literal written; /* with no text if there is no such bound */
    Quantity quantity;
    gboolean per_cpu; /* as it was written; @quantity is for the whole machine */
} Bound;

typedef struct {
    ExpectKind kind;
    const char *name;   /* of the metric, the check or the fault */
    const char *cgroup; /* a glob; NULL for the machine, or for a check on the whole workload */
    const char *phase;  /* NULL for the whole run */
    Bound min, max;

    Statistic statistic;
    gboolean statistic_is_written;
    double percentile;    /* 0.99 for p99 */
    guint64 window_us;    /* 0 for none */
    const char *ratio_to; /* the cgroup whose figure divides the other's, or NULL */

    CheckKind check;
    FaultKind fault;
    Location location, metric_location;
} Expectation;

/* By FaultKind, as a scenario spells them: "oom-kill". Ends with NULL. */
extern const char *const fault_kind_names[];
