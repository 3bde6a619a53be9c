#include "runner/run/output/folder.h"

#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/base/json/reader.h"
#include "runner/base/text.h"

#include <fnmatch.h>

/* What any run may write. The reports would take another's file of such a name for the run's. */
static const char *const usual_files[] = {
    "result.json",          "samples.jsonl",        "console.log",           "events.jsonl",
    "end.snapshot",         "postmortem.txt",       "postmortem.json",       "postmortem.snapshot",
    "postmortem-2.txt",     "postmortem-2.json",    "postmortem-2.snapshot", "scheduler-dump.txt",
    "output/scheduler.out", "output/scheduler.err", "bpf-printk.log",        "timeline.jsonl",
    "replay.json",
};

/* Which scenario the run in a folder came from. A scenario stays the same one when it is edited, so
 * it is known by its file, and not by its text or its name. Members are NULL where not known. */
typedef struct {
    char *name;
    char *file;     /* an absolute path, or else the name of a shipped scenario or of a command */
    char *relative; /* the way from the folder to the file, for when both have moved together */
} Origin;

static void origin_clear(Origin *origin)
{
    g_free(origin->name);
    g_free(origin->file);
    g_free(origin->relative);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_clear)

/* @what is as scenario_load() takes it. A link that names the file, such as /dev/stdin, is kept. */
static char *file_of(const char *what)
{
    if (!strchr(what, '/') && !g_file_test(what, G_FILE_TEST_IS_REGULAR) &&
        !g_str_has_suffix(what, ".yaml"))
        return g_strdup(what);
    return g_canonicalize_filename(what, NULL);
}

static Origin origin_read(const Inventory *inventory)
{
    if (inventory_note(inventory, "scenario-file"))
        return (Origin){.name = g_strdup(inventory_note(inventory, "scenario-name")),
                        .file = g_strdup(inventory_note(inventory, "scenario-file")),
                        .relative = g_strdup(inventory_note(inventory, "scenario-relative"))};

    /* A folder with no record has only the command that reproduces its run. A relative path in that
     * is taken to start where this command does. */
    static const char *const members[] = {"scenario", "reproduce", NULL};
    g_autofree char *path = g_build_filename(inventory_folder(inventory), "result.json", NULL);
    g_autoptr(JsonObject) result = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                       ? json_in_file(path, &(JsonIn){.only = members}, NULL)
                                       : NULL;
    const char *command = json_in_string(result, "reproduce");
    g_auto(GStrv) argv = NULL;
    int argc;
    if (!command || !g_shell_parse_argv(command, &argc, &argv, NULL) || argc < 3 ||
        !g_str_equal(argv[1], "run"))
        return (Origin){0};
    return (Origin){.name = g_strdup(json_in_string(result, "scenario")), .file = file_of(argv[2])};
}

static gboolean origin_write(Inventory *inventory, const Scenario *scenario, GError **error)
{
    g_autofree char *file = file_of(scenario->origin);
    if (!inventory_set_note(inventory, "scenario-name", scenario->name, error) ||
        !inventory_set_note(inventory, "scenario-file", file, error))
        return FALSE;
    if (!g_path_is_absolute(file))
        return TRUE;

    g_autofree char *folder = g_canonicalize_filename(inventory_folder(inventory), NULL);
    g_autofree char *from = g_build_filename(folder, "/", NULL);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == file[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    g_autoptr(GString) relative = g_string_new(file + shared);
    for (const char *slash = from + shared; (slash = strchr(slash, '/')); slash++)
        g_string_prepend(relative, "../");
    return inventory_set_note(inventory, "scenario-relative", relative->str, error);
}

static char *from_folder(const Inventory *inventory, const char *relative)
{
    g_autofree char *folder = g_canonicalize_filename(inventory_folder(inventory), NULL);
    return relative ? g_canonicalize_filename(relative, folder) : NULL;
}

static gboolean is_same_file(const char *file, const char *other)
{
    return other &&
           (g_str_equal(file, other) ||
            (g_path_is_absolute(file) && g_path_is_absolute(other) && files_are_same(file, other)));
}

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
    g_autofree char *file = file_of(scenario->origin);
    g_autofree char *moved = from_folder(inventory, earlier->relative);
    /* A scenario is also its own copy in the folder. */
    g_autofree char *copy = from_folder(inventory, SCENARIO_FILE);
    if (has_scenario_text(inventory, scenario) || is_same_file(file, earlier->file) ||
        is_same_file(file, moved) || is_same_file(file, copy))
        return FOLDER_OWN;
    gboolean gone = g_path_is_absolute(earlier->file) &&
                    !g_file_test(earlier->file, G_FILE_TEST_EXISTS) &&
                    !(moved && g_file_test(moved, G_FILE_TEST_EXISTS));
    return gone ? FOLDER_ORPHAN : FOLDER_OTHER;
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
    if (!has_scenario_text(inventory, scenario) &&
        !inventory_check(inventory, SCENARIO_FILE, error))
        return FALSE;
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
