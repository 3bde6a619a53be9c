#include "runner/hunt/record.h"

#include "host/base/files.h"
#include "runner/build_info.h"
#include "runner/results/report/report.h"
#include "runner/run/output/folder.h"

#define HUNT_FORMAT 1
#define PRETTY_DEPTH 3

gboolean record_check(const char *dir, GError **error)
{
    return report_check(dir, error) && inventory_check_in(dir, INVENTORY_REPORTS, HUNT_FILE, error);
}

static void write_finding(const Hunt *hunt, const Finding *finding, JsonOut *out)
{
    static const char *const controls[] = {[CONTROL_UNKNOWN] = NULL,
                                           [CONTROL_PASSES] = "passes",
                                           [CONTROL_FAILS] = "fails",
                                           [CONTROL_FAILS_OTHERWISE] = "fails-otherwise"};
    const KnownFailure *known = hunt_find_known(hunt, finding->failure->name);
    gboolean has_minimal = known || finding_counts(finding);
    g_autofree char *command = has_minimal ? finding_command(finding) : NULL;
    json_out_object(out, NULL);
    json_out_string(out, "name", finding->failure->name);
    json_out_string(out, "state",
                    known                     ? "known"
                    : finding_counts(finding) ? "new"
                                              : "unconfirmed");
    json_out_string(out, "code", finding->failure->code);
    json_out_string(out, "place", finding->failure->place);
    json_out_string(out, "text", finding->failure->text);
    json_out_string(out, "folder", finding->folder);
    json_out_string(out, "reproduce", command);
    json_out_uint(out, "scenarios", finding->scenarios);
    json_out_uint(out, "first_scenario", finding->number);
    json_out_int(out, "found_us", finding->found_us);
    json_out_uint(out, "runs", finding->rate.runs);
    json_out_uint(out, "failures", finding->rate.failures);
    json_out_bool(out, "shrunk", finding_is_shrunk(finding));
    if (finding->seed)
        json_out_uint(out, "seed", finding->seed);
    json_out_uint(out, "trials", finding->trials);
    json_out_string(out, "own_scheduler", controls[finding->control]);
    json_out_string(out, "why_known", known ? known->why : NULL);
    json_out_end(out);
}

static void write_runs(const Search *search, JsonOut *out)
{
    json_out_object(out, "runs");
    for (Verdict verdict = VERDICT_SKIP; verdict <= VERDICT_FAIL; verdict++)
        json_out_uint(out, verdict_name(verdict), search->counts[verdict]);
    json_out_uint(out, "late", search->late);
    json_out_end(out);
    json_out_array(out, "unjudged");
    for (guint i = 0; i < search->obstacles->len; i++) {
        const Obstacle *obstacle = search->obstacles->pdata[i];
        json_out_object(out, NULL);
        json_out_string(out, "code", obstacle->code);
        json_out_uint(out, "runs", obstacle->count);
        json_out_string(out, "text", obstacle->text);
        json_out_string(out, "folder", obstacle->folder);
        json_out_end(out);
    }
    json_out_end(out);
}

static void write_coverage(const Search *search, JsonOut *out)
{
    const GArray *features = generator_features(search->generator);
    g_autofree char *claims = needs_text(search->claims);
    g_auto(GStrv) missed = search_operations_missed(search);
    json_out_object(out, "coverage");
    json_out_string(out, "claims", claims);
    json_out_uint(out, "pairs", generator_pair_count(search->generator));
    json_out_uint(out, "pairs_tried", coverage_pairs(search->coverage));
    json_out_object(out, "features");
    for (guint i = 0; i < features->len; i++) {
        GQuark feature = g_array_index(features, GQuark, i);
        json_out_uint(out, g_quark_to_string(feature),
                      coverage_count(search->coverage, feature, feature));
    }
    json_out_end(out);
    if (g_hash_table_size(search->operations))
        json_out_strings(out, "operations_never_run", (const char *const *)missed);
    else
        json_out_null(out, "operations_never_run");
    json_out_end(out);
}

gboolean record_write(const Hunt *hunt, gboolean is_over, GError **error)
{
    const HuntSettings *settings = &hunt->settings;
    g_autoptr(Inventory) reports = inventory_open(settings->dir, INVENTORY_REPORTS, error);
    g_autofree char *path = reports ? inventory_draft(reports, HUNT_FILE) : NULL;
    g_autoptr(AtomicFile) file = path ? atomic_file_new(path, error) : NULL;
    if (!file)
        return FALSE;
    g_autoptr(JsonOut) out = json_out_new(file->stream, PRETTY_DEPTH);
    json_out_object(out, NULL);
    json_out_int(out, "format", HUNT_FORMAT);
    json_out_string(out, "coldread", COLDREAD_VERSION);
    json_out_string(out, "verdict", is_over ? verdict_name(hunt_verdict(hunt)) : NULL);
    json_out_string(out, "problem", hunt->search->problem);
    json_out_string(out, "kernel", settings->kernel->spec);
    json_out_string(out, "scheduler", settings->options->scheduler);
    if (!settings->given) {
        json_out_uint(out, "seed", settings->seed);
        json_out_uint(out, "shard", settings->shard);
    }
    json_out_int(out, "wall_us", hunt_elapsed_us(hunt));
    json_out_int(out, "search_us", hunt->search_us);
    write_runs(hunt->search, out);
    json_out_array(out, "findings");
    for (guint i = 0; i < hunt->findings->len; i++)
        write_finding(hunt, hunt->findings->pdata[i], out);
    json_out_end(out);
    if (hunt->search->generator)
        write_coverage(hunt->search, out);
    json_out_end(out);
    return atomic_file_commit(file, error) && inventory_publish(reports, HUNT_FILE, error);
}

/* NULL if there is no result in @folder. */
static Cell *add_cell(const Hunt *hunt, GPtrArray *cells, const char *folder, gboolean is_excused)
{
    g_autofree char *source = folder ? g_build_filename(hunt->settings.dir, folder, NULL) : NULL;
    Cell *cell = source && files_has(source, RESULT_FILE) ? cell_read(source, folder) : NULL;
    if (!cell)
        return NULL;
    g_free(cell->axes[AXIS_SCENARIO]);
    cell->axes[AXIS_SCENARIO] = g_strdup(folder);
    cell->allow_failure = is_excused;
    g_autofree char *scenario = g_build_filename(source, SCENARIO_FILE, NULL);
    g_free(cell->reproduce);
    cell->reproduce = trial_command(hunt->site, scenario, 0);
    g_ptr_array_add(cells, cell);
    return cell;
}

gboolean record_write_reports(const Hunt *hunt, GError **error)
{
    const Search *search = hunt->search;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func((GDestroyNotify)cell_free);
    for (guint i = 0; i < hunt->findings->len; i++) {
        const Finding *finding = hunt->findings->pdata[i];
        Cell *cell = add_cell(hunt, cells, finding->folder, !finding_counts(finding));
        if (!cell)
            continue;
        g_ptr_array_insert(cell->notes, 0, finding_describe_runs(finding));
        if (finding->stage != FINDING_UNCONFIRMED) {
            g_free(cell->reproduce);
            cell->reproduce = finding_command(finding);
        }
    }
    for (guint i = 0; i < search->obstacles->len; i++) {
        const Obstacle *obstacle = search->obstacles->pdata[i];
        Cell *cell = add_cell(hunt, cells, obstacle->folder, !search->problem);
        if (cell)
            g_ptr_array_insert(cell->notes, 0,
                               g_strdup_printf("%u of the %u runs ended like this one.",
                                               obstacle->count, search_runs(search)));
    }
    Cell *first = add_cell(hunt, cells, search->first_folder, FALSE);
    if (first)
        g_ptr_array_insert(first->notes, 0,
                           g_strdup_printf("%u of the %u runs passed. This is the first.",
                                           search->counts[VERDICT_PASS], search_runs(search)));
    /* A reader of the reports alone must not take a broken hunt for a pass. */
    if (first && hunt_verdict(hunt) == VERDICT_BROKEN) {
        first->verdict = VERDICT_BROKEN;
        g_ptr_array_add(first->reasons,
                        g_strdup(search->problem ? search->problem : "the hunt did not finish"));
    }
    g_autofree char *title = g_strdup(hunt->settings.given ? "shrink" : "hunt");
    return report_write(&(ResultSet){.title = title, .cells = cells}, hunt->settings.dir, error);
}
