/* When a finding is confirmed, shrunk and measured. */
#include "runner/hunt/finding/private.h"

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
#define MOST_SEEDING_US (60 * (gint64)G_USEC_PER_SEC) /* a seeded run cannot start from a reset */
#define SEEDED_TRIES 3
#define MOST_BROKEN_RUNS 6 /* in one stage */
#define MOST_CONTROL_RUNS 2

static void enter(Finding *finding, FindingStage stage)
{
    Inquiry *inquiry = finding->inquiry;
    finding->stage = stage;
    inquiry->epoch++;
    inquiry->under_way = inquiry->broken = inquiry->controls = inquiry->seeds_tried = 0;
    inquiry->control_under_way = FALSE;
    inquiry->spent_before_us = finding->spent_us;
    g_queue_clear_full(&inquiry->waiting, attempt_free);
}

void inquiry_adopt(Finding *finding, guint step)
{
    draft_free(finding->minimal);
    finding->minimal = draft_copy(shrinker_history(finding->inquiry->shrinker)->pdata[step]);
    finding->inquiry->step = step;
    finding->seed = 0;
    finding->rate = (FailureRate){.runs = 1, .failures = 1};
    finding->control = CONTROL_UNKNOWN;
}

/* Almost any edit can push a figure past its bound under every scheduler. */
gboolean inquiry_needs_controls(const Finding *finding)
{
    return finding->has_scheduler && !isnan(finding->failure->figure) &&
           finding->control != CONTROL_FAILS;
}

static void start_shrinking(Finding *finding)
{
    Inquiry *inquiry = finding->inquiry;
    /* The first run was picked for having failed, and says nothing of the rate. */
    double share = (finding->rate.failures - 1.0) / MAX(1, finding->rate.runs - 1);
    inquiry->shrinking_seed = finding->seed;
    inquiry->tries = finding->seed ? SEEDED_TRIES
                     : share >= 1
                         ? 1
                         : CLAMP((guint)ceil(log(MISS_CHANCE) / log(1 - share)), 2, MOST_TRIES);
    guint64 needed_us = share >= 1 ? inquiry->failed_at_us * 5 / 4 : G_MAXUINT64;
    g_autofree char *folder = g_path_get_dirname(inquiry->file);
    ShrinkRules rules = {.folder = folder,
                         .overrides = &inquiry->site->options->overrides,
                         .least_duration_us = MAX(needed_us, G_USEC_PER_SEC),
                         .drops_names = inquiry->is_made_up};
    inquiry->shrinker = shrinker_new(finding->minimal, &rules);
    enter(finding, FINDING_SHRINKING);
}

gboolean inquiry_awaits_control(const Finding *finding)
{
    const Inquiry *inquiry = finding->inquiry;
    gboolean wanted = finding->stage == FINDING_MEASURING
                          ? finding->has_scheduler
                          : finding->stage == FINDING_CONFIRMING && inquiry_needs_controls(finding);
    return wanted && finding->control == CONTROL_UNKNOWN &&
           (inquiry->control_under_way || inquiry->controls < MOST_CONTROL_RUNS);
}

guint inquiry_runs_wanted(const Finding *finding)
{
    const FailureRate *rate = &finding->rate;
    if (finding->inquiry->broken >= MOST_BROKEN_RUNS)
        return 0;
    if (finding->stage == FINDING_SEEDING) {
        const Inquiry *inquiry = finding->inquiry;
        guint seeds = inquiry->shrinker ? SEEDS_TO_REPEAT : SEEDS_TO_CONFIRM;
        if (finding->spent_us - inquiry->spent_before_us > MOST_SEEDING_US)
            seeds = inquiry->seeds_tried;
        return finding->seed ? 0 : inquiry->under_way + seeds - inquiry->seeds_tried;
    }
    if (finding->stage == FINDING_MEASURING) {
        guint goal = finding->inquiry->has_own_results || finding->inquiry->shrinking_seed ||
                             rate->runs < MEASURING_RUNS
                         ? MEASURING_RUNS
                         : MOST_MEASURING_RUNS;
        return goal - MIN(goal, rate->runs);
    }
    guint most = rate->failures > 1 || finding->failure->ignores_timing ? MOST_CONFIRMING_RUNS
                                                                        : RUNS_WITHOUT_RETURN;
    return rate->runs >= most ? 0 : CONFIRMING_FAILURES - MIN(CONFIRMING_FAILURES, rate->failures);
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
    if (!is_unfair && finding->rate.failures >= needed)
        start_shrinking(finding);
    else if (!is_unfair && may_seed(finding))
        enter(finding, FINDING_SEEDING);
    else
        stop_confirming(finding);
}

static void start_measuring(Finding *finding)
{
    enter(finding, FINDING_MEASURING);
    finding->rate = (FailureRate){0};
    finding->seed = 0;
}

/* A chance failure can lead the shrinker to a scenario that hardly ever fails. */
static void finish_or_go_back(Finding *finding)
{
    Inquiry *inquiry = finding->inquiry;
    if (finding->rate.failures || finding->seed || inquiry->step == 0 || finding->rate.runs == 0) {
        enter(finding, FINDING_DONE);
        return;
    }
    inquiry_adopt(finding, inquiry->step * 2 / 3);
    finding->is_cut_short = TRUE;
    start_measuring(finding);
}

static void conclude_measuring(Finding *finding)
{
    if (finding->rate.failures < finding->rate.runs && may_seed(finding))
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

void inquiry_advance(Finding *finding)
{
    Inquiry *inquiry = finding->inquiry;
    if (finding->stage == FINDING_CONFIRMING && !inquiry_runs_wanted(finding) &&
        !inquiry->under_way && !inquiry_awaits_control(finding))
        conclude_confirming(finding);
    if (finding->stage == FINDING_SEEDING && !inquiry_runs_wanted(finding))
        conclude_seeding(finding);
    if (finding->stage == FINDING_SHRINKING && !inquiry->under_way && !inquiry->waiting.length) {
        Attempt attempt = {.candidate = shrinker_propose(inquiry->shrinker)};
        if (attempt.candidate)
            g_queue_push_tail(&inquiry->waiting, g_memdup2(&attempt, sizeof attempt));
        else
            start_measuring(finding);
    }
    if (finding->stage == FINDING_MEASURING && !inquiry_runs_wanted(finding) &&
        !inquiry->under_way && !inquiry_awaits_control(finding))
        conclude_measuring(finding);
}

void finding_hurry(Finding *finding)
{
    if (finding->stage != FINDING_SHRINKING)
        return;
    finding->is_cut_short = TRUE;
    start_measuring(finding);
}

gboolean finding_close(Finding *finding, GError **error)
{
    if (!finding_is_open(finding))
        return TRUE;
    finding->is_cut_short |= !finding_is_shrunk(finding);
    if (finding->rate.runs == 0)
        finding->rate = (FailureRate){.runs = 1, .failures = 1};
    enter(finding, finding_counts(finding) ? FINDING_DONE : FINDING_UNCONFIRMED);
    return inquiry_save(finding, error);
}
