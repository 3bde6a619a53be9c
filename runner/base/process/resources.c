#include "runner/base/process/resources.h"

#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/build_info.h"

#include <glob.h>
#include <unistd.h>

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

/* NULL for an installed program, whose folder is @home. */
static char *find_build_folder(const char *home)
{
    /* The test programs lie one folder down in the build tree. */
    g_autofree char *marker = existing(home, ".", "meson-info");
    if (!marker)
        marker = existing(home, "..", "meson-info");
    return marker ? g_path_get_dirname(marker) : NULL;
}

char *resource_find(const char *installed, const char *in_tree, GError **error)
{
    g_autofree char *self = resource_self();
    g_autofree char *home = g_path_get_dirname(self);
    g_autofree char *build = find_build_folder(home);
    char *found;
    if (build) {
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
                    build ? in_tree : installed, home);
    return found;
}

char **resource_list_built(void)
{
    g_autofree char *self = resource_self();
    g_autofree char *home = g_path_get_dirname(self);
    g_autofree char *build = find_build_folder(home);
    g_autofree char *folder = g_regex_escape_string(build ? build : home, -1);
    g_autofree char *pattern =
        g_strconcat(folder,
                    build ? "/{guest/*/*.bpf.o,guest/*/coldread-*,host/vm/coldread-qemu{,.so}}"
                          : "/../lib/coldread/{*,*/*}",
                    NULL);
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (g_file_test(found.gl_pathv[i], G_FILE_TEST_IS_REGULAR))
            g_strv_builder_add(files, found.gl_pathv[i]);
    globfree(&found);
    return g_strv_builder_end(files);
}

void resource_start_second_attempt(const char *command, char *const *arguments, GError **error)
{
    g_autofree char *self = resource_self();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, self, command, "--second-attempt", NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    fflush(NULL);
    execv(self, argv);
    files_fail(error, "start", self);
}
