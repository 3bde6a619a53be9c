/* A scheduler's process in the guest, what it prints, and what became of it. */
#pragma once

#include "host/scx/scx.h"
#include "runner/monitors/sched/source.h"
#include "runner/run/view.h"

/* In the run's folder. Every scheduler of a run adds to them. */
#define SCHEDULER_STDOUT "output/scheduler.out"
#define SCHEDULER_STDERR "output/scheduler.err"

/* Those two files. Start it as all zeros; the first process opens them. */
typedef struct {
    FILE *files[2];
    gsize bytes[2];
    GString *openings[2]; /* up to the first MiB of each */
} SchedulerLogs;

/* One scheduler, from its start to its end. */
typedef struct {
    const RunView *run;
    const SchedulerSource *source;
    SchedulerLogs *logs;
    guint32 spawn;
    gboolean exited;
    int status, signal;   /* as in SpawnExit */
    GString *errors;      /* the end of its standard error */
    char *name;           /* that it gave the kernel; NULL if it never attached */
    gint64 load_us;       /* host time from its start until it was seen attached */
    guint64 from_us;      /* the run's time then */
    guint64 until_us;     /* and at the last freeze that found it attached */
    guint64 attach_count; /* the kernel's, while this is the scheduler */
    guint64 earlier_exit; /* the serial of the exit before its own, or 0 */
    guint32 earlier_map;  /* the highest id of a map that is not its own */
    guint32 earlier_program;
    guint64 first_log_line; /* that the kernel may have logged about it */
    GArray *programs;       /* VerifiedProgram, as they were when it first attached; or NULL */
    GError *no_programs;
    char *logged;       /* the kernel's words, if it was refused; or NULL */
    gboolean timed_out; /* it neither attached nor failed */
    guint restarts;     /* that it made by itself, when the kernel asked */
    gboolean inherited; /* an earlier run loaded it */
    gboolean failed;
    ScxExit *exit; /* if it failed, and the kernel said why */
} Attachment;

/* Borrows all three. */
Attachment *attachment_new(const RunView *run, const SchedulerSource *source, SchedulerLogs *logs);

/* Does not touch the guest, so the process must have exited, or the agent be gone. */
void attachment_free(Attachment *attachment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attachment, attachment_free)

/* Starts the process. @command is from scheduler_source_send(). */
G_GNUC_WARN_UNUSED_RESULT
gboolean attachment_start(Attachment *attachment, const char *const *command, GError **error);

/* Takes over the process @spawn of a guest that has been reset, and what it had @printed. */
G_GNUC_WARN_UNUSED_RESULT
gboolean attachment_adopt(Attachment *attachment, guint32 spawn, GString *const *printed,
                          GError **error);

/* Marks @attachment as failed, and says so with @code: what @happened, then all that is
 * known of why. Returns FALSE. */
gboolean attachment_fail(Attachment *attachment, ReasonCode code, const char *happened,
                         GError **error);

/* How it came to an end: "was ejected", "exited with status 1". Free with g_free(). */
char *attachment_describe_loss(const Attachment *attachment);

/* Whether the kernel has given no other cause than that its loader let go. */
gboolean attachment_was_unregistered(const Attachment *attachment);

/* Whether the kernel has asked for a restart, and the program, or for an object coldread, could
 * still make one. */
gboolean attachment_may_restart(const Attachment *attachment);
