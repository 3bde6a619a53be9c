#include "runner/hunt/hunt.h"

#include "runner/base/reason.h"

#include <fnmatch.h>

#define SECOND_US ((gint64)G_USEC_PER_SEC)

/* For the workers to end, and for the reports. */
#define WIND_DOWN_US (2 * SECOND_US)

/* The search ends this much earlier, so that its last failure can still be confirmed. */
#define LAST_CONFIRMATION_US (12 * SECOND_US)
#define LAST_CONFIRMATION_SHARE 0.1

/* Findings come first, until they have had this share of the time. They get the end of it too. */
#define FINDINGS_SHARE 0.5
#define FINAL_SHARE 0.25

/* Going from one finding to another may cost a boot. */
#define TURN_US (40 * SECOND_US)

#define MEASURING_TRIALS 8
#define MEASURING_PART 8 /* of the time, at most */
#define MOST_FINDINGS 100
#define MOST_FRESH_STARTS 4
#define LONGEST_TRIAL_US (900 * SECOND_US)

/* What a lane is doing. */
typedef struct {
    const Generated *scenario; /* for the search */
    Finding *finding;
    FindingTrial *trial;
} Job;

typedef struct HuntState {
    TrialSite site;
    Job *jobs;
    gint64 deadline_us, findings_us;
    GError *error;
} HuntState;

Hunt *hunt_new(const HuntSettings *settings, GError **error)
{
    Store *store = store_open(settings->dir, settings->disk_limit_bytes, error);
    if (!store)
        return NULL;
    HuntState *state = g_new(HuntState, 1);
    *state = (HuntState){.site = {.kernel = settings->kernel,
                                  .options = settings->options,
                                  .dir = settings->dir,
                                  .scratch = store_scratch(store)},
                         .jobs = g_new0(Job, settings->parallel),
                         .deadline_us = settings->started_us + settings->budget_us - WIND_DOWN_US};
    SearchSettings search = {.site = &state->site,
                             .store = store,
                             .lanes = settings->parallel,
                             .generator = {.seed = settings->seed,
                                           .shard = settings->shard,
                                           .kernel = settings->kernel,
                                           .machine = settings->machine,
                                           .has_scheduler = settings->options->scheduler != NULL},
                             .given = settings->given};
    Hunt hunt = {.settings = *settings,
                 .site = &state->site,
                 .store = store,
                 .search = search_new(&search),
                 .findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free),
                 .state = state};
    return g_memdup2(&hunt, sizeof hunt);
}

void hunt_free(Hunt *hunt)
{
    g_ptr_array_unref(hunt->findings);
    search_free(hunt->search);
    store_close(hunt->store);
    g_clear_error(&hunt->state->error);
    g_free(hunt->state->jobs);
    g_free(hunt->state);
    g_free(hunt);
}

gint64 hunt_elapsed_us(const Hunt *hunt)
{
    return g_get_monotonic_time() - hunt->settings.started_us;
}

guint hunt_finding_count(const Hunt *hunt)
{
    guint count = 0;
    for (guint i = 0; i < hunt->findings->len; i++)
        count += finding_counts(hunt->findings->pdata[i]);
    return count;
}

Verdict hunt_verdict(const Hunt *hunt)
{
    return hunt_finding_count(hunt)       ? VERDICT_FAIL
           : hunt->search->problem        ? hunt->search->problem_verdict
           : hunt->signal || hunt->unkept ? VERDICT_BROKEN
                                          : VERDICT_PASS;
}

const KnownFailure *hunt_find_known(const Hunt *hunt, const char *name)
{
    const GArray *known = hunt->settings.known;
    for (guint i = 0; known && i < known->len; i++)
        if (fnmatch(g_array_index(known, KnownFailure, i).name, name, 0) == 0)
            return &g_array_index(known, KnownFailure, i);
    return NULL;
}

static gint64 time_left_us(const Hunt *hunt)
{
    return hunt->state->deadline_us - g_get_monotonic_time();
}

static void hurry_if_late(Hunt *hunt)
{
    gint64 needed_us = 0;
    for (guint i = 0; i < hunt->findings->len; i++) {
        const Finding *finding = hunt->findings->pdata[i];
        if (finding->stage == FINDING_SHRINKING || finding->stage == FINDING_MEASURING)
            needed_us += MEASURING_TRIALS * finding->spent_us / finding->trials;
    }
    needed_us =
        MIN(needed_us / MIN(hunt->settings.parallel, 2), hunt->settings.budget_us / MEASURING_PART);
    for (guint i = 0; time_left_us(hunt) < needed_us && i < hunt->findings->len; i++)
        finding_hurry(hunt->findings->pdata[i]);
}

/* Confirming and measuring are brief and come first. The rest take turns. */
static int compare_urgency(const void *a, const void *b)
{
    const Finding *pair[] = {*(Finding *const *)a, *(Finding *const *)b};
    gint64 ranks[2];
    for (guint i = 0; i < 2; i++)
        ranks[i] = pair[i]->stage == FINDING_CONFIRMING  ? -2
                   : pair[i]->stage == FINDING_MEASURING ? -1
                                                         : pair[i]->spent_us / TURN_US;
    return (ranks[0] > ranks[1]) - (ranks[0] < ranks[1]);
}

static gboolean offer_from_findings(Hunt *hunt, Job *job, TrialOrder *order, gboolean may_shrink)
{
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    g_ptr_array_extend(findings, hunt->findings, NULL, NULL);
    g_ptr_array_sort(findings, compare_urgency);
    for (guint i = 0; !job->trial && i < findings->len; i++) {
        job->finding = findings->pdata[i];
        if (may_shrink ||
            (job->finding->stage != FINDING_SHRINKING && job->finding->stage != FINDING_SEEDING))
            job->trial = finding_next_trial(job->finding, order);
    }
    return job->trial != NULL;
}

static gboolean offer(guint lane, void *data)
{
    Hunt *hunt = data;
    HuntState *state = hunt->state;
    double budget_us = (double)hunt->settings.budget_us, left_us = (double)time_left_us(hunt);
    if (left_us <= 0 || state->error)
        return FALSE;
    hurry_if_late(hunt);
    gboolean may_shrink =
        hunt->search->is_over || left_us < FINAL_SHARE * budget_us ||
        (double)state->findings_us < FINDINGS_SHARE * budget_us * hunt->settings.parallel;
    gboolean may_search = left_us > MIN(LAST_CONFIRMATION_US, LAST_CONFIRMATION_SHARE * budget_us);
    Job *job = &state->jobs[lane];
    *job = (Job){0};
    TrialOrder order;
    if (!offer_from_findings(hunt, job, &order, may_shrink) &&
        !(may_search && (job->scenario = search_next(hunt->search, lane, &order))))
        return FALSE;
    /* The worker then finds no order, which ends the job in the usual way. */
    if (!trial_order(&state->site, lane, &order, &state->error))
        g_prefix_error(&state->error, "cannot store a scenario: ");
    return TRUE;
}

static gint64 timeout_us(G_GNUC_UNUSED guint lane, void *data)
{
    const Hunt *hunt = data;
    return CLAMP(time_left_us(hunt), 1, hunt->settings.given ? G_MAXINT64 : LONGEST_TRIAL_US);
}

static int run_job(PoolJob *job, void *data)
{
    return trial_run(&((Hunt *)data)->state->site, job);
}

static gboolean meet_failure(Hunt *hunt, const Generated *scenario, const TrialOutcome *outcome,
                             GError **error)
{
    const char *name = ((const Failure *)outcome->failures->pdata[0])->name;
    guint index = 0;
    while (index < hunt->findings->len &&
           !g_str_equal(((Finding *)hunt->findings->pdata[index])->failure->name, name))
        index++;
    Finding *earlier = index < hunt->findings->len ? hunt->findings->pdata[index] : NULL;
    /* Another scenario may bring back a failure that the first one could not. */
    gboolean is_stuck = earlier && earlier->scenarios <= MOST_FRESH_STARTS &&
                        (earlier->stage == FINDING_UNCONFIRMED ||
                         (earlier->stage == FINDING_DONE && earlier->is_cut_short &&
                          earlier->rate.failures <= 1 && !earlier->seed));
    for (guint lane = 0; lane < hunt->settings.parallel; lane++)
        is_stuck &= !hunt->state->jobs[lane].trial || hunt->state->jobs[lane].finding != earlier;
    if (earlier && !is_stuck) {
        earlier->scenarios++;
        return TRUE;
    }
    if (index == MOST_FINDINGS) {
        hunt->unkept += !hunt_find_known(hunt, name);
        return TRUE;
    }
    Finding *finding = finding_new(&(FindingSource){.site = &hunt->state->site,
                                                    .store = hunt->store,
                                                    .scenario = scenario->draft,
                                                    .outcome = outcome,
                                                    .is_made_up = !hunt->settings.given,
                                                    .is_known = hunt_find_known(hunt, name) != NULL,
                                                    .number = scenario->number,
                                                    .found_us = hunt_elapsed_us(hunt)},
                                   error);
    if (!finding)
        return FALSE;
    if (earlier) {
        finding->scenarios += earlier->scenarios;
        g_ptr_array_remove_index(hunt->findings, index);
    }
    g_ptr_array_insert(hunt->findings, (int)index, finding);
    hunt->settings.on_news(hunt, finding, hunt->settings.data);
    return TRUE;
}

static gboolean take_outcome(Hunt *hunt, guint lane, const JobEnd *end, GError **error)
{
    Job job = hunt->state->jobs[lane];
    hunt->state->jobs[lane] = (Job){0};
    g_autoptr(TrialOutcome) outcome = trial_collect(&hunt->state->site, lane, end);
    if (job.trial) {
        FindingStage stage = job.finding->stage;
        hunt->state->findings_us += end->elapsed_us;
        gboolean stored = finding_report(job.finding, job.trial, outcome, end->elapsed_us, error);
        if (job.finding->stage != stage)
            hunt->settings.on_news(hunt, job.finding, hunt->settings.data);
        return stored;
    }
    if (outcome->verdict == VERDICT_BROKEN &&
        (time_left_us(hunt) <= 0 ||
         g_str_equal(outcome->code, reason_code_name(REASON_INTERRUPTED)))) {
        search_cancel(hunt->search);
        return TRUE;
    }
    guint failed = hunt->search->counts[VERDICT_FAIL];
    hunt->search_us += end->elapsed_us;
    return search_report(hunt->search, lane, outcome, error) &&
           (hunt->search->counts[VERDICT_FAIL] == failed ||
            meet_failure(hunt, job.scenario, outcome, error));
}

static gboolean job_ended(guint lane, const JobEnd *end, void *data)
{
    Hunt *hunt = data;
    return take_outcome(hunt, lane, end, hunt->state->error ? NULL : &hunt->state->error);
}

static void tick(void *data)
{
    const Hunt *hunt = data;
    hunt->settings.on_tick(hunt, hunt->settings.data);
}

gboolean hunt_run(Hunt *hunt, GError **error)
{
    HuntState *state = hunt->state;
    hunt->signal = pool_run(&(Pool){.parallel = hunt->settings.parallel,
                                    .run = run_job,
                                    .free_kept = (GDestroyNotify)machine_free,
                                    .capture = TRUE,
                                    .offer = offer,
                                    .timeout_us = timeout_us,
                                    .ended = job_ended,
                                    .tick = tick,
                                    .data = hunt});
    for (guint i = 0; !state->error && i < hunt->findings->len; i++)
        if (!finding_close(hunt->findings->pdata[i], &state->error))
            break;
    if (!hunt->signal)
        search_conclude(hunt->search);
    if (!state->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&state->error));
    return FALSE;
}
