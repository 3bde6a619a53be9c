#include "runner/util/process/resources.h"

#include "runner/build_info.h"
#include "runner/util/error.h"

char *resource_self(void)
{
    char *path = g_file_read_link("/proc/self/exe", NULL);
    if (path && g_str_has_suffix(path, " (deleted)"))
        path[strlen(path) - strlen(" (deleted)")] = '\0';
    return path ? path : g_strdup("coldread");
}

static char *existing(const char *base, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(base, folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_canonicalize_filename(path, NULL) : NULL;
}

char *resource_find(const char *installed, const char *in_tree, GError **error)
{
    g_autofree char *self = resource_self();
    g_autofree char *home = g_path_get_dirname(self);
    /* The test programs lie one folder down in the build tree. */
    g_autofree char *marker = existing(home, ".", "meson-info");
    if (!marker)
        marker = existing(home, "..", "meson-info");

    char *found;
    if (marker) {
        g_autofree char *build = g_path_get_dirname(marker);
        /* Every source folder has a twin in the build tree, so data must be looked for first. */
        found = existing(build, COLDREAD_BUILD_TO_SOURCE, in_tree);
        if (!found)
            found = existing(build, ".", in_tree);
    } else {
        found = existing(home, "../share/coldread", installed);
        if (!found)
            found = existing(home, "../lib/coldread", installed);
    }
    if (!found)
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN,
                    "%s is missing from the coldread in %s; build or install it again",
                    marker ? in_tree : installed, home);
    return found;
}
