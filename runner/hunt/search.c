#include "runner/hunt/search.h"

#include "host/base/files.h"
#include "runner/base/inventory/inventory.h"
#include "runner/base/reason.h"
#include "runner/base/text.h"
#include "runner/hunt/finding/finding.h"

/* It shows whether the scheduler loads at all, and which operations it has. */
#define OPENING_SCENARIO "{duration: 200ms, cgroups: {a: {work: [{kind: bursty}]}}}"
#define OPENING_TRIES 2

#define GIVEN_RUNS 5
#define MOST_BROKEN_SHARE 0.25
#define MOST_BROKEN_IN_A_ROW 10

typedef struct {
    GQueue batch; /* Generated */
    Generated *current;
    char *text, *name;
} Lane;

typedef struct SearchState {
    SearchSettings settings;
    Lane *lanes;
    guint under_way, broken_in_a_row;
} SearchState;

static void obstacle_free(void *data)
{
    Obstacle *obstacle = data;
    g_free(obstacle->code);
    g_free(obstacle->text);
    g_free(obstacle->folder);
    g_free(obstacle);
}

Search *search_new(const SearchSettings *settings)
{
    SearchState state = {.settings = *settings, .lanes = g_new0(Lane, settings->lanes)};
    Search search = {.obstacles = g_ptr_array_new_with_free_func(obstacle_free),
                     .coverage = coverage_new(),
                     .operations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     .state = g_memdup2(&state, sizeof state)};
    return g_memdup2(&search, sizeof search);
}

static void lane_clear_trial(Lane *lane)
{
    g_clear_pointer(&lane->current, generated_free);
    g_clear_pointer(&lane->text, g_free);
    g_clear_pointer(&lane->name, g_free);
}

void search_free(Search *search)
{
    for (guint i = 0; i < search->state->settings.lanes; i++) {
        g_queue_clear_full(&search->state->lanes[i].batch, (GDestroyNotify)generated_free);
        lane_clear_trial(&search->state->lanes[i]);
    }
    g_free(search->state->lanes);
    g_free(search->state);
    g_ptr_array_unref(search->obstacles);
    g_free(search->first_folder);
    g_free(search->problem);
    g_clear_pointer(&search->generator, generator_free);
    coverage_free(search->coverage);
    g_hash_table_unref(search->operations);
    g_free(search);
}

guint search_runs(const Search *search)
{
    const guint *counts = search->counts;
    return counts[VERDICT_PASS] + counts[VERDICT_FAIL] + counts[VERDICT_BROKEN] +
           counts[VERDICT_SKIP];
}

static Generated *lone_scenario(const SearchSettings *settings)
{
    Generated lone = {.draft = settings->given ? draft_copy(settings->given)
                                               : draft_new(OPENING_SCENARIO),
                      .features = features_new()};
    if (!settings->given && settings->generator.machine)
        draft_put(lone.draft, "machine", draft_new("%s", settings->generator.machine));
    return g_memdup2(&lone, sizeof lone);
}

const Generated *search_next(Search *search, guint lane_number, TrialOrder *order)
{
    SearchState *state = search->state;
    Lane *lane = &state->lanes[lane_number];
    if (search->is_over || (!search->generator && state->under_way))
        return NULL;
    if (search->generator && !lane->batch.length)
        generator_add_batch(search->generator, &lane->batch);
    lane_clear_trial(lane);
    lane->current =
        search->generator ? g_queue_pop_head(&lane->batch) : lone_scenario(&state->settings);
    lane->text = draft_write(lane->current->draft);
    lane->name = g_strdup_printf("scenario-%u", lane->current->number);
    state->under_way++;
    *order = (TrialOrder){.text = lane->text,
                          .name = lane->name,
                          .is_made_up = !state->settings.given,
                          .captures = TRUE};
    return lane->current;
}

static void give_up(Search *search, Verdict verdict, const char *format, ...) G_GNUC_PRINTF(3, 4);
static void give_up(Search *search, Verdict verdict, const char *format, ...)
{
    search->is_over = TRUE;
    if (search->problem)
        return;
    search->problem = TEXT_FORMAT_REST(format);
    search->problem_verdict = verdict;
}

/* Sets @folder to @name below the folder of other runs, if the run left a result to put there. */
static gboolean keep_run(Search *search, const char *name, const TrialOutcome *outcome,
                         char **folder, GError **error)
{
    if (!files_has(outcome->folder, RESULT_FILE))
        return TRUE;
    *folder = g_build_filename(OTHER_RUNS_FOLDER, name, NULL);
    return store_keep_run(search->state->settings.store, *folder, outcome->folder, NULL, error);
}

static gboolean count_obstacle(Search *search, const char *code, const char *text, Verdict verdict,
                               const TrialOutcome *outcome, GError **error)
{
    for (guint i = 0; i < search->obstacles->len; i++) {
        Obstacle *obstacle = search->obstacles->pdata[i];
        if (g_str_equal(obstacle->code, code)) {
            obstacle->count++;
            return TRUE;
        }
    }
    Obstacle *obstacle = g_new(Obstacle, 1);
    *obstacle =
        (Obstacle){.code = g_strdup(code), .text = g_strdup(text), .verdict = verdict, .count = 1};
    g_ptr_array_add(search->obstacles, obstacle);
    return keep_run(search, code, outcome, &obstacle->folder, error);
}

static void note_operations(Search *search, const TrialOutcome *outcome)
{
    for (char **name = outcome->operations; name && *name; name++) {
        /* These run only as the scheduler is unloaded, and its counters with it. */
        if (g_str_equal(*name, "exit") || g_str_has_prefix(*name, "dump"))
            continue;
        gboolean ran = g_hash_table_lookup(search->operations, *name) ||
                       g_strv_contains((const char *const *)outcome->operations_run, *name);
        g_hash_table_insert(search->operations, g_strdup(*name), GINT_TO_POINTER(ran));
    }
}

static void start_generator(Search *search)
{
    const RunOptions *options = search->state->settings.site->options;
    GeneratorSettings settings = search->state->settings.generator;
    const char *stated = options->claims ? options->claims : options->scheduler ? NULL : "all";
    if (!stated || !needs_parse(stated, &settings.claims, NULL))
        for (Need need = 0; need < NEED_COUNT; need++)
            if (need_operations[need] &&
                g_hash_table_contains(search->operations, need_operations[need]))
                settings.claims |= 1U << need;
    search->claims = settings.claims;
    search->generator = generator_new(&settings);
}

static gboolean has_code(const char *name, ReasonCode code)
{
    return g_strcmp0(name, reason_code_name(code)) == 0;
}

/* Decides what follows the opening scenario, or a run of the given one. */
static void judge_lone_run(Search *search, const TrialOutcome *outcome)
{
    gboolean is_given = search->state->settings.given != NULL;
    gboolean is_judged = outcome->verdict == VERDICT_PASS || outcome->verdict == VERDICT_FAIL;
    if (outcome->verdict == VERDICT_SKIP ||
        (!is_judged && !is_given && search_runs(search) >= OPENING_TRIES))
        give_up(search, outcome->verdict, "%s", outcome->text);
    else if (is_given)
        search->is_over = outcome->verdict == VERDICT_FAIL || search_runs(search) >= GIVEN_RUNS;
    else if (is_judged)
        start_generator(search);
}

gboolean search_report(Search *search, guint lane, const TrialOutcome *outcome, GError **error)
{
    SearchState *state = search->state;
    const Failure *failure = outcome->failures->len ? outcome->failures->pdata[0] : NULL;
    state->under_way--;
    if (!search->generator && !state->settings.given && failure &&
        has_code(failure->code, REASON_SCHEDULER_NOT_ATTACHED)) {
        search->counts[VERDICT_BROKEN]++;
        give_up(search, VERDICT_BROKEN, "%s", failure->text);
        return count_obstacle(search, failure->code, failure->text, VERDICT_BROKEN, outcome, error);
    }
    search->counts[outcome->verdict]++;
    search->late += outcome->only_late;
    note_operations(search, outcome);
    if (!search->generator)
        judge_lone_run(search, outcome);

    gboolean is_watched = failure || outcome->verdict == VERDICT_PASS || outcome->only_late;
    if (is_watched)
        coverage_add(search->coverage, state->lanes[lane].current->features);
    state->broken_in_a_row =
        outcome->verdict == VERDICT_BROKEN && !is_watched ? state->broken_in_a_row + 1 : 0;
    if (state->broken_in_a_row >= MOST_BROKEN_IN_A_ROW)
        give_up(search, VERDICT_BROKEN, "%u runs in a row were broken; the last: %s",
                state->broken_in_a_row, outcome->text);
    if (has_code(outcome->code, REASON_VERIFY_FAILED) && g_str_equal(outcome->subject, "totals") &&
        !search->problem) {
        search->problem =
            g_strconcat("coldread's figures differed from the guest's: ", outcome->text, NULL);
        search->problem_verdict = VERDICT_BROKEN;
    }
    if (outcome->verdict == VERDICT_PASS && !search->first_folder)
        return keep_run(search, "first", outcome, &search->first_folder, error);
    return failure || outcome->verdict == VERDICT_PASS ||
           count_obstacle(search, outcome->code, outcome->text, outcome->verdict, outcome, error);
}

void search_cancel(Search *search)
{
    search->state->under_way--;
}

void search_conclude(Search *search)
{
    const guint *counts = search->counts;
    gboolean is_given = search->state->settings.given != NULL;
    guint late = is_given ? 0 : search->late, broken = counts[VERDICT_BROKEN] - late;
    guint watched = counts[VERDICT_PASS] + counts[VERDICT_FAIL] + late;
    if (is_given && counts[VERDICT_FAIL])
        return;
    if (broken > MOST_BROKEN_SHARE * search_runs(search))
        give_up(search, VERDICT_BROKEN, "%u of %u runs were broken", broken, search_runs(search));
    else if (watched <= (is_given ? 0 : 1))
        give_up(search, VERDICT_BROKEN,
                "time ran out before any scenario had been judged; raise --for");
}

static char **sorted(GStrvBuilder *builder)
{
    char **names = g_strv_builder_end(builder);
    text_sort(names, g_strv_length(names));
    return names;
}

char **search_operations_missed(const Search *search)
{
    g_autoptr(GStrvBuilder) missed = g_strv_builder_new();
    g_autoptr(GList) names = g_hash_table_get_keys(search->operations);
    for (const GList *name = names; name; name = name->next)
        if (!g_hash_table_lookup(search->operations, name->data))
            g_strv_builder_add(missed, name->data);
    return sorted(missed);
}

char **search_features_missed(const Search *search)
{
    g_autoptr(GStrvBuilder) missed = g_strv_builder_new();
    const GArray *features = search->generator ? generator_features(search->generator) : NULL;
    for (guint i = 0; features && i < features->len; i++) {
        GQuark feature = g_array_index(features, GQuark, i);
        if (coverage_count(search->coverage, feature, feature) == 0)
            g_strv_builder_add(missed, g_quark_to_string(feature));
    }
    return sorted(missed);
}
