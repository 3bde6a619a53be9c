/* Adds up a trace's rows by function and by cgroup, and keeps the ledger's trace.* metrics. */
#pragma once

#include "runner/monitors/trace/results/misses.h"
#include "runner/monitors/trace/results/open_calls.h"
#include "runner/run/ledger/ledger.h"

typedef struct {
    guint64 calls;
    guint64 unreadable, lost_returns; /* as in TraceRow */
    gint64 undecided;
    Histogram *latency; /* NULL until a call has returned */
    Histogram *open;    /* of the calls that had not returned at the end; or NULL */
} Totals;

typedef struct Tally Tally;

/* Declares the metrics of @function. */
void tally_declare(Ledger *ledger, const char *function, gboolean is_timed);

/* Borrows both arguments. Marks as absent the metrics of functions that are not traced. */
Tally *tally_new(const Plan *plan, Ledger *ledger);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* Takes in a freeze's @rows, and puts the figures in the ledger. The first is the baseline. A
 * figure that lacks a call which it might have counted is absent from then on. */
void tally_fold(Tally *tally, const GByteArray *rows);

/* Notes that the kernel skipped a call, or only a return, that may have been @function's. */
void tally_note_miss(Tally *tally, guint function, MissKind kind);

/* Notes that the scheduler whose functions are traced has been replaced. */
void tally_note_new_scheduler(Tally *tally);

/* After the last freeze: adds @calls, which are OpenCalls, to the latencies in the ledger. */
void tally_add_open_calls(Tally *tally, const GArray *calls);

/* After the last freeze: gives up the calls that are still undecided, and returns how many. */
guint64 tally_conclude(Tally *tally);

/* Puts @reason in the ledger in place of this freeze's figures. */
void tally_put_absent(Tally *tally, const char *reason);

/* The whole machine's, since the baseline. */
const Totals *tally_totals(const Tally *tally, guint function);

/* The path of a cgroup that was seen at some freeze, or NULL. */
const char *tally_cgroup_path(const Tally *tally, guint64 id);
