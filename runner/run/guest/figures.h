/* The figures that commands report, and their elapsed times, as metrics of their cgroups. */
#pragma once

#include "runner/run/guest/work.h"

/* Before the expectations are checked. */
void figures_declare(Ledger *ledger, const Scenario *scenario);

/* Reads the figures of the commands that have ended since the last call, before another command
 * can replace their files. The guest must be running. */
G_GNUC_WARN_UNUSED_RESULT gboolean figures_read_ended(Workload *workload, GError **error);

/* Once the work has been stopped: puts every figure in the ledger. Asks nothing of the guest, and
 * does nothing the second time. */
void figures_record(Workload *workload);
