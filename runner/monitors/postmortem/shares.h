/* Who had the CPUs, for an expectation that failed for want of them. A frozen guest cannot tell:
 * this comes from the run's ledger. */
#pragma once

#include "runner/run/view.h"

/* The CPU time that each task of the frozen guest has had, by pid; empty if that cannot be read. */
GHashTable *shares_read_runtimes(const RunView *run);

/* Lines for the diagnosis, once the verdict has judged the run, with the guest still frozen.
 * @baseline is from shares_read_runtimes() at time 0. Free with g_strfreev(). */
char **shares_explain(const RunView *run, GHashTable *baseline);
