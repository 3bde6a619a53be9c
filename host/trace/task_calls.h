/* The host's side of guest/trace/calls.h: what to record, and what has been recorded. */
#pragma once

#include "guest/trace/calls.h"
#include "host/trace/scheduler_functions.h"

/* Fills @plan for the scheduler that was loaded last. The guest must be frozen. */
G_GNUC_WARN_UNUSED_RESULT
gboolean task_calls_plan(BpfView *view, CallsPlan *plan, GError **error);

typedef struct {
    const char *name; /* or "" */
    guint32 type;     /* in the kernel's types */
    guint64 value;    /* extended to 64 bits */
} CallValue;

typedef struct {
    guint64 time_ns; /* on the scheduler's clock */
    guint cpu;
    gboolean is_own;       /* it is a callback for the task, or was made inside one */
    const char *operation; /* of a callback; NULL for a kfunc */
    const char *function;  /* the callback's BPF function, or the kfunc */
    VirtAddr place;        /* where a callback begins, or a kfunc returns to */
    GArray *arguments;     /* CallValue */
    gboolean has_result;
    CallValue result;
} TaskCall;

/* Read the members freely. Good for as long as the guest stays frozen. */
typedef struct {
    guint64 started_ns; /* on the scheduler's clock */
    guint64 no_room;    /* calls that were lost as the table of tasks was full */
    guint64 skipped;    /* calls that the kernel did not report, as a probe was running already */
    BpfView *view;
    GPtrArray *maps;
    GArray *functions;
    gint64 clock_offset_ns;
} CallLog;

/* Borrows @target. HOST_ERROR_MISSING if calls are not being recorded. */
CallLog *call_log_new(Target *target, GError **error);
void call_log_free(CallLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallLog, call_log_free)

/* Each TaskCall that is left for the task @tid, oldest first. Their strings belong to @log.
 * @earlier is set to the number that those have replaced. Free with g_array_unref(). */
GArray *call_log_read(const CallLog *log, guint32 tid, guint64 *earlier, GError **error);
