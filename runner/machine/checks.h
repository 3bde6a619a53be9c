/* Whether a machine's guest is the machine that was asked for. Each of these fails with
 * RUNNER_ERROR_SKIP if the host or the kernel cannot give it. */
#pragma once

#include "runner/machine/machine.h"

/* Whether the started VM's CPUs have the features and the paging depth of its shape. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_check_cpu_features(Machine *machine, GError **error);

/* Needs the target. See topology_check() for @intent and for other errors. Sets the machine's
 * @machine_differs and @machine_note. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_check_topology(Machine *machine, const TopologyIntent *intent, GError **error);

/* Whether the guest's time stands still while it is frozen. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_check_clock(Machine *machine, GError **error);
