#include "runner/verdict/console.h"

#include <fnmatch.h>

/* The first that matches counts. Each is anchored, since a healthy boot prints lines such as
 * "RETBleed: WARNING: ...". */
static const struct {
    FaultKind fault;
    const char *pattern;
    HeadingRole role;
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
    {FAULT_LOCKDEP, "BUG: looking up invalid subclass*"},
    {FAULT_LOCKDEP, "BUG: key * has not been registered!*"},
    {FAULT_WARNING, "WARNING: CPU: *"},
    {FAULT_WARNING, "WARNING: *at *, CPU#*"},
    {FAULT_SOFT_LOCKUP, "watchdog: BUG: soft lockup*"},
    {FAULT_SOFT_LOCKUP, "*watchdog: *Watchdog detected hard LOCKUP*"},
    {FAULT_SOFT_LOCKUP, "BUG: workqueue lockup*"},
    {FAULT_RCU_STALL, "rcu: INFO: *detected *stall*"},
    {FAULT_RCU_STALL, "INFO: rcu_*detected *stall*"},
    {FAULT_HUNG_TASK, "INFO: task * blocked *for more than *"},
    {FAULT_OOM_KILL, "Out of memory*: Killed process *"},
    {FAULT_OOM_KILL, "Memory cgroup out of memory: Killed process *"},
    {FAULT_OOPS, "BUG: kernel NULL pointer dereference*", HEADING_PRELUDE},
    {FAULT_OOPS, "BUG: unable to handle page fault*", HEADING_PRELUDE},
    {FAULT_OOPS, "BUG: * stack guard page was hit*", HEADING_PRELUDE},
    {FAULT_OOPS, "[Kk]ernel BUG at *", HEADING_PRELUDE},
    {FAULT_OOPS, "BUG: *"},
    {FAULT_OOPS, "UBSAN: *"},
    {FAULT_OOPS, "Oops: *", HEADING_NUMBERED},
    {FAULT_OOPS, "*: [0-9a-f][0-9a-f][0-9a-f][0-9a-f] [[]#[0-9]*", HEADING_NUMBERED},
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

gboolean fault_recognise(const char *line, FaultReport *out)
{
    const char *message = skip_prefixes(line);

    for (guint i = 0; i < G_N_ELEMENTS(headings); i++) {
        if (fnmatch(headings[i].pattern, message, 0) == 0) {
            *out = (FaultReport){headings[i].fault, headings[i].role, message};
            return TRUE;
        }
    }
    return FALSE;
}
