/* Turns a freshly booted guest into the one that the scenario describes, and takes files out. */
#pragma once

#include "runner/run/run.h"

/* The scenario's and the command line's. Free the result with g_free(). */
char *setup_kernel_args(const Run *run);

/* Modules, sysctls, files, programs and cgroups. */
G_GNUC_WARN_UNUSED_RESULT gboolean setup_guest(Run *run, GError **error);

G_GNUC_WARN_UNUSED_RESULT gboolean setup_collect(Run *run, GError **error);
