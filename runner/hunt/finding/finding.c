/* A finding, and its folder. */
#include "runner/base/text.h"
#include "runner/hunt/finding/private.h"

#define HEADING_COLUMNS 200

void attempt_free(void *data)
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
    g_string_printf(text, "It failed %u of %u run%s.", finding->rate.failures, finding->rate.runs,
                    finding->rate.runs == 1 ? "" : "s");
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

gboolean inquiry_save(Finding *finding, GError **error)
{
    g_autofree char *old = g_steal_pointer(&finding->folder);
    finding->folder = choose_folder(finding);
    if (!g_str_equal(old, finding->folder) &&
        !store_rename(finding->inquiry->store, old, finding->folder, error))
        return FALSE;
    return g_str_has_prefix(finding->folder, OTHER_RUNS_FOLDER "/") || save(finding, error);
}

void inquiry_note_times(Inquiry *inquiry, const TrialOutcome *outcome)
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
    inquiry_note_times(&inquiry, source->outcome);
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){.failure = failure_copy(failure),
                         .stage = source->is_known ? FINDING_KNOWN : FINDING_CONFIRMING,
                         .minimal = draft_copy(source->scenario),
                         .rate = {.runs = 1, .failures = 1},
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
        inquiry_save(finding, error))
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
