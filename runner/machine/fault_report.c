#include "runner/machine/fault_report.h"

#include <fnmatch.h>

/* The first that matches counts. Each is anchored, since a healthy boot prints lines such as
 * "RETBleed: WARNING: ...". */
static const struct {
    const char *pattern;
    FaultKind fault;
    HeadingRole role;
} headings[] = {
    {"WARNING: possible * detected*", FAULT_LOCKDEP},
    {"WARNING: inconsistent lock state*", FAULT_LOCKDEP},
    {"WARNING: * lock order detected*", FAULT_LOCKDEP},
    {"WARNING: suspicious RCU usage*", FAULT_LOCKDEP},
    {"WARNING: bad * detected!*", FAULT_LOCKDEP},
    {"WARNING: held lock freed!*", FAULT_LOCKDEP},
    {"WARNING: lock held when returning*", FAULT_LOCKDEP},
    {"WARNING: * still has locks held!*", FAULT_LOCKDEP},
    {"WARNING: Nested lock was not taken*", FAULT_LOCKDEP},
    {"? BUG: Invalid wait context*", FAULT_LOCKDEP},
    {"WARNING: chain_key collision*", FAULT_LOCKDEP},
    {"BUG: MAX_* too low!*", FAULT_LOCKDEP},
    {"INFO: trying to register non-static key*", FAULT_LOCKDEP},
    {"BUG: looking up invalid subclass*", FAULT_LOCKDEP},
    {"BUG: key * has not been registered!*", FAULT_LOCKDEP},
    {"WARNING: CPU: *", FAULT_WARNING},
    {"WARNING: *at *, CPU#*", FAULT_WARNING},
    {"watchdog: BUG: soft lockup*", FAULT_SOFT_LOCKUP},
    {"*watchdog: *Watchdog detected hard LOCKUP*", FAULT_SOFT_LOCKUP},
    {"BUG: workqueue lockup*", FAULT_SOFT_LOCKUP},
    {"rcu: INFO: *detected *stall*", FAULT_RCU_STALL},
    {"INFO: rcu_*detected *stall*", FAULT_RCU_STALL},
    {"INFO: task * blocked *for more than *", FAULT_HUNG_TASK},
    {"Out of memory*: Killed process *", FAULT_OOM_KILL},
    {"Memory cgroup out of memory: Killed process *", FAULT_OOM_KILL},
    {"BUG: kernel NULL pointer dereference*", FAULT_OOPS, HEADING_PRELUDE},
    {"BUG: unable to handle page fault*", FAULT_OOPS, HEADING_PRELUDE},
    {"BUG: * stack guard page was hit*", FAULT_OOPS, HEADING_PRELUDE},
    {"[Kk]ernel BUG at *", FAULT_OOPS, HEADING_PRELUDE},
    {"BUG: *", FAULT_OOPS},
    {"UBSAN: *", FAULT_OOPS},
    {"Oops: *", FAULT_OOPS, HEADING_NUMBERED},
    {"*: [0-9a-f][0-9a-f][0-9a-f][0-9a-f] [[]#[0-9]*", FAULT_OOPS, HEADING_NUMBERED},
};

gboolean fault_recognise(const char *line, FaultReport *out)
{
    for (guint i = 0; i < G_N_ELEMENTS(headings); i++) {
        if (fnmatch(headings[i].pattern, line, 0) == 0) {
            *out = (FaultReport){
                .fault = headings[i].fault, .role = headings[i].role, .message = line};
            return TRUE;
        }
    }
    return FALSE;
}

void fault_reader_clear(FaultReader *reader)
{
    for (guint i = 0; i < G_N_ELEMENTS(reader->held); i++)
        g_clear_pointer(&reader->held[i], g_free);
}

static void release(FaultReader *reader, const char *place)
{
    for (guint i = 0; i < G_N_ELEMENTS(reader->held); i++) {
        FaultReport report;
        if (reader->held[i] && fault_recognise(reader->held[i], &report)) {
            report.place = place;
            reader->listener(&report, reader->data);
        }
    }
    fault_reader_clear(reader);
}

void fault_reader_flush(FaultReader *reader)
{
    release(reader, NULL);
}

void fault_reader_feed(FaultReader *reader, const char *line)
{
    FaultReport report;
    if (g_str_has_prefix(line, reader->place_prefix))
        release(reader, strstr(line, "+0x") ? line : NULL);
    if (!fault_recognise(line, &report))
        return;
    gboolean is_numbered = report.role == HEADING_NUMBERED;
    if (!is_numbered || reader->held[1])
        fault_reader_flush(reader);
    if (report.role == HEADING_ALONE)
        reader->listener(&report, reader->data);
    else
        reader->held[is_numbered] = g_strdup(line);
}

Reason *fault_reason(const FaultReport *report)
{
    static const ReasonCode codes[FAULT_KIND_COUNT] = {
        [FAULT_OOPS] = REASON_KERNEL_OOPS,
        [FAULT_WARNING] = REASON_KERNEL_WARNING,
        [FAULT_LOCKDEP] = REASON_KERNEL_LOCKDEP,
        [FAULT_RCU_STALL] = REASON_KERNEL_RCU_STALL,
        [FAULT_SOFT_LOCKUP] = REASON_KERNEL_SOFT_LOCKUP,
        [FAULT_HUNG_TASK] = REASON_KERNEL_HUNG_TASK,
        [FAULT_OOM_KILL] = REASON_KERNEL_OOM_KILL,
    };
    g_autofree char *subject =
        reason_subject_of_line(report->place ? report->place : report->message);
    return reason_new(
        codes[report->fault], subject,
        g_strdup_printf("unexpected %s %s: %.200s", fault_kind_names[report->fault],
                        report->role == HEADING_NONE ? "in the taint flags" : "on the console",
                        report->message));
}
