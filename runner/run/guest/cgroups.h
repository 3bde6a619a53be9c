/* Makes a scenario's cgroups in the guest, and writes their files. */
#pragma once

#include "runner/run/run.h"

/* Comes before the rest. RUNNER_ERROR_SKIP if the kernel lacks a controller that is named. */
G_GNUC_WARN_UNUSED_RESULT gboolean cgroups_choose_controllers(Run *run, GError **error);

/* Makes those of time 0. */
G_GNUC_WARN_UNUSED_RESULT gboolean cgroups_create_all(Run *run, GError **error);

G_GNUC_WARN_UNUSED_RESULT gboolean cgroups_create(Run *run, const char *cgroup, GError **error);

G_GNUC_WARN_UNUSED_RESULT
gboolean cgroups_set(Run *run, const char *cgroup, const Setting *setting, GError **error);

/* Turns the guest's refusal of @setting into an error that says where the scenario asked for it. */
void cgroups_blame(const Setting *setting, const char *path, Agent *agent, GError **error);
