/* The runs that a finding asks for, and what it makes of each. */
#include "runner/base/text.h"
#include "runner/hunt/finding/private.h"
#include "runner/scenario/vocabulary.h"

#include <math.h>

struct FindingTrial {
    guint epoch;
    char *text;
    gboolean is_control, captures;
    guint seed;
    Attempt *attempt; /* or NULL */
};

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
    } else if (finding_is_open(finding) && inquiry_runs_wanted(finding) > inquiry->under_way) {
        if (finding->stage == FINDING_SEEDING)
            trial.seed = MAX(inquiry->shrinking_seed, 1) + inquiry->seeds_tried++;
        trial.captures = inquiry->shrinker && (trial.seed || !inquiry->has_own_results);
        inquiry->under_way++;
    } else if (finding_is_open(finding) && inquiry_awaits_control(finding) &&
               !inquiry->control_under_way) {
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
        is_decided = !inquiry_needs_controls(finding);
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
        inquiry_adopt(finding, shrinker_history(inquiry->shrinker)->len - 1);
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
    finding->rate.runs += !trial->seed && is_judged(outcome);
    finding->rate.failures += !trial->seed && same;
    if (!same)
        return TRUE;
    inquiry_note_times(inquiry, outcome);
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
    inquiry_advance(finding);
    return (!has_changed && stage == finding->stage) || inquiry_save(finding, error);
}
