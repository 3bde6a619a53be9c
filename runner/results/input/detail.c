#include "runner/results/input/detail.h"

#include <math.h>

#include "runner/results/input/figures.h"

#define MAX_EXPECTATIONS 500

/* What all the runs of a report share out among them, and the least and most that one gets. */
enum { CGROUP_BUDGET = 20000, MIN_CGROUPS = 40, MAX_CGROUPS = 1200 };
enum { POINT_BUDGET = 30000, MIN_POINTS = 20, MAX_POINTS = 1000 };

/* A run that went wrong is the one that gets looked at, so it gets this many times as much. */
#define PROBLEM_WEIGHT 4

/* Ranks a cgroup above any share of pressure. */
#define INTEREST_MUST_SHOW 2

typedef struct {
    gint64 serial;
    char *path;
    double born_us, interest;
    guint order;
} Candidate;

typedef struct {
    Detail *detail;
    guint failed_count;
    GHashTable *failed_paths; /* paths that failed expectations name */
    GArray *candidates;
} Loading;

static void add_expectation(JsonObject *expectation, void *data)
{
    Loading *loading = data;
    GPtrArray *kept = loading->detail->expectations;
    const char *path = json_in_string(expectation, "cgroup");
    gboolean held = json_in_bool(expectation, "held");
    loading->detail->expectation_count++;
    if (!held && path)
        g_hash_table_add(loading->failed_paths, g_strdup(path));

    guint place = held ? kept->len : loading->failed_count++;
    if (place >= MAX_EXPECTATIONS)
        return;
    g_ptr_array_insert(kept, place, json_object_ref(expectation));
    g_ptr_array_set_size(kept, MIN(kept->len, MAX_EXPECTATIONS));
}

static void add_candidate(JsonObject *cgroup, void *data)
{
    Loading *loading = data;
    const char *path = json_in_string(cgroup, "path");
    Candidate candidate = {.serial = timeline_serial(cgroup),
                           .born_us = json_in_number(cgroup, "born_us"),
                           .order = loading->candidates->len};
    if (!path || candidate.serial == NO_SERIAL)
        return;
    JsonObject *psi = json_in_object(cgroup, "psi");
    g_autoptr(GList) names = json_in_names(psi);
    for (GList *name = names; name; name = name->next)
        candidate.interest =
            fmax(candidate.interest, json_in_number(json_in_object(psi, name->data), "share"));
    if (g_str_equal(path, ".") || g_hash_table_contains(loading->failed_paths, path))
        candidate.interest += INTEREST_MUST_SHOW;
    candidate.path = g_strdup(path);
    g_array_append_val(loading->candidates, candidate);
}

static void candidate_clear(void *candidate)
{
    g_free(((Candidate *)candidate)->path);
}

static int by_interest(const void *a, const void *b)
{
    double difference = ((const Candidate *)b)->interest - ((const Candidate *)a)->interest;
    return (difference > 0) - (difference < 0);
}

static int by_order(const void *a, const void *b)
{
    return (int)((const Candidate *)a)->order - (int)((const Candidate *)b)->order;
}

static void choose_tracks(Detail *detail, guint max_cgroups)
{
    g_autoptr(GHashTable) failed_paths =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_array_set_clear_func(candidates, candidate_clear);
    Loading loading = {.detail = detail, .failed_paths = failed_paths, .candidates = candidates};
    result_each(detail->cell->source, "expectations", add_expectation, &loading);
    result_each(detail->cell->source, "cgroups", add_candidate, &loading);

    detail->cgroup_count = candidates->len;
    g_array_sort(candidates, by_interest);
    g_array_set_size(candidates, MIN(candidates->len, max_cgroups));
    g_array_sort(candidates, by_order);
    timeline_add_track(detail->timeline, MACHINE_SERIAL, MACHINE_PATH, 0);
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *chosen = &g_array_index(candidates, Candidate, i);
        timeline_add_track(detail->timeline, chosen->serial, chosen->path, chosen->born_us);
    }
}

Detail *detail_load(const Cell *cell, guint run_count)
{
    Detail *detail = g_new0(Detail, 1);
    detail->cell = cell;
    detail->expectations = g_ptr_array_new_with_free_func((GDestroyNotify)json_object_unref);
    detail->timeline = timeline_new();
    detail->head = cell->source ? result_read_head(cell->source) : NULL;
    if (!detail->head)
        return detail;

    guint sharers =
        cell->verdict > VERDICT_PASS ? run_count / PROBLEM_WEIGHT + 1 : MAX(run_count, 1);
    choose_tracks(detail, CLAMP(CGROUP_BUDGET / sharers, MIN_CGROUPS, MAX_CGROUPS));
    guint points = POINT_BUDGET / MAX(sharers, detail->cgroup_count + 1);
    g_autofree char *path = g_build_filename(cell->source, "samples.jsonl", NULL);
    timeline_read(detail->timeline, path, detail->head, CLAMP(points, MIN_POINTS, MAX_POINTS));
    return detail;
}

void detail_free(Detail *detail)
{
    g_clear_pointer(&detail->head, json_object_unref);
    g_ptr_array_unref(detail->expectations);
    timeline_free(detail->timeline);
    g_free(detail);
}
