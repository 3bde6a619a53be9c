/* Cgroups' paths, which start from the workload root ".", and globs over them. */
#pragma once

#include <glib.h>

/* In @glob, `*`, `?` and `[a-z]` stay within one name, and `**` crosses slashes. Only "." matches
 * the root. A path always matches itself. */
gboolean cgroup_glob_matches(const char *glob, const char *path);
gboolean cgroup_glob_is_plain(const char *glob);

/* Whether @path is @above, or lies below it. */
gboolean cgroup_path_is_within(const char *path, const char *above);
