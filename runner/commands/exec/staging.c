#include "runner/commands/exec/staging.h"

#include "host/base/files.h"
#include "host/vm/workspace/home.h"
#include "runner/base/error.h"
#include "runner/run/output/folder.h"

#include <gio/gio.h>
#include <stdlib.h>

/* @real has no links. It goes by inodes, since a folder can have many names. */
static gboolean lies_in(const char *real, const char *folder)
{
    if (files_are_same(real, folder))
        return TRUE;
    g_autofree char *parent = g_path_get_dirname(real);
    return !g_str_equal(parent, real) && lies_in(parent, folder);
}

static gboolean guest_may_change(const Scenario *scenario, const char *real)
{
    for (guint i = 0; i < scenario->shares->len; i++) {
        const ShareSpec *share = &g_array_index(scenario->shares, ShareSpec, i);
        if (share->writable && lies_in(real, share->host_path))
            return TRUE;
    }
    return FALSE;
}

Staging *staging_new(const char *wanted, const Scenario *scenario, GError **error)
{
    if (!files_make_folder(wanted, 0777, error))
        return NULL;
    g_autoptr(Staging) staging = g_new0(Staging, 1);
    staging->destination = realpath(wanted, NULL);
    if (!staging->destination) {
        files_fail(error, "find", wanted);
        return NULL;
    }
    if (!guest_may_change(scenario, staging->destination)) {
        staging->folder = g_strdup(staging->destination);
        return g_steal_pointer(&staging);
    }
    /* The run will prepare only the folder that it writes to. */
    g_autoptr(Inventory) inventory = folder_prepare(wanted, scenario, error);
    staging->folder = inventory ? home_make_folder("results-XXXXXX", error) : NULL;
    return staging->folder ? g_steal_pointer(&staging) : NULL;
}

void staging_free(Staging *staging)
{
    g_free(staging->destination);
    g_free(staging->folder);
    g_free(staging);
}

static gboolean copy_in(const char *from, const char *name, Inventory *to, GError **error)
{
    g_autofree char *path = g_build_filename(from, name, NULL);
    g_autofree char *draft = inventory_draft(to, name);
    g_autoptr(GFile) source = g_file_new_for_path(path);
    g_autoptr(GFile) target = g_file_new_for_path(draft);
    return g_file_test(path, G_FILE_TEST_IS_DIR) ||
           (g_file_copy(source, target, G_FILE_COPY_NONE, NULL, NULL, NULL, error) &&
            inventory_publish(to, name, error));
}

/* What the guest has left under the names of the results is the user's, like any other file. */
static gboolean move_contents(const Staging *staging, GError **error)
{
    g_autoptr(Inventory) from = inventory_open(staging->folder, INVENTORY_RUN, error);
    g_autoptr(Inventory) to =
        from ? inventory_open(staging->destination, INVENTORY_RUN, error) : NULL;
    if (!to)
        return FALSE;
    g_auto(GStrv) names = inventory_names(from);
    for (char **name = names; *name; name++)
        if (!g_str_equal(*name, SCENARIO_FILE) && !copy_in(staging->folder, *name, to, error))
            return FALSE;
    g_clear_pointer(&from, inventory_close);
    files_remove(staging->folder);
    return TRUE;
}

gboolean staging_deliver(const Staging *staging, GError **error)
{
    if (g_str_equal(staging->folder, staging->destination))
        return TRUE;
    g_autofree char *real = realpath(staging->destination, NULL);
    gboolean delivered =
        g_strcmp0(real, staging->destination) == 0
            ? move_contents(staging, error)
            : runner_fail(error, RUNNER_ERROR_BROKEN,
                          "the guest removed %s, or put a link in its way", staging->destination);
    if (!delivered)
        g_prefix_error(error, "the results are left in %s: ", staging->folder);
    return delivered;
}
