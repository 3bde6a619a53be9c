#include "runner/run/output/folder.h"

#include "runner/base/error.h"
#include "runner/base/text.h"
#include "runner/run/output/origin.h"

#include <fnmatch.h>

/* What any run may write. The reports would take another's file of such a name for the run's. */
static const char *const usual_files[] = {
    "result.json",          "samples.jsonl",        "console.log",           "events.jsonl",
    "end.snapshot",         "postmortem.txt",       "postmortem.json",       "postmortem.snapshot",
    "postmortem-2.txt",     "postmortem-2.json",    "postmortem-2.snapshot", "scheduler-dump.txt",
    "output/scheduler.out", "output/scheduler.err",
};

/* Checks all below @name that the globs @parts match, a folder's depth for each. */
static gboolean check_matches(const Inventory *inventory, const char *name, char **parts,
                              GError **error)
{
    g_autofree char *path = g_build_filename(inventory_folder(inventory), name, NULL);
    g_autoptr(GDir) listing =
        g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(path, 0, NULL);
    if (!listing)
        return inventory_check(inventory, name, error);
    for (const char *child; (child = g_dir_read_name(listing));) {
        g_autofree char *below = g_build_filename(name, child, NULL);
        if ((!*parts || g_str_equal(*parts, child) || fnmatch(*parts, child, 0) == 0) &&
            !check_matches(inventory, below, *parts ? parts + 1 : parts, error))
            return FALSE;
    }
    return TRUE;
}

/* A command's number is not known until it starts. */
static gboolean check_transcripts(const Inventory *inventory, const Scenario *scenario,
                                  GError **error)
{
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < scenario->work->len; i++) {
        const Work *work = scenario->work->pdata[i];
        if (!work->kind)
            g_hash_table_add(stems, text_file_name(work->name));
    }
    g_autofree char *path = g_build_filename(inventory_folder(inventory), "output", NULL);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    g_autoptr(GRegex) form = g_regex_new("^\\d+-(.+)\\.(?:out|err)$", G_REGEX_RAW, 0, NULL);
    for (const char *child; listing && (child = g_dir_read_name(listing));) {
        g_autofree char *stem = g_regex_replace(form, child, -1, 0, "\\1", 0, NULL);
        g_autofree char *name = g_build_filename("output", child, NULL);
        if (!g_str_equal(stem, child) && g_hash_table_contains(stems, stem) &&
            !inventory_check(inventory, name, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean check_files(const Inventory *inventory, const Scenario *scenario, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(usual_files); i++)
        if (!inventory_check(inventory, usual_files[i], error))
            return FALSE;
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        g_autofree char *name = step->kind == STEP_SNAPSHOT
                                    ? g_strconcat("snapshots/", step->name, ".snapshot", NULL)
                                    : NULL;
        if (name && !inventory_check(inventory, name, error))
            return FALSE;
    }
    for (const char *const *pattern = scenario->collect; *pattern; pattern++) {
        g_autofree char *canonical = g_canonicalize_filename(*pattern, "/");
        g_auto(GStrv) parts = g_strsplit(canonical + strspn(canonical, "/"), "/", -1);
        if (!check_matches(inventory, "collected", parts, error))
            return FALSE;
    }
    return check_transcripts(inventory, scenario, error);
}

/* Then it need not be written, whoever's it is. It may be the very file that is being run. */
static gboolean has_scenario_text(const Inventory *inventory, const Scenario *scenario)
{
    g_autofree char *path = g_build_filename(inventory_folder(inventory), SCENARIO_FILE, NULL);
    g_autofree char *text = NULL;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           g_file_get_contents(path, &text, NULL, NULL) && g_str_equal(text, scenario->source);
}

static FolderOwner owner_of(const Inventory *inventory, const Scenario *scenario,
                            const Origin *earlier)
{
    if (!earlier->file)
        return FOLDER_FREE;
    if (has_scenario_text(inventory, scenario) || origin_is_of(earlier, inventory, scenario))
        return FOLDER_OWN;
    return origin_is_gone(earlier, inventory) ? FOLDER_ORPHAN : FOLDER_OTHER;
}

gboolean folder_find_owner(const char *folder, const Scenario *scenario, FolderOwner *owner,
                           char **origin, GError **error)
{
    *owner = FOLDER_FREE;
    if (!g_file_test(folder, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(Inventory) inventory = inventory_open(folder, INVENTORY_RUN, error);
    if (!inventory)
        return FALSE;
    g_auto(Origin) earlier = origin_read(inventory);
    *owner = owner_of(inventory, scenario, &earlier);
    *origin = g_steal_pointer(&earlier.file);
    return TRUE;
}

static gboolean check(const Inventory *inventory, const Scenario *scenario, GError **error)
{
    g_auto(Origin) earlier = origin_read(inventory);
    if (g_strcmp0(earlier.name, scenario->name) == 0 &&
        owner_of(inventory, scenario, &earlier) == FOLDER_OTHER)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s holds the result of another scenario called \"%s\", %s; give one "
                           "another \"name:\", or choose another folder for the results",
                           inventory_folder(inventory), earlier.name, earlier.file);
    return (has_scenario_text(inventory, scenario) ||
            inventory_check(inventory, SCENARIO_FILE, error)) &&
           check_files(inventory, scenario, error);
}

gboolean folder_check(const char *folder, const Scenario *scenario, GError **error)
{
    if (!g_file_test(folder, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(Inventory) inventory = inventory_open(folder, INVENTORY_RUN, error);
    return inventory && check(inventory, scenario, error);
}

/* Those of a matrix's cells lie in folders of their own, and its plan is no report. */
static gboolean remove_reports(const char *folder, GError **error)
{
    g_autoptr(Inventory) reports = inventory_open(folder, INVENTORY_REPORTS, error);
    g_auto(GStrv) names = reports ? inventory_names(reports) : NULL;
    for (char **name = names; name && *name; name++)
        if (!strchr(*name, '/') && !g_str_equal(*name, MATRIX_FILE) &&
            !inventory_delete(reports, *name, error))
            return FALSE;
    return reports != NULL;
}

/* The result goes first, so that a kill midway cannot leave it without its other files. */
static gboolean clear(Inventory *inventory, GError **error)
{
    g_auto(GStrv) names = inventory_names(inventory);
    return inventory_delete(inventory, RESULT_FILE, error) &&
           (!names[0] || remove_reports(inventory_folder(inventory), error)) &&
           inventory_clear(inventory, error);
}

gboolean folder_clear(const char *folder, GError **error)
{
    if (!g_file_test(folder, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(Inventory) inventory = inventory_open(folder, INVENTORY_RUN, error);
    return inventory && clear(inventory, error);
}

Inventory *folder_prepare(const char *folder, const Scenario *scenario, GError **error)
{
    g_autoptr(Inventory) inventory = inventory_open(folder, INVENTORY_RUN, error);
    gboolean ready = inventory && check(inventory, scenario, error) && clear(inventory, error) &&
                     origin_write(inventory, scenario, error) &&
                     (has_scenario_text(inventory, scenario) ||
                      inventory_write(inventory, SCENARIO_FILE, scenario->source, -1, error));
    return ready ? g_steal_pointer(&inventory) : NULL;
}
