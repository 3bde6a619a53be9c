/* Results that are bound for a folder which the guest can change. A guest that put a link in that
 * folder, or on the way to it, would choose where they went. So they are written elsewhere, and
 * moved in once the guest is gone. */
#pragma once

#include "runner/scenario/scenario.h"

typedef struct {
    char *destination; /* the folder asked for, as a path without links */
    char *folder;      /* where the run is to write: @destination itself, if that is out of reach */
} Staging;

/* Makes @wanted ready for a run of @scenario, before the guest starts. */
Staging *staging_new(const char *wanted, const Scenario *scenario, GError **error);

/* Call it when the VM and the share are gone. If it fails, the results stay where they are, and
 * the error says where that is. */
G_GNUC_WARN_UNUSED_RESULT gboolean staging_deliver(const Staging *staging, GError **error);

void staging_free(Staging *staging);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Staging, staging_free)
