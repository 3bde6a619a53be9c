#include "runner/results/input/result_set.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "host/base/files.h"
#include "runner/base/inventory/inventory.h"
#include "runner/base/json/reader.h"
#include "runner/base/text.h"

#define CELL_LIST_FORMAT 1
#define CELL_LIST_START_BYTES 256
#define MAX_DEPTH 10

typedef struct {
    ResultSet *results;
    GHashTable *visited; /* folders, by device and inode */
    GHashTable *by_name; /* the result set's cells */
    GHashTable *folders; /* and their folders */
    GPtrArray *found;    /* Cell: results, not yet in the result set */
} Scan;

static void scan_clear(Scan *scan)
{
    g_clear_pointer(&scan->results, result_set_free);
    g_hash_table_unref(scan->visited);
    g_hash_table_unref(scan->by_name);
    g_hash_table_unref(scan->folders);
    g_ptr_array_unref(scan->found);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_clear)

static void add_cell(Scan *scan, Cell *cell)
{
    g_ptr_array_add(scan->results->cells, cell);
    g_hash_table_insert(scan->by_name, cell->name, cell);
    g_hash_table_add(scan->folders, cell->folder);
}

static void add_planned(JsonObject *entry, void *data)
{
    Scan *scan = data;
    const char *axes[AXIS_COUNT];
    for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
        axes[axis] = json_in_string(entry, axis_names[axis]);
        axes[axis] = axes[axis] ? axes[axis] : AXIS_UNKNOWN;
    }
    double repeat = json_in_number(entry, "repeat");
    g_autoptr(Cell) cell = cell_new(axes, repeat >= 1 && repeat <= G_MAXUINT ? repeat : 1);
    cell->allow_failure = json_in_bool(entry, "allow_failure");
    if (!g_hash_table_contains(scan->by_name, cell->name))
        add_cell(scan, g_steal_pointer(&cell));
}

static gboolean read_cell_list(Scan *scan, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, MATRIX_FILE, NULL);
    /* A user's matrix file may have the cell list's name. Only the start is looked at, so that a
     * cell list which is damaged further on is an error. */
    char start[CELL_LIST_START_BYTES + 1] = "";
    g_autoptr(FILE) file = fopen(path, "re");
    if (file && fread(start, 1, CELL_LIST_START_BYTES, file) &&
        !g_regex_match_simple("^\\s*{\\s*\"format\"|\"cells\"", start, G_REGEX_RAW, 0))
        return TRUE;
    g_autoptr(JsonObject) cell_list =
        json_in_file(path, &(JsonIn){.each = "cells", .visit = add_planned, .data = scan}, error);
    if (!cell_list)
        return FALSE;
    if (json_in_number(cell_list, "format") > CELL_LIST_FORMAT)
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s comes from a newer coldread", path);
    scan->results->has_cell_list = TRUE;
    if (!scan->results->title)
        scan->results->title = g_strdup(json_in_string(cell_list, "name"));
    return TRUE;
}

static gboolean scan_folder(Scan *scan, const char *folder, const char *relative, guint depth,
                            GError **error)
{
    struct stat status;
    if (depth > MAX_DEPTH || stat(folder, &status) != 0 || !S_ISDIR(status.st_mode) ||
        !g_hash_table_add(scan->visited, g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev,
                                                         (uintmax_t)status.st_ino)))
        return TRUE;
    if (files_has(folder, MATRIX_FILE) && !read_cell_list(scan, folder, error))
        return FALSE;
    Cell *cell = files_has(folder, RESULT_FILE) ? cell_read(folder, relative) : NULL;
    if (cell)
        g_ptr_array_add(scan->found, cell);

    /* What a guest handed over is never taken for a result. */
    gboolean is_run = cell || files_has(folder, "scenario.yaml");
    g_auto(GStrv) names = files_list(folder);
    text_sort(names, g_strv_length(names));
    for (char **name = names; *name; name++) {
        g_autofree char *child = g_build_filename(folder, *name, NULL);
        g_autofree char *below = depth ? g_build_filename(relative, *name, NULL) : g_strdup(*name);
        if (**name != '.' && !(is_run && g_str_equal(*name, "collected")) &&
            !scan_folder(scan, child, below, depth + 1, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean path_ends_with(const char *path, const char *components)
{
    if (!g_str_has_suffix(path, components))
        return FALSE;
    size_t start = strlen(path) - strlen(components);
    return start == 0 || path[start - 1] == '/';
}

/* A damaged result has no labels, so only its folder tells which cell it is. */
static Cell *find_planned(Scan *scan, const Cell *found)
{
    if (found->fingerprint)
        return g_hash_table_lookup(scan->by_name, found->name);
    for (guint i = 0; found->verdict == VERDICT_BROKEN && i < scan->results->cells->len; i++) {
        Cell *cell = scan->results->cells->pdata[i];
        if (!cell->source && path_ends_with(found->source, cell->folder))
            return cell;
    }
    return NULL;
}

/* Numbers @text, if need be, so that it is not among @taken. */
static void make_unique(char **text, GHashTable *taken)
{
    g_autofree char *base = g_strdup(*text);
    for (guint copy = 2; g_hash_table_contains(taken, *text); copy++) {
        g_free(*text);
        *text = g_strdup_printf("%s~%u", base, copy);
    }
}

static void place_results(Scan *scan)
{
    gsize count;
    g_autofree void **cells = g_ptr_array_steal(scan->found, &count);
    for (gsize i = 0; i < count; i++) {
        g_autoptr(Cell) found = cells[i];
        Cell *planned = find_planned(scan, found);
        if (planned && !planned->source) {
            cell_take_outcome(planned, found);
            continue;
        }
        found->is_left_over = scan->results->has_cell_list && found->fingerprint && !planned;
        found->allow_failure = planned && planned->allow_failure;
        /* A cell may come twice, from a shard that ran again. Hiding either could hide a failure.
         */
        make_unique(&found->name, scan->by_name);
        make_unique(&found->folder, scan->folders);
        add_cell(scan, g_steal_pointer(&found));
    }
}

ResultSet *result_set_scan(const char *const *dirs, GError **error)
{
    g_auto(Scan) scan = {
        .results = g_new0(ResultSet, 1),
        .visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .folders = g_hash_table_new(g_str_hash, g_str_equal),
        .found = g_ptr_array_new_with_free_func((GDestroyNotify)cell_free),
    };
    scan.results->cells = g_ptr_array_new_with_free_func((GDestroyNotify)cell_free);
    for (; *dirs; dirs++) {
        if (!g_file_test(*dirs, G_FILE_TEST_IS_DIR)) {
            g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, "%s is not a folder of results",
                        *dirs);
            return NULL;
        }
        if (!scan_folder(&scan, *dirs, ".", 0, error))
            return NULL;
    }
    place_results(&scan);
    return g_steal_pointer(&scan.results);
}

void result_set_free(ResultSet *results)
{
    g_free(results->title);
    g_ptr_array_unref(results->cells);
    g_free(results);
}

void cell_write_axes(JsonOut *out, const Cell *cell)
{
    json_out_string(out, "name", cell->name);
    json_out_string(out, "folder", cell->folder);
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        json_out_string(out, axis_names[axis], cell->axes[axis]);
    json_out_uint(out, "repeat", cell->repeat);
    json_out_bool(out, "allow_failure", cell->allow_failure);
}

void cells_write_axes(JsonOut *out, const char *key, const GPtrArray *cells)
{
    json_out_array(out, key);
    for (guint i = 0; i < cells->len; i++) {
        json_out_object(out, NULL);
        cell_write_axes(out, cells->pdata[i]);
        json_out_end(out);
    }
    json_out_end(out);
}

gboolean cell_list_check(const char *dir, GError **error)
{
    return inventory_check_in(dir, INVENTORY_REPORTS, MATRIX_FILE, error);
}

gboolean cell_list_save(const ResultSet *results, const char *dir, GError **error)
{
    g_autoptr(Inventory) reports = inventory_open(dir, INVENTORY_REPORTS, error);
    g_autofree char *path = reports ? inventory_draft(reports, MATRIX_FILE) : NULL;
    g_autoptr(AtomicFile) file = path ? atomic_file_new(path, error) : NULL;
    if (!file)
        return FALSE;
    g_autoptr(JsonOut) out = json_out_new(file->stream, 2);
    json_out_object(out, NULL);
    json_out_int(out, "format", CELL_LIST_FORMAT);
    json_out_string(out, "name", results->title);
    cells_write_axes(out, "cells", results->cells);
    json_out_end(out);
    return atomic_file_commit(file, error) && inventory_publish(reports, MATRIX_FILE, error);
}
