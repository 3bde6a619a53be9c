/* Makes the plan from a scenario. */
#include "runner/machine/layout/layout.h"

#include "host/base/files.h"
#include "runner/base/error.h"

#include <stdlib.h>
#include <sys/stat.h>

/* All that the guest sees of the host's system. NixOS keeps its programs in the last. */
static const char *const system_folders[] = {"/usr",   "/etc",   "/bin",    "/sbin", "/lib",
                                             "/lib32", "/lib64", "/libx32", "/opt",  "/nix/store"};

/* Of a root file system, the guest has these already. */
static const char *const own_folders[] = {"dev", "proc",       "run",          "sys",
                                          "tmp", "lost+found", &AGENT_HOME[1], NULL};

static void export_free(void *data)
{
    Export *export = data;
    g_free(export->host_path);
    g_free(export->guest_path);
    g_strfreev(export->parts);
    g_free(export);
}

static void link_free(void *data)
{
    GuestLink *link = data;
    g_free(link->guest_path);
    g_free(link->target);
    g_free(link);
}

static void layout_clear(void *data)
{
    Layout *layout = data;
    g_free(layout->userland);
    g_free(layout->results);
    g_ptr_array_unref(layout->exports);
    g_ptr_array_unref(layout->links);
}

Layout *layout_ref(Layout *layout)
{
    return layout ? g_rc_box_acquire(layout) : NULL;
}

void layout_unref(Layout *layout)
{
    if (layout)
        g_rc_box_release_full(layout, layout_clear);
}

/* Takes @target. */
static void add_link(Layout *layout, const char *guest_path, char *target)
{
    GuestLink *link = g_new(GuestLink, 1);
    *link = (GuestLink){.guest_path = g_strdup(guest_path), .target = target};
    g_ptr_array_add(layout->links, link);
}

/* A folder that keeps its path is mounted where that really leads, and the guest gets the links on
 * the way. So a file has one place in the guest, by whichever name the user gives it. */
static void add_links_to(Layout *layout, const char *path)
{
    g_autofree char *real = g_strdup("/");
    g_auto(GStrv) names = g_strsplit(path + 1, "/", -1);
    for (char **name = names; real && *name; name++) {
        g_autofree char *step = g_build_filename(real, *name, NULL);
        g_free(real);
        real = realpath(step, NULL);
        if (real && !g_str_equal(real, step))
            add_link(layout, step, g_strdup(real));
    }
}

/* A NULL @guest_path keeps the host's. */
static Export *add_export(Layout *layout, const char *host_path, const char *guest_path,
                          ExportAccess access, GError **error)
{
    struct stat status;
    g_autofree char *real = realpath(host_path, NULL);
    if (!real || stat(real, &status) != 0) {
        (void)runner_fail(error, RUNNER_ERROR_USAGE, "cannot share %s: %s", host_path,
                          g_strerror(errno));
        return NULL;
    }
    if (!guest_path)
        add_links_to(layout, host_path);
    Export *export = g_new(Export, 1);
    *export = (Export){.host_path = g_strdup(real),
                       .guest_path = g_strdup(guest_path ? guest_path : real),
                       .access = access,
                       .mode = status.st_mode & ALLPERMS};
    g_ptr_array_add(layout->exports, export);
    return export;
}

static void add_host_system(Layout *layout)
{
    for (guint i = 0; i < G_N_ELEMENTS(system_folders); i++) {
        const char *path = system_folders[i];
        g_autofree char *real = realpath(path, NULL);
        g_auto(GStrv) names = files_list(path);
        if (!real || !names[0])
            continue;
        if (layout_export_at(layout, real)) {
            add_link(layout, path, g_file_read_link(path, NULL));
            continue;
        }
        Export *export = add_export(layout, path, path, EXPORT_OVERLAID, NULL);
        if (export)
            export->public_only = g_str_equal(path, "/etc");
    }
}

static gboolean add_foreign_system(Layout *layout, GError **error)
{
    Export *root = add_export(layout, layout->userland, "/", EXPORT_OVERLAID, error);
    if (!root)
        return FALSE;
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
    g_auto(GStrv) names = files_list(root->host_path);
    for (char **name = names; *name; name++) {
        if (g_strv_contains(own_folders, *name))
            continue;
        g_autofree char *path = g_build_filename(root->host_path, *name, NULL);
        g_autofree char *guest_path = g_strconcat("/", *name, NULL);
        char *target = g_file_read_link(path, NULL);
        if (target)
            add_link(layout, guest_path, target);
        else if (g_file_test(path, G_FILE_TEST_IS_DIR))
            g_strv_builder_add(parts, *name);
    }
    root->parts = g_strv_builder_end(parts);
    return g_strv_contains((const char *const *)root->parts, "usr") ||
           g_strv_contains((const char *const *)root->parts, "bin") ||
           runner_fail(error, RUNNER_ERROR_USAGE,
                       "the userland %s has neither usr nor bin, so it is no root file system",
                       layout->userland);
}

static const char *guest_path_of(const ShareSpec *share, char **real)
{
    *real =
        g_str_equal(share->guest_path, share->host_path) ? realpath(share->host_path, NULL) : NULL;
    return *real ? *real : share->guest_path;
}

/* It is left out where it would show the whole home, where it would cover the system, and where the
 * guest has something else there. */
static gboolean shows_working_directory(const Layout *layout, const Scenario *scenario,
                                        const char *real)
{
    g_autofree char *home = realpath(g_get_home_dir(), NULL);
    if (g_str_equal(real, "/") || (home && layout_path_below(home, real)) ||
        layout_path_below(real, "/proc") || layout_path_below(real, "/sys") ||
        (layout_path_below(real, "/dev") && !layout_path_below(real, "/dev/shm")))
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(system_folders); i++) {
        g_autofree char *system = realpath(system_folders[i], NULL);
        if (system && (layout_path_below(system, real) ||
                       (g_str_equal(system_folders[i], "/etc") && layout_path_below(real, system))))
            return FALSE;
    }
    for (guint i = 0; i < scenario->shares->len; i++) {
        g_autofree char *kept = NULL;
        if (layout_path_below(real,
                              guest_path_of(&g_array_index(scenario->shares, ShareSpec, i), &kept)))
            return FALSE;
    }
    return layout_is_foreign(layout) || !layout_export_at(layout, real);
}

static gboolean add_userland(Layout *layout, const Scenario *scenario, GError **error)
{
    if (!layout_is_foreign(layout))
        add_host_system(layout);
    else if (!add_foreign_system(layout, error))
        return FALSE;
    layout->system_count = layout->exports->len;
    g_autofree char *real = realpath(scenario->folder, NULL);
    if (!real)
        return TRUE;
    if (shows_working_directory(layout, scenario, real))
        return add_export(layout, scenario->folder, NULL, EXPORT_OVERLAID, error) != NULL;
    if (!layout_is_foreign(layout) && layout_export_at(layout, real))
        add_links_to(layout, scenario->folder);
    return TRUE;
}

static int by_guest_path(const void *a, const void *b)
{
    return strcmp((*(Export *const *)a)->guest_path, (*(Export *const *)b)->guest_path);
}

static gboolean add_shares(Layout *layout, const Scenario *scenario, GError **error)
{
    guint first = layout->exports->len;
    for (guint i = 0; i < scenario->shares->len; i++) {
        const ShareSpec *share = &g_array_index(scenario->shares, ShareSpec, i);
        gboolean keeps_path = g_str_equal(share->guest_path, share->host_path);
        const Export *export =
            add_export(layout, share->host_path, keeps_path ? NULL : share->guest_path,
                       share->writable ? EXPORT_WRITABLE : EXPORT_READ_ONLY, error);
        if (!export)
            return FALSE;
        for (guint other = first; other < layout->exports->len - 1; other++)
            if (by_guest_path(&export, &layout->exports->pdata[other]) == 0)
                return runner_fail(error, RUNNER_ERROR_USAGE,
                                   "two shares are to be at %s in the guest", export->guest_path);
    }
    if (layout->exports->len > first)
        qsort(layout->exports->pdata + first, layout->exports->len - first, sizeof(Export *),
              by_guest_path);
    return TRUE;
}

/* Nothing is ever copied into a share, since that would change the host's folder. */
static gboolean check_includes(const Layout *layout, const Scenario *scenario, GError **error)
{
    for (guint i = 0; i < scenario->includes->len; i++) {
        const Include *include = &g_array_index(scenario->includes, Include, i);
        const Export *export = layout_export_at(layout, include->guest_path);
        g_autofree char *seen = layout_host_path(layout, include->guest_path);
        if (export && export->access != EXPORT_OVERLAID &&
            !files_are_same(seen, include->host_path))
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "%s: cannot include %s at %s, which lies in the share %s",
                               scenario->file, include->host_path, include->guest_path,
                               export->guest_path);
    }
    return TRUE;
}

Layout *layout_new(const Scenario *scenario, const char *results, GError **error)
{
    g_autoptr(Layout) layout = g_rc_box_new(Layout);
    *layout = (Layout){.userland = g_strdup(scenario->userland),
                       .exports = g_ptr_array_new_with_free_func(export_free),
                       .links = g_ptr_array_new_with_free_func(link_free),
                       .results = results ? g_canonicalize_filename(results, NULL) : NULL,
                       .made_at_us = g_get_real_time()};
    if ((layout->userland && !add_userland(layout, scenario, error)) ||
        !add_shares(layout, scenario, error) || !check_includes(layout, scenario, error))
        return NULL;
    return g_steal_pointer(&layout);
}

void layout_drop_userland(Layout *layout)
{
    while (layout->exports->len && ((Export *)layout->exports->pdata[0])->access == EXPORT_OVERLAID)
        g_ptr_array_remove_index(layout->exports, 0);
    layout->system_count = 0;
    g_clear_pointer(&layout->userland, g_free);
}
