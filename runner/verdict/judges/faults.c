#include "runner/verdict/judges/faults.h"

#include "runner/verdict/judge.h"

#include <fnmatch.h>
#include <math.h>

/* The first that matches counts. Each is anchored, since a healthy boot prints lines such as
 * "RETBleed: WARNING: ...". */
static const struct {
    FaultKind fault;
    const char *pattern;
} headings[] = {
    {FAULT_LOCKDEP, "WARNING: possible * detected*"},
    {FAULT_LOCKDEP, "WARNING: inconsistent lock state*"},
    {FAULT_LOCKDEP, "WARNING: * lock order detected*"},
    {FAULT_LOCKDEP, "WARNING: suspicious RCU usage*"},
    {FAULT_LOCKDEP, "WARNING: bad * detected!*"},
    {FAULT_LOCKDEP, "WARNING: held lock freed!*"},
    {FAULT_LOCKDEP, "WARNING: lock held when returning*"},
    {FAULT_LOCKDEP, "WARNING: * still has locks held!*"},
    {FAULT_LOCKDEP, "WARNING: Nested lock was not taken*"},
    {FAULT_LOCKDEP, "? BUG: Invalid wait context*"},
    {FAULT_LOCKDEP, "WARNING: chain_key collision*"},
    {FAULT_LOCKDEP, "BUG: MAX_* too low!*"},
    {FAULT_LOCKDEP, "INFO: trying to register non-static key*"},
    {FAULT_WARNING, "WARNING: CPU: *"},
    {FAULT_WARNING, "WARNING: * at *CPU#*"},
    {FAULT_SOFT_LOCKUP, "watchdog: BUG: soft lockup*"},
    {FAULT_SOFT_LOCKUP, "*watchdog: *Watchdog detected hard LOCKUP*"},
    {FAULT_SOFT_LOCKUP, "BUG: workqueue lockup*"},
    {FAULT_RCU_STALL, "rcu: INFO: *detected *stall*"},
    {FAULT_RCU_STALL, "INFO: rcu_*detected *stall*"},
    {FAULT_HUNG_TASK, "INFO: task * blocked *for more than *"},
    {FAULT_OOM_KILL, "Out of memory*: Killed process *"},
    {FAULT_OOM_KILL, "Memory cgroup out of memory: Killed process *"},
    {FAULT_OOPS, "BUG: *"},
    {FAULT_OOPS, "Oops: *"},
    {FAULT_OOPS, "kernel BUG at *"},
    {FAULT_OOPS, "general protection fault*"},
    {FAULT_OOPS, "UBSAN: *"},
    {FAULT_OOPS, "*: [0-9a-f][0-9a-f][0-9a-f][0-9a-f] [[]#[0-9]*"},
};

/* Passes over "<4>", "[    1.234567]" and "[    T12]". */
static const char *skip_prefixes(const char *line)
{
    while (*line == '[' || *line == '<') {
        const char *end = line + 1 + strspn(line + 1, " .TC0123456789");
        if (*end != ']' && *end != '>')
            break;
        line = end + 1 + strspn(end + 1, " ");
    }
    return line;
}

const char *fault_recognise(const char *line, FaultKind *fault)
{
    const char *message = skip_prefixes(line);

    for (guint i = 0; i < G_N_ELEMENTS(headings); i++) {
        if (fnmatch(headings[i].pattern, message, 0) == 0) {
            *fault = headings[i].fault;
            return message;
        }
    }
    return NULL;
}

typedef struct {
    Judge judge;
    guint count;
} FaultJudge;

static gboolean fault_open(Judge *judge, G_GNUC_UNUSED Run *run, GError **error)
{
    if (!limits_init(&judge->limits, judge->expectation, FIGURE_NUMBER, error))
        return FALSE;
    if (isnan(judge->limits.min) && isnan(judge->limits.max))
        judge->limits.min = 1;
    return TRUE;
}

static void fault_console_line(Judge *judge, const char *line)
{
    FaultKind fault;

    if (fault_recognise(line, &fault) && fault == judge->expectation->fault)
        ((FaultJudge *)judge)->count++;
}

static void fault_conclude(const Judge *judge, G_GNUC_UNUSED const Ledger *ledger,
                           GPtrArray *findings)
{
    findings_add(findings, judge->expectation, &judge->limits, NULL,
                 ((const FaultJudge *)judge)->count, NULL);
}

const JudgeType fault_judge = {
    .size = sizeof(FaultJudge),
    .open = fault_open,
    .console_line = fault_console_line,
    .conclude = fault_conclude,
};
