#include "runner/base/cgroup_paths.h"

#include <fnmatch.h>

gboolean cgroup_glob_is_plain(const char *glob)
{
    return !strpbrk(glob, "*?[");
}

gboolean cgroup_glob_matches(const char *glob, const char *path)
{
    if (g_str_equal(glob, path))
        return TRUE;
    return !g_str_equal(path, ".") &&
           fnmatch(glob, path, strstr(glob, "**") ? 0 : FNM_PATHNAME) == 0;
}

gboolean cgroup_path_is_within(const char *path, const char *above)
{
    size_t length = strlen(above);

    return g_str_equal(above, ".") ||
           (g_str_has_prefix(path, above) && (path[length] == '\0' || path[length] == '/'));
}
