/* Whether a session's guest is the machine that was asked for. Each of these fails with
 * RUNNER_ERROR_SKIP if the host or the kernel cannot give it. */
#pragma once

#include "runner/session/session.h"

/* Whether the started VM's CPUs have the features and the paging depth of its shape. */
G_GNUC_WARN_UNUSED_RESULT gboolean session_check_cpu_features(Session *session, GError **error);

/* Needs the target. See topology_check() for @intent and for other errors. Sets the session's
 * @machine_differs and @machine_note. */
G_GNUC_WARN_UNUSED_RESULT
gboolean session_check_topology(Session *session, const TopologyIntent *intent, GError **error);

/* Whether the guest's time stands still while it is frozen. */
G_GNUC_WARN_UNUSED_RESULT gboolean session_check_clock(Session *session, GError **error);
