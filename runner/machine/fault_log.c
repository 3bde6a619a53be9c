#include "runner/machine/fault_log.h"

#include "host/kernel/log.h"
#include "host/kernel/status.h"
#include "runner/base/reason.h"

#define KIND(fault) (1u << (fault))

/* The bits are those of /proc/sys/kernel/tainted. Several kinds of report set W. */
static const struct {
    guint bit;
    FaultKind fault;
    guint explained_by;
    const char *message;
} taints[] = {
    {4, FAULT_OOPS, 0, "M, for a machine check"},
    {5, FAULT_OOPS, KIND(FAULT_OOPS), "B, for a bad page or a corrupt slab"},
    {7, FAULT_OOPS, KIND(FAULT_OOPS), "D, for an oops"},
    {9, FAULT_WARNING, KIND(FAULT_WARNING) | KIND(FAULT_OOPS) | KIND(FAULT_LOCKDEP),
     "W, for a warning"},
    {14, FAULT_SOFT_LOCKUP, KIND(FAULT_SOFT_LOCKUP), "L, for a soft lockup"},
};

struct FaultLog {
    Target *target;
    LogCursor *cursor;
    Console *lines;
    FaultReader reader;
    guint64 taints_seen;
    guint kinds_seen;
    FaultListener listener;
    void *data;
};

static void hear_line(const char *line, void *data)
{
    fault_reader_feed(&((FaultLog *)data)->reader, line);
}

static void hear_report(const FaultReport *report, void *data)
{
    FaultLog *log = data;
    log->kinds_seen |= KIND(report->fault);
    log->listener(report, log->data);
}

FaultLog *fault_log_new(Target *target, FaultListener listener, void *data, GError **error)
{
    g_autoptr(FaultLog) log = g_new(FaultLog, 1);
    *log = (FaultLog){
        .target = target, .lines = console_new(target->arch), .listener = listener, .data = data};
    log->reader = (FaultReader){
        .place_prefix = target->arch->oops_place, .listener = hear_report, .data = log};
    console_listen(log->lines, hear_line, log);
    log->cursor = log_cursor_new(target, error);
    if (log->cursor && kernel_read_taints(target, &(guint64){0}, error))
        return g_steal_pointer(&log);
    g_prefix_error(error, "the kernel's faults cannot be watched for, which needs CONFIG_PRINTK "
                          "and CONFIG_KALLSYMS_ALL: ");
    return NULL;
}

void fault_log_free(FaultLog *log)
{
    console_free(log->lines);
    fault_reader_clear(&log->reader);
    g_free(log->cursor);
    g_free(log);
}

/* The kernel prints a report before it sets the flag, so the flags are read first. */
static gboolean follow(FaultLog *log, gboolean last, GError **error)
{
    guint64 flags = 0;
    g_autoptr(GArray) records = kernel_read_taints(log->target, &flags, error)
                                    ? log_cursor_advance(log->cursor, last, error)
                                    : NULL;
    for (guint i = 0; records && i < records->len; i++) {
        const char *text = g_array_index(records, LogRecord, i).text;
        console_feed(log->lines, text, strlen(text));
        console_feed(log->lines, "\n", 1);
    }
    if (last || (records && log_cursor_is_at_end(log->cursor) && flags != log->taints_seen))
        fault_reader_flush(&log->reader);
    if (!records || !log_cursor_is_at_end(log->cursor))
        return records != NULL;

    for (guint i = 0; i < G_N_ELEMENTS(taints); i++) {
        FaultReport report = {
            .fault = taints[i].fault, .role = HEADING_NONE, .message = taints[i].message};
        if (((flags & ~log->taints_seen) >> taints[i].bit & 1) &&
            !(log->kinds_seen & taints[i].explained_by))
            log->listener(&report, log->data);
    }
    log->taints_seen |= flags;
    return TRUE;
}

void fault_log_follow(FaultLog *log)
{
    /* What cannot be read now is tried again, and counts in the end. */
    follow(log, FALSE, NULL);
}

gboolean fault_log_finish(FaultLog *log, GError **error)
{
    if (!follow(log, TRUE, error))
        return FALSE;
    guint64 lost = log_cursor_lost(log->cursor);
    return lost == 0 ||
           reason_fail(error, REASON_KERNEL_LOG_UNREAD, "wrapped",
                       "the kernel's log wrapped: %" G_GUINT64_FORMAT " messages were overwritten "
                       "before they were read, and one may have been a fault; make the log larger "
                       "with the kernel argument log_buf_len=16M",
                       lost);
}

const Console *fault_log_lines(const FaultLog *log)
{
    return log->lines;
}
