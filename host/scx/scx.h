/* sched_ext: which scheduler is attached, and why the last one left. */
#pragma once

#include "guest/schedulers/witness.h"
#include "host/stacks/stacks.h"

/* Keeps the layouts. It may be kept from freeze to freeze. */
typedef struct ScxView ScxView;

typedef enum {
    SCX_STATE_DISABLED,
    SCX_STATE_ENABLING,
    SCX_STATE_ENABLED,
    SCX_STATE_DISABLING
} ScxState;

typedef struct {
    ScxState state;
    guint64 attach_count;  /* schedulers that have been enabled since boot */
    char *name;            /* NULL if there is no scheduler */
    gboolean switched_all; /* it runs every normal task, not only those of policy SCHED_EXT */
    guint64 timeout_us;    /* after which the kernel's watchdog ejects it; 0 if unknown */
    gboolean exiting;      /* it has been told to leave, though it may still be enabled */
} ScxStatus;

/* The calls that led to an error, as the kernel saved them. */
typedef struct {
    GArray *frames;         /* StackFrame, innermost first */
    const SourceLine *line; /* of the innermost frame in the scheduler; NULL if it has none */
    Symbolizer *symbolizer; /* these two only own what the frames point to */
    GPtrArray *symbols;
} ScxBacktrace;

typedef struct {
    char *kind;        /* "SCX_EXIT_ERROR_STALL" */
    gboolean is_error; /* as opposed to being unregistered */
    gint64 code;
    gboolean has_code;
    gboolean wants_restart; /* its loader is asked to attach it again, as after CPU hotplug */
    guint64 serial; /* tells one exit from the next, where the kernel has freed its record; or 0 */
    char *reason, *message, *dump; /* each NULL until the kernel has written it */
    ScxBacktrace *backtrace;       /* NULL if it is no error, or the kernel has freed its record */
} ScxExit;

/* The word that the kernel writes next, as a scheduler comes or goes. */
typedef struct {
    VirtAddr addr;
    guint size_bytes;
    gboolean failed; /* the scheduler has had an error, and has not gone yet */
} ScxNextWrite;

typedef struct {
    char *name; /* "SCX_EV_SELECT_CPU_FALLBACK" */
    gint64 count;
} ScxEvent;

/* Borrows @target. HOST_ERROR_MISSING if the kernel has no sched_ext. */
ScxView *scx_view_new(Target *target, GError **error);
void scx_view_free(ScxView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScxView, scx_view_free)

const char *scx_state_name(ScxState state);

G_GNUC_WARN_UNUSED_RESULT
gboolean scx_read_status(ScxView *view, ScxStatus *status, GError **error);
void scx_status_clear(ScxStatus *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScxStatus, scx_status_clear)

/* Why the scheduler is leaving, or why the last one left. The kernel frees its record at once, so
 * this falls back on the witness's copy, and then on the kernel's log, which has no code and no
 * dump. HOST_ERROR_MISSING while a scheduler is in good standing, and if none has left. */
ScxExit *scx_read_exit(ScxView *view, GError **error);

/* Whether the scheduler has had an error, and the kernel has not begun to disable it. */
gboolean scx_is_failing(ScxView *view);

/* Why the last scheduler left, even if another has come since; or NULL. */
ScxExit *scx_read_past_exit(ScxView *view);
void scx_exit_free(ScxExit *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScxExit, scx_exit_free)

/* While there is a scheduler, the word is the kind in its exit record. Each of the kernel's paths
 * to an error writes that after the message and the backtrace, and before it starts to disable the
 * scheduler. Otherwise the word is the pointer that will lead to the next scheduler's record. */
G_GNUC_WARN_UNUSED_RESULT
gboolean scx_find_next_write(ScxView *view, ScxNextWrite *out, GError **error);

/* What the witness needs to know of this kernel: see guest/schedulers/witness.h. */
G_GNUC_WARN_UNUSED_RESULT
gboolean scx_witness_places(ScxView *view, guint64 places[WITNESS_PLACES], GError **error);

/* ScxEvents, summed over CPUs. HOST_ERROR_MISSING if the kernel counts none, or with no scheduler.
 * Free with g_ptr_array_unref(). */
GPtrArray *scx_read_events(ScxView *view, GError **error);
