/* The host's side of the witness: see guest/schedulers/witness.h and stopwatch.h. */
#pragma once

#include "host/scx/scx.h"
#include "runner/run/view.h"

typedef struct Witness Witness;

Witness *witness_new(void);

/* Does not touch the guest, so the run must be over. */
void witness_free(Witness *witness);

/* Starts it in the running guest, and waits until it is in place. A kernel that cannot take it is
 * no failure, only a warning. */
G_GNUC_WARN_UNUSED_RESULT
gboolean witness_start(Witness *witness, const RunView *run, ScxView *scx, GError **error);

/* For a guest that is reset: the first carries what is known of the witness from one run to
 * another, and the second takes over its process. */
void witness_copy(Witness *to, const Witness *from);
void witness_adopt(Witness *witness, Agent *agent);

/* When the kernel accepted a program, on the guest's CLOCK_BOOTTIME; 0 if that was not seen. */
guint64 witness_accepted_ns(const Witness *witness, guint32 program_id);
