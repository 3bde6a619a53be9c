#include "runner/run/output/folder.h"

#include "host/tree.h"
#include "runner/util/error.h"
#include "runner/util/files.h"

/* Every run writes this first, and none removes it, so that it marks a run's folder however the
 * run ends. */
#define SAMPLES "samples.jsonl"

static const char *const written[] = {"result.json*", "events.jsonl", "console.log",
                                      "postmortem*",  "*.snapshot",   "scheduler*.log",
                                      "output",       "collected"};

static gboolean has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static gboolean is_written_by_runs(const char *name)
{
    for (guint i = 0; i < G_N_ELEMENTS(written); i++) {
        if (g_pattern_match_simple(written[i], name))
            return TRUE;
    }
    return FALSE;
}

static gboolean clear(const char *folder, GError **error)
{
    gboolean was_a_run = has(folder, SAMPLES) || has(folder, "result.json");
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        gboolean in_the_way = is_written_by_runs(name) || g_str_equal(name, "scenario.yaml");
        if (in_the_way && !was_a_run)
            return runner_fail(
                error, RUNNER_ERROR_USAGE,
                "%s holds a \"%s\" that no run wrote; choose another folder for the results",
                folder, name);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (is_written_by_runs(name))
            tree_remove(path);
    }
    return TRUE;
}

FILE *folder_prepare(const char *folder, const Scenario *scenario, GError **error)
{
    if (!files_make_folder(folder, error) || !clear(folder, error))
        return NULL;
    g_autofree char *samples_path = g_build_filename(folder, SAMPLES, NULL);
    g_autofree char *scenario_path = g_build_filename(folder, "scenario.yaml", NULL);
    /* Replaced rather than emptied, in case it is a link. */
    g_autoptr(AtomicFile) empty = atomic_file_new(samples_path, error);
    if (!empty)
        return NULL;
    empty->skip_sync = TRUE;
    if (!atomic_file_commit(empty, error))
        return NULL;
    g_autoptr(FILE) samples = fopen(samples_path, "we");
    if (!samples) {
        files_fail(error, "write", samples_path);
        return NULL;
    }
    g_autoptr(AtomicFile) copy = atomic_file_new(scenario_path, error);
    if (!copy)
        return NULL;
    fputs(scenario->source, copy->stream);
    return atomic_file_commit(copy, error) ? g_steal_pointer(&samples) : NULL;
}
