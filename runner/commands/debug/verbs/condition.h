/* What `until` waits for. */
#pragma once

#include "runner/commands/debug/debugger.h"

typedef enum {
    CONDITION_METRIC,     /* web cpu.some > 50% */
    CONDITION_FAILURE,    /* failure */
    CONDITION_TIME,       /* 2s */
    CONDITION_EXPRESSION, /* (rq(0).nr_running > 2) */
} ConditionKind;

typedef struct {
    ConditionKind kind;
    char *text; /* the cgroup or glob (NULL for the machine), or the expression */
    const Metric *metric;
    gboolean below, equal, above; /* where the metric may stand, against @bound */
    double bound;
    guint64 at_us;
    guint64 within_us; /* 0 unless it says `within TIME` */
} Condition;

/* Errors are RUNNER_ERROR_USAGE. @condition starts as all zeros. */
G_GNUC_WARN_UNUSED_RESULT
gboolean condition_parse(Condition *condition, const char *text, const Ledger *ledger,
                         GError **error);
void condition_clear(Condition *condition);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Condition, condition_clear)

/* For a CONDITION_METRIC: the figure of the latest freeze that meets it, in words, or NULL. Free
 * with g_free(). */
char *condition_find_match(const Condition *condition, const Ledger *ledger);

/* @text without a final "within TIME", which goes to @within_us. Free with g_free(). */
char *condition_split_within(const char *text, guint64 *within_us, GError **error);

/* Whether the expression @text is one that can be true or false. Holds the guest. */
G_GNUC_WARN_UNUSED_RESULT
gboolean condition_check(Debugger *debugger, const char *text, GError **error);

/* That the expression @text holds in the frozen guest, in words; otherwise NULL. @reads may be
 * NULL: see expr_evaluate_reads(). Free with g_free(). */
char *condition_test(ExprScope *scope, const char *text, GArray *reads, GError **error);
