#include "runner/results/history/nights.h"

#include <stdint.h>

#include "host/base/files.h"
#include "runner/base/text.h"

#define MAX_DEPTH 10
#define NIGHT_GAP_S (12 * 60 * 60)

typedef struct {
    Nights *nights;
    GHashTable *visited; /* folders */
    GHashTable *taken;   /* the folders of runs */
} Search;

static void night_free(Night *night)
{
    g_ptr_array_unref(night->folders);
    g_array_unref(night->runs);
    g_free(night);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Night, night_free)

static GPtrArray *night_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)night_free);
}

static const char *keep(const Search *search, const char *text)
{
    return text ? g_string_chunk_insert_const(search->nights->texts, text) : NULL;
}

/* FALSE if @path is no folder, or is in @folders under any name. */
static gboolean add_folder(GHashTable *folders, const char *path)
{
    GStatBuf status;
    return g_stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
           g_hash_table_add(folders, g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev,
                                                     (uintmax_t)status.st_ino));
}

static void widen(Night *night, gint64 first_s, gint64 last_s)
{
    if (first_s && (!night->first_s || first_s < night->first_s))
        night->first_s = first_s;
    night->last_s = MAX(night->last_s, last_s);
}

/* NULL if @folder has no run that is new. */
static Night *read_part(const Search *search, const char *folder)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ResultSet) results = result_set_scan(WORDS(folder), &error);
    if (!results) {
        g_ptr_array_add(
            search->nights->warnings,
            g_strdup_printf("%s is left out of the history: %s", folder, error->message));
        return NULL;
    }
    g_autoptr(Night) part = g_new0(Night, 1);
    part->folders = g_ptr_array_new();
    part->runs = g_array_new(FALSE, FALSE, sizeof(NightRun));
    g_ptr_array_add(part->folders, (char *)keep(search, folder));
    for (guint i = 0; i < results->cells->len; i++) {
        const Cell *cell = results->cells->pdata[i];
        if (!cell->source || !add_folder(search->taken, cell->source))
            continue;
        if (cell->is_damaged) {
            g_ptr_array_add(
                search->nights->warnings,
                g_strconcat("a damaged run is left out of the history: ", cell_reason(cell), NULL));
            continue;
        }
        g_autofree char *test = cell_test_name(cell);
        NightRun run = {.test = keep(search, test),
                        .source = g_string_chunk_insert(search->nights->texts, cell->source),
                        .release = keep(search, cell->release),
                        .repeat = cell->repeat,
                        .verdict = cell->verdict,
                        .has_subtests = cell->commands.have_subtests};
        g_array_append_val(part->runs, run);
        gint64 started_s = cell_started_s(cell);
        widen(part, started_s, started_s);
    }
    return part->runs->len ? g_steal_pointer(&part) : NULL;
}

static guint hash_run(const void *run)
{
    return g_direct_hash(((const NightRun *)run)->test) * 31 + ((const NightRun *)run)->repeat;
}

static gboolean is_same_cell(const void *a, const void *b)
{
    const NightRun *first = a, *second = b;
    return first->test == second->test && first->repeat == second->repeat;
}

static GHashTable *cell_set_new(void)
{
    return g_hash_table_new_full(hash_run, is_same_cell, g_free, NULL);
}

static void add_cells(GHashTable *cells, const Night *night)
{
    for (guint i = 0; i < night->runs->len; i++)
        g_hash_table_add(cells,
                         g_memdup2(&g_array_index(night->runs, NightRun, i), sizeof(NightRun)));
}

static guint count_among(GHashTable *cells, const Night *night)
{
    guint count = 0;
    for (guint i = 0; i < night->runs->len; i++)
        count += g_hash_table_contains(cells, &g_array_index(night->runs, NightRun, i));
    return count;
}

static gboolean is_much_later(const Night *night, const Night *earlier)
{
    return earlier->last_s && night->first_s - earlier->last_s >= NIGHT_GAP_S;
}

static int by_start(const void *a, const void *b)
{
    gint64 first = (*(Night *const *)a)->first_s, second = (*(Night *const *)b)->first_s;
    return (first > second) - (first < second);
}

/* Takes @parts, and joins each to the one before it unless it begins a night. */
static GPtrArray *join_parts(GPtrArray *parts)
{
    g_ptr_array_sort(parts, by_start);
    GPtrArray *nights = night_list_new();
    g_autoptr(GHashTable) cells = cell_set_new();
    Night *night = NULL;
    for (guint i = 0; i < parts->len; i++) {
        Night *part = parts->pdata[i];
        if (!night || is_much_later(part, night) || count_among(cells, part)) {
            g_hash_table_remove_all(cells);
            g_ptr_array_add(nights, night = part);
        }
        add_cells(cells, part);
        if (part == night)
            continue;
        g_ptr_array_extend(night->folders, part->folders, NULL, NULL);
        g_array_append_vals(night->runs, part->runs->data, part->runs->len);
        widen(night, part->first_s, part->last_s);
        night_free(part);
    }
    g_free(g_ptr_array_free(parts, FALSE));
    return nights;
}

/* Joins from the bottom up, so that a night's own folder keeps it together even if the night
 * before it lacks some cells. */
static void search_folder(const Search *search, const char *folder, guint depth, GPtrArray *parts)
{
    if (depth > MAX_DEPTH || !add_folder(search->visited, folder))
        return;
    if (files_has(folder, MATRIX_FILE) || files_has(folder, RESULT_FILE)) {
        Night *part = read_part(search, folder);
        if (part)
            g_ptr_array_add(parts, part);
        return;
    }
    if (files_has(folder, "scenario.yaml") && files_has(folder, "console.log")) {
        g_ptr_array_add(
            search->nights->warnings,
            g_strdup_printf("a run is left out of the history: %s has no " RESULT_FILE, folder));
        return;
    }
    GPtrArray *below = night_list_new();
    g_auto(GStrv) names = files_list(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *child = g_build_filename(folder, *name, NULL);
        if (**name != '.')
            search_folder(search, child, depth + 1, below);
    }
    GPtrArray *joined = join_parts(below);
    if (joined->len == 1) {
        GPtrArray *folders = ((Night *)joined->pdata[0])->folders;
        g_ptr_array_set_size(folders, 0);
        g_ptr_array_add(folders, (char *)keep(search, folder));
    }
    g_ptr_array_extend_and_steal(parts, joined);
}

Nights *nights_find(const char *const *dirs, const ResultSet *except, GError **error)
{
    for (const char *const *dir = dirs; *dir; dir++) {
        if (!g_file_test(*dir, G_FILE_TEST_IS_DIR)) {
            g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                        "%s is not a folder of earlier results", *dir);
            return NULL;
        }
    }
    Nights *nights = g_new0(Nights, 1);
    nights->warnings = g_ptr_array_new_with_free_func(g_free);
    nights->texts = g_string_chunk_new(65536);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; except && i < except->cells->len; i++)
        if (((Cell *)except->cells->pdata[i])->source)
            add_folder(taken, ((Cell *)except->cells->pdata[i])->source);

    const Search search = {.nights = nights, .visited = visited, .taken = taken};
    GPtrArray *parts = night_list_new();
    for (; *dirs; dirs++)
        search_folder(&search, *dirs, 0, parts);
    nights->nights = join_parts(parts);
    return nights;
}

void nights_free(Nights *nights)
{
    g_ptr_array_unref(nights->nights);
    g_ptr_array_unref(nights->warnings);
    g_string_chunk_free(nights->texts);
    g_free(nights);
}

static gboolean has_a_cell_twice(const ResultSet *results)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < results->cells->len; i++) {
        const Cell *cell = results->cells->pdata[i];
        g_autofree char *test = cell_test_name(cell);
        if (cell->source && !g_hash_table_add(seen, g_strdup_printf("%s\n%u", test, cell->repeat)))
            return TRUE;
    }
    return FALSE;
}

/* Soon after another, only a whole night is a new one: part of one is a shard that ran again, and
 * plain runs in one folder are repeats. */
static gboolean is_whole(const ResultSet *results, const Night *night, const Night *earlier,
                         gboolean has_own_folder)
{
    if (results->has_cell_list) {
        for (guint i = 0; i < results->cells->len; i++)
            if (!((Cell *)results->cells->pdata[i])->source)
                return FALSE;
        return TRUE;
    }
    g_autoptr(GHashTable) cells = cell_set_new();
    add_cells(cells, night);
    return has_own_folder && count_among(cells, earlier) == earlier->runs->len;
}

gboolean nights_pick_latest(const char *const *dirs, const ResultSet *results, ResultSet **latest,
                            GError **error)
{
    if (!has_a_cell_twice(results))
        return TRUE;
    g_autoptr(Nights) found = nights_find(dirs, NULL, error);
    if (!found)
        return FALSE;
    guint count = found->nights->len;
    if (count < 2)
        return TRUE;
    const Night *last = found->nights->pdata[count - 1], *earlier = found->nights->pdata[count - 2];
    if (!earlier->first_s)
        return TRUE;
    g_ptr_array_add(last->folders, NULL);
    g_autoptr(ResultSet) own = result_set_scan((const char *const *)last->folders->pdata, error);
    if (!own)
        return FALSE;
    if (is_much_later(last, earlier) || is_whole(own, last, earlier, dirs[1] != NULL))
        *latest = g_steal_pointer(&own);
    return TRUE;
}
