/* What a guest with a given layout will find where. */
#include "runner/machine/layout/layout.h"

#include "runner/base/descriptor.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/syscall.h>

const char *layout_path_below(const char *path, const char *folder)
{
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

const Export *layout_export_at(const Layout *layout, const char *guest_path)
{
    for (guint i = layout ? layout->exports->len : 0; i > 0; i--) {
        const Export *export = layout->exports->pdata[i - 1];
        const char *rest = layout_path_below(guest_path, export->guest_path);
        g_autofree char *part = rest ? g_strndup(rest, strcspn(rest, "/")) : NULL;
        if (rest && (!export->parts || g_strv_contains((const char *const *)export->parts, part)))
            return export;
    }
    return NULL;
}

char *layout_host_path(const Layout *layout, const char *guest_path)
{
    const Export *export = layout_export_at(layout, guest_path);
    return export ? g_build_filename(export->host_path,
                                     layout_path_below(guest_path, export->guest_path), NULL)
                  : NULL;
}

gboolean layout_is_foreign(const Layout *layout)
{
    return layout && layout->userland && !g_str_equal(layout->userland, USERLAND_HOST);
}

gboolean layout_root_has(const Layout *layout, const char *guest_path, gboolean follow)
{
    g_auto(Descriptor) root =
        open(layout_is_foreign(layout) ? layout->userland : "/", O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW),
                           .resolve = RESOLVE_IN_ROOT};
    g_auto(Descriptor) file = (int)syscall(SYS_openat2, root, guest_path, &how, sizeof how);
    return file >= 0;
}

char *layout_find_in_root(const Layout *layout, const char *name)
{
    g_auto(GStrv) folders = g_strsplit(AGENT_SYSTEM_PATH, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        if (layout_root_has(layout, path, TRUE))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* pyenv and its kind put a folder of scripts first in PATH. Each script starts the manager itself,
 * which a guest has only if it is shown that folder. */
static gboolean is_stranded_shim_folder(const Layout *layout, const char *folder)
{
    g_autofree char *real = realpath(folder, NULL);
    return real && g_str_has_suffix(real, "/shims") && !layout_export_at(layout, real);
}

char *layout_find_on_host(const Layout *layout, const char *name)
{
    const char *variable = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(variable ? variable : AGENT_SYSTEM_PATH, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *start = g_canonicalize_filename(*folder, NULL);
        g_autofree char *path = g_build_filename(start, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0 &&
            !is_stranded_shim_folder(layout, start))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* busybox's sh prefers its own applets to the programs in PATH, so a userland needs another. bash
 * takes all that busybox's takes, and dash does not. */
char **layout_shell_argv(const Layout *layout, const char *script)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    gboolean has_userland = layout && layout->userland;
    if (has_userland && layout_root_has(layout, "/bin/bash", TRUE))
        g_strv_builder_add(argv, "/bin/bash");
    else if (has_userland && layout_root_has(layout, "/bin/sh", TRUE))
        g_strv_builder_add(argv, "/bin/sh");
    else
        g_strv_builder_add_many(argv, AGENT_BUSYBOX, "sh", NULL);
    if (script)
        g_strv_builder_add_many(argv, "-c", script, NULL);
    return g_strv_builder_end(argv);
}
