#include "runner/hunt/finding.h"

#include "runner/base/text.h"
#include "runner/scenario/vocabulary.h"

#include <math.h>

/* A failure is confirmed when it has come back twice. */
#define CONFIRMING_FAILURES 3
#define RUNS_WITHOUT_RETURN 6
#define MOST_CONFIRMING_RUNS 12

/* A candidate is run until the chance of missing its failure is below this. */
#define MISS_CHANCE 0.2
#define MOST_TRIES 6

#define MEASURING_RUNS 5
#define MOST_MEASURING_RUNS 10
#define SEEDS_TO_CONFIRM 4
#define SEEDS_TO_REPEAT 10
#define SEEDED_TRIES 3
#define MOST_BROKEN_RUNS 6 /* in one stage */
#define MOST_CONTROL_RUNS 2
#define HEADING_COLUMNS 200

/* A scenario on which a decision waits. */
typedef struct {
    Candidate *candidate;
    guint misses;
    gboolean has_failed; /* and so it waits for its control */
} Attempt;

typedef struct Inquiry {
    const TrialSite *site;
    Store *store;
    gboolean is_made_up;
    char *file;                     /* the path of the minimal scenario */
    guint64 failed_at_us, onset_us; /* the latest of each that has been seen */
    guint epoch;                    /* changes with the stage; older trials count for nothing */
    guint under_way, broken;        /* trials of this epoch, not counting controls */
    guint controls;
    gboolean control_under_way;
    gboolean has_own_results; /* the folder's are those of the minimal scenario */
    Shrinker *shrinker;
    guint tries;
    guint shrinking_seed; /* with which it was confirmed, if it did not come back without; or 0 */
    guint seeds_tried;
    guint step;     /* of the minimal scenario, in the shrinker's history */
    GQueue waiting; /* Attempt */
} Inquiry;

struct FindingTrial {
    guint epoch;
    char *text;
    gboolean is_control, captures;
    guint seed;
    Attempt *attempt; /* or NULL */
};

static void attempt_free(void *data)
{
    Attempt *attempt = data;
    g_clear_pointer(&attempt->candidate, candidate_free);
    g_free(attempt);
}

gboolean finding_counts(const Finding *finding)
{
    return finding->stage <= FINDING_DONE &&
           (finding->inquiry->shrinker || finding->failure->ignores_timing);
}

gboolean finding_is_shrunk(const Finding *finding)
{
    return finding->inquiry->shrinker && finding->stage != FINDING_SHRINKING &&
           !finding->is_cut_short;
}

gboolean finding_is_open(const Finding *finding)
{
    return finding->stage < FINDING_DONE;
}

char *finding_describe_runs(const Finding *finding)
{
    static const char *const controls[] = {[CONTROL_UNKNOWN] = "has not been judged on it",
                                           [CONTROL_PASSES] = "passes it",
                                           [CONTROL_FAILS] = "fails it in the same way",
                                           [CONTROL_FAILS_OTHERWISE] = "fails it in another way"};
    GString *text = g_string_new(NULL);
    g_string_printf(text, "It failed %u of %u run%s.", finding->tally.failures, finding->tally.runs,
                    finding->tally.runs == 1 ? "" : "s");
    if (finding->seed)
        g_string_append_printf(text, " With --seed %u, it always fails.", finding->seed);
    if (finding->has_scheduler)
        g_string_append_printf(text, " The kernel's own scheduler %s.", controls[finding->control]);
    if (!finding_is_shrunk(finding))
        g_string_append(text, " It may shrink further.");
    return g_string_free(text, FALSE);
}

char *finding_command(const Finding *finding)
{
    return trial_command(finding->inquiry->site, finding->inquiry->file, finding->seed);
}

static gboolean save(const Finding *finding, GError **error)
{
    g_autofree char *line = text_first_line(finding->failure->text);
    g_autofree char *whole = text_safe(line);
    g_autofree char *reason =
        g_utf8_substring(whole, 0, MIN(HEADING_COLUMNS, g_utf8_strlen(whole, -1)));
    g_autofree char *runs = finding_describe_runs(finding);
    g_autofree char *raw_command = finding_command(finding), *command = text_safe(raw_command);
    g_autofree char *body = draft_write(finding->minimal);
    g_autofree char *text = g_strdup_printf("# %s\n# %s\n# %s\n%s", reason, runs, command, body);
    return store_write(finding->inquiry->store, finding->folder, MINIMAL_FILE, text, error);
}

/* Until it counts, its folder is not among the findings. */
static char *choose_folder(const Finding *finding)
{
    return finding_counts(finding) || finding->stage == FINDING_KNOWN
               ? g_strdup(finding->failure->name)
               : g_strconcat(OTHER_RUNS_FOLDER "/unconfirmed-", finding->failure->name, NULL);
}

static gboolean settle_folder(Finding *finding, GError **error)
{
    g_autofree char *old = g_steal_pointer(&finding->folder);
    finding->folder = choose_folder(finding);
    if (!g_str_equal(old, finding->folder) &&
        !store_rename(finding->inquiry->store, old, finding->folder, error))
        return FALSE;
    return g_str_has_prefix(finding->folder, OTHER_RUNS_FOLDER "/") || save(finding, error);
}

static void note_times(Inquiry *inquiry, const TrialOutcome *outcome)
{
    inquiry->failed_at_us = MAX(inquiry->failed_at_us, outcome->failed_at_us);
    inquiry->onset_us = MAX(inquiry->onset_us, outcome->onset_us);
}

Finding *finding_new(const FindingSource *source, GError **error)
{
    const Failure *failure = source->outcome->failures->pdata[0];
    Inquiry inquiry = {.site = source->site,
                       .store = source->store,
                       .is_made_up = source->is_made_up,
                       .file =
                           g_build_filename(source->site->dir, failure->name, MINIMAL_FILE, NULL)};
    note_times(&inquiry, source->outcome);
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){.failure = failure_copy(failure),
                         .stage = source->is_known ? FINDING_KNOWN : FINDING_CONFIRMING,
                         .minimal = draft_copy(source->scenario),
                         .tally = {.runs = 1, .failures = 1},
                         .has_scheduler = source->site->options->scheduler ||
                                          draft_get(source->scenario, "scheduler"),
                         .scenarios = 1,
                         .number = source->number,
                         .found_us = source->found_us,
                         .inquiry = g_memdup2(&inquiry, sizeof inquiry)};
    finding->folder = choose_folder(finding);
    g_autofree char *original = draft_write(source->scenario);
    if (store_keep_run(source->store, finding->folder, source->outcome->folder, NULL, error) &&
        store_write(source->store, finding->folder, ORIGINAL_FILE, original, error) &&
        settle_folder(finding, error))
        return finding;
    finding_free(finding);
    return NULL;
}

void finding_free(Finding *finding)
{
    g_queue_clear_full(&finding->inquiry->waiting, attempt_free);
    g_clear_pointer(&finding->inquiry->shrinker, shrinker_free);
    g_free(finding->inquiry->file);
    g_free(finding->inquiry);
    failure_free(finding->failure);
    draft_free(finding->minimal);
    g_free(finding->folder);
    g_free(finding);
}

static void enter(Finding *finding, FindingStage stage)
{
    Inquiry *inquiry = finding->inquiry;
    finding->stage = stage;
    inquiry->epoch++;
    inquiry->under_way = inquiry->broken = inquiry->controls = inquiry->seeds_tried = 0;
    inquiry->control_under_way = FALSE;
    g_queue_clear_full(&inquiry->waiting, attempt_free);
}

static void adopt(Finding *finding, guint step)
{
    draft_free(finding->minimal);
    finding->minimal = draft_copy(shrinker_history(finding->inquiry->shrinker)->pdata[step]);
    finding->inquiry->step = step;
    finding->seed = 0;
    finding->tally = (Tally){.runs = 1, .failures = 1};
    finding->control = CONTROL_UNKNOWN;
}

/* Almost any edit can push a figure past its bound under every scheduler. */
static gboolean needs_controls(const Finding *finding)
{
    return finding->has_scheduler && !isnan(finding->failure->figure) &&
           finding->control != CONTROL_FAILS;
}

static void start_shrinking(Finding *finding)
{
    Inquiry *inquiry = finding->inquiry;
    /* The first run was picked for having failed, and says nothing of the rate. */
    double rate = (finding->tally.failures - 1.0) / MAX(1, finding->tally.runs - 1);
    inquiry->shrinking_seed = finding->seed;
    inquiry->tries = finding->seed ? SEEDED_TRIES
                     : rate >= 1
                         ? 1
                         : CLAMP((guint)ceil(log(MISS_CHANCE) / log(1 - rate)), 2, MOST_TRIES);
    guint64 needed_us = rate >= 1 ? inquiry->failed_at_us * 5 / 4 : G_MAXUINT64;
    ShrinkRules rules = {.folder = inquiry->site->dir,
                         .overrides = &inquiry->site->options->overrides,
                         .least_duration_us = MAX(needed_us, G_USEC_PER_SEC),
                         .drops_names = inquiry->is_made_up};
    inquiry->shrinker = shrinker_new(finding->minimal, &rules);
    enter(finding, FINDING_SHRINKING);
}

static gboolean awaits_control(const Finding *finding)
{
    const Inquiry *inquiry = finding->inquiry;
    gboolean wanted = finding->stage == FINDING_MEASURING
                          ? finding->has_scheduler
                          : finding->stage == FINDING_CONFIRMING && needs_controls(finding);
    return wanted && finding->control == CONTROL_UNKNOWN &&
           (inquiry->control_under_way || inquiry->controls < MOST_CONTROL_RUNS);
}

/* How many more runs the present stage should have under way, as far as it knows. */
static guint runs_wanted(const Finding *finding)
{
    const Tally *tally = &finding->tally;
    if (finding->inquiry->broken >= MOST_BROKEN_RUNS)
        return 0;
    if (finding->stage == FINDING_SEEDING) {
        const Inquiry *inquiry = finding->inquiry;
        guint seeds = inquiry->shrinker ? SEEDS_TO_REPEAT : SEEDS_TO_CONFIRM;
        return finding->seed ? 0 : inquiry->under_way + seeds - inquiry->seeds_tried;
    }
    if (finding->stage == FINDING_MEASURING) {
        guint goal = finding->inquiry->has_own_results || finding->inquiry->shrinking_seed ||
                             tally->runs < MEASURING_RUNS
                         ? MEASURING_RUNS
                         : MOST_MEASURING_RUNS;
        return goal - MIN(goal, tally->runs);
    }
    guint most = tally->failures > 1 || finding->failure->ignores_timing ? MOST_CONFIRMING_RUNS
                                                                         : RUNS_WITHOUT_RETURN;
    return tally->runs >= most ? 0
                               : CONFIRMING_FAILURES - MIN(CONFIRMING_FAILURES, tally->failures);
}

static void stop_confirming(Finding *finding)
{
    finding->is_cut_short = TRUE;
    enter(finding, finding->failure->ignores_timing ? FINDING_DONE : FINDING_UNCONFIRMED);
}

static gboolean may_seed(const Finding *finding)
{
    return !finding->inquiry->site->options->machine.seeded;
}

static void conclude_confirming(Finding *finding)
{
    guint needed = finding->failure->ignores_timing ? 2 : CONFIRMING_FAILURES;
    /* A policy that the kernel's own scheduler misses too was not one to ask for. */
    gboolean is_unfair = finding->inquiry->is_made_up && finding->control == CONTROL_FAILS;
    if (!is_unfair && finding->tally.failures >= needed)
        start_shrinking(finding);
    else if (!is_unfair && may_seed(finding))
        enter(finding, FINDING_SEEDING);
    else
        stop_confirming(finding);
}

static void start_measuring(Finding *finding)
{
    enter(finding, FINDING_MEASURING);
    finding->tally = (Tally){0};
    finding->seed = 0;
}

/* A chance failure can lead the shrinker to a scenario that hardly ever fails. */
static void finish_or_go_back(Finding *finding)
{
    Inquiry *inquiry = finding->inquiry;
    if (finding->tally.failures || finding->seed || inquiry->step == 0 ||
        finding->tally.runs == 0) {
        enter(finding, FINDING_DONE);
        return;
    }
    adopt(finding, inquiry->step * 2 / 3);
    finding->is_cut_short = TRUE;
    start_measuring(finding);
}

static void conclude_measuring(Finding *finding)
{
    if (finding->tally.failures < finding->tally.runs && may_seed(finding))
        enter(finding, FINDING_SEEDING);
    else
        finish_or_go_back(finding);
}

/* The host's load has no part in a seeded run, so one such failure is a confirmation. */
static void conclude_seeding(Finding *finding)
{
    if (finding->inquiry->shrinker)
        finish_or_go_back(finding);
    else if (finding->seed)
        start_shrinking(finding);
    else
        stop_confirming(finding);
}

static void advance(Finding *finding)
{
    Inquiry *inquiry = finding->inquiry;
    if (finding->stage == FINDING_CONFIRMING && !runs_wanted(finding) && !inquiry->under_way &&
        !awaits_control(finding))
        conclude_confirming(finding);
    if (finding->stage == FINDING_SEEDING && !runs_wanted(finding))
        conclude_seeding(finding);
    if (finding->stage == FINDING_SHRINKING && !inquiry->under_way && !inquiry->waiting.length) {
        Attempt attempt = {.candidate = shrinker_propose(inquiry->shrinker)};
        if (attempt.candidate)
            g_queue_push_tail(&inquiry->waiting, g_memdup2(&attempt, sizeof attempt));
        else
            start_measuring(finding);
    }
    if (finding->stage == FINDING_MEASURING && !runs_wanted(finding) && !inquiry->under_way &&
        !awaits_control(finding))
        conclude_measuring(finding);
}

void finding_hurry(Finding *finding)
{
    if (finding->stage != FINDING_SHRINKING)
        return;
    finding->is_cut_short = TRUE;
    start_measuring(finding);
}

static char *text_without_scheduler(const Draft *scenario)
{
    g_autoptr(Draft) draft = draft_copy(scenario);
    g_autoptr(GPtrArray) nodes = draft_nodes(draft);
    /* A pause of no length keeps the step's time for the steps after it. */
    for (guint i = nodes->len; i-- > 1;) {
        Draft *step = nodes->pdata[i];
        for (const StepAction *action = step_actions; action->key; action++) {
            if (!action->acts_on_scheduler || g_strcmp0(step->parent->key, "steps") != 0 ||
                !draft_get(step, action->key))
                continue;
            draft_remove(step, action->key);
            if (!draft_get(step, "pause"))
                draft_put(step, "pause", draft_new("0"));
        }
    }
    draft_remove(draft, "scheduler");
    return draft_write(draft);
}

static Attempt *next_attempt(Inquiry *inquiry)
{
    if (inquiry->waiting.length)
        return g_queue_pop_head(&inquiry->waiting);
    Attempt attempt = {.candidate = shrinker_propose(inquiry->shrinker)};
    return attempt.candidate ? g_memdup2(&attempt, sizeof attempt) : NULL;
}

FindingTrial *finding_next_trial(Finding *finding, TrialOrder *order)
{
    Inquiry *inquiry = finding->inquiry;
    FindingTrial trial = {.epoch = inquiry->epoch};
    if (finding->stage == FINDING_SHRINKING) {
        if (!(trial.attempt = next_attempt(inquiry)))
            return NULL;
        trial.is_control = trial.attempt->has_failed;
        trial.seed = inquiry->shrinking_seed ? inquiry->shrinking_seed + trial.attempt->misses : 0;
        inquiry->under_way++;
    } else if (finding_is_open(finding) && runs_wanted(finding) > inquiry->under_way) {
        if (finding->stage == FINDING_SEEDING)
            trial.seed = MAX(inquiry->shrinking_seed, 1) + inquiry->seeds_tried++;
        trial.captures = inquiry->shrinker && (trial.seed || !inquiry->has_own_results);
        inquiry->under_way++;
    } else if (finding_is_open(finding) && awaits_control(finding) && !inquiry->control_under_way) {
        trial.is_control = inquiry->control_under_way = TRUE;
        inquiry->controls++;
    } else {
        return NULL;
    }
    const Draft *draft = trial.attempt ? trial.attempt->candidate->draft : finding->minimal;
    trial.text = trial.is_control ? text_without_scheduler(draft) : draft_write(draft);
    *order = (TrialOrder){.text = trial.text,
                          .name = finding->failure->name,
                          .file = inquiry->file,
                          .is_made_up = inquiry->is_made_up,
                          .is_exact = finding->stage >= FINDING_MEASURING,
                          .seed = trial.seed,
                          .captures = trial.captures,
                          .is_control = trial.is_control,
                          .patience_us = !trial.attempt ? G_MAXUINT64
                                                        : inquiry->onset_us *
                                                              (inquiry->tries > 1 ? 4 : 3) / 2};
    return g_memdup2(&trial, sizeof trial);
}

static gboolean is_judged(const TrialOutcome *outcome)
{
    return outcome->verdict == VERDICT_PASS || outcome->verdict == VERDICT_FAIL ||
           outcome->only_late;
}

/* Takes @attempt. TRUE if there is a new minimal scenario. */
static gboolean report_attempt(Finding *finding, Attempt *attempt, const TrialOutcome *outcome)
{
    Inquiry *inquiry = finding->inquiry;
    gboolean fails = trial_outcome_find(outcome, finding->failure) != NULL;
    gboolean is_stale = shrinker_is_stale(inquiry->shrinker, attempt->candidate);
    gboolean is_decided = TRUE;
    if (attempt->has_failed) {
        fails = outcome->verdict == VERDICT_PASS;
    } else if (fails) {
        attempt->has_failed = TRUE;
        is_decided = !needs_controls(finding);
    } else {
        is_decided = ++attempt->misses >= inquiry->tries + !is_judged(outcome);
    }
    if (!is_decided && !is_stale) {
        g_queue_push_head(&inquiry->waiting, attempt);
        return FALSE;
    }
    guint seed = inquiry->shrinking_seed ? inquiry->shrinking_seed + attempt->misses : 0;
    gboolean is_best = shrinker_report(inquiry->shrinker, g_steal_pointer(&attempt->candidate),
                                       fails || !is_decided);
    g_free(attempt);
    Control control = finding->control == CONTROL_FAILS ? CONTROL_FAILS : CONTROL_UNKNOWN;
    if (is_best) {
        adopt(finding, shrinker_history(inquiry->shrinker)->len - 1);
        finding->control = control;
        finding->seed = inquiry->shrinking_seed = seed;
    }
    return is_best;
}

static void report_control(Finding *finding, const TrialOutcome *outcome)
{
    const Failure *first = outcome->failures->len ? outcome->failures->pdata[0] : NULL;
    finding->inquiry->control_under_way = FALSE;
    /* A stalled task waits in another place under another scheduler. */
    if (first)
        finding->control = g_str_equal(first->code, finding->failure->code)
                               ? CONTROL_FAILS
                               : CONTROL_FAILS_OTHERWISE;
    else if (outcome->verdict == VERDICT_PASS ||
             (outcome->only_late && isnan(finding->failure->figure)))
        finding->control = CONTROL_PASSES;
}

static gboolean report_run(Finding *finding, const FindingTrial *trial, const TrialOutcome *outcome,
                           GError **error)
{
    Inquiry *inquiry = finding->inquiry;
    const Failure *same = trial_outcome_find(outcome, finding->failure);
    inquiry->broken += !is_judged(outcome);
    finding->tally.runs += !trial->seed && is_judged(outcome);
    finding->tally.failures += !trial->seed && same;
    if (!same)
        return TRUE;
    note_times(inquiry, outcome);
    finding->seed = trial->seed;
    if (!trial->captures || (inquiry->has_own_results && !trial->seed))
        return TRUE;
    inquiry->has_own_results = TRUE;
    g_free(finding->failure->text);
    finding->failure->text = g_strdup(same->text);
    return store_keep_run(inquiry->store, finding->folder, outcome->folder,
                          WORDS(MINIMAL_FILE, ORIGINAL_FILE), error);
}

gboolean finding_report(Finding *finding, FindingTrial *trial, const TrialOutcome *outcome,
                        gint64 elapsed_us, GError **error)
{
    g_autofree FindingTrial *taken = trial;
    g_autofree char *text = trial->text;
    Inquiry *inquiry = finding->inquiry;
    finding->spent_us += elapsed_us;
    finding->trials++;
    if (taken->epoch != inquiry->epoch) {
        g_clear_pointer(&trial->attempt, attempt_free);
        return TRUE;
    }
    inquiry->under_way -= trial->attempt || !trial->is_control;
    FindingStage stage = finding->stage;
    gboolean has_changed = TRUE;
    if (trial->attempt)
        has_changed = report_attempt(finding, trial->attempt, outcome);
    else if (trial->is_control)
        report_control(finding, outcome);
    else if (!report_run(finding, trial, outcome, error))
        return FALSE;
    advance(finding);
    return (!has_changed && stage == finding->stage) || settle_folder(finding, error);
}

gboolean finding_close(Finding *finding, GError **error)
{
    if (!finding_is_open(finding))
        return TRUE;
    finding->is_cut_short |= !finding_is_shrunk(finding);
    if (finding->tally.runs == 0)
        finding->tally = (Tally){.runs = 1, .failures = 1};
    enter(finding, finding_counts(finding) ? FINDING_DONE : FINDING_UNCONFIRMED);
    return settle_folder(finding, error);
}
