/* What it takes to run a seeded run again under the debugger, and to know that it is the same run:
 * what the user did to the guest, and the fingerprints that it had. */
#pragma once

#include "host/vm/exact.h"

typedef struct {
    VmMoment before; /* the guest's, when it began */
    guint64 at_us;
    char *line;           /* the command */
    const char *obstacle; /* why it cannot be done again, or NULL */
} JournalAction;

typedef struct Journal Journal;

/* Borrows @recorded, the VmMoments of an earlier run without any actions, which may be NULL. */
Journal *journal_new(const GArray *recorded);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

/* Notes the contents of a file that the run reads at @at_us. A @path that is no file is ignored. */
void journal_note_file(Journal *journal, const char *path, guint64 at_us);

/* Adds an action that is about to be done. The caller may set its obstacle later. */
JournalAction *journal_add(Journal *journal, const char *line, guint64 at_us, VmMoment before);

/* Whether the run can be repeated up to @to_us. Errors are RUNNER_ERROR_USAGE. */
G_GNUC_WARN_UNUSED_RESULT
gboolean journal_check_way(const Journal *journal, guint64 to_us, GError **error);

/* The run begins again, so every action is yet to be done. */
void journal_rewind(Journal *journal);

/* The first of the actions that are yet to be done, or NULL. The second counts it as done. */
const JournalAction *journal_peek(const Journal *journal);
const JournalAction *journal_take(Journal *journal);

/* Forgets the actions that are yet to be done, and what came of them. Returns their number. */
guint journal_forget_rest(Journal *journal);

typedef struct {
    guint64 same_ns, different_ns; /* it happened between these guest times */
    gboolean from_recorded;        /* otherwise from an earlier pass under the debugger */
} Divergence;

/* Compares what is new in @moments, the run's VmMoments so far, with what is known. FALSE if the
 * run differs, which is then the one that later passes are compared with. */
gboolean journal_compare(Journal *journal, const GArray *moments, Divergence *out);
