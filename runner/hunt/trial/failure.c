/* Says which of a run's reasons are failures, and names each by its code and its place. */
#include "host/trace/operation_counts.h"
#include "runner/base/json/reader.h"
#include "runner/base/text.h"
#include "runner/hunt/trial/private.h"

#include <math.h>

#define NAME_MAX_BYTES 96
#define NAME_DIGEST_DIGITS 6

/* Two figures are alike if each misses the bound by at least this share of the other's miss. */
#define LIKE_MISS 0.4

Failure *failure_copy(const Failure *failure)
{
    Failure *copy = g_memdup2(failure, sizeof *failure);
    copy->name = g_strdup(failure->name);
    copy->code = g_strdup(failure->code);
    copy->place = g_strdup(failure->place);
    copy->text = g_strdup(failure->text);
    return copy;
}

void failure_free(Failure *failure)
{
    g_free(failure->name);
    g_free(failure->code);
    g_free(failure->place);
    g_free(failure->text);
    g_free(failure);
}

gboolean failure_is_like(const Failure *failure, const Failure *other)
{
    double miss = fabs(failure->figure - failure->bound),
           others = fabs(other->figure - other->bound);
    /* A figure falls to nothing when the work that makes it is taken away. */
    return g_str_equal(failure->name, other->name) &&
           (isnan(miss) || (MIN(miss, others) >= LIKE_MISS * MAX(miss, others) &&
                            (failure->figure == 0) == (other->figure == 0)));
}

const Failure *trial_outcome_find(const TrialOutcome *outcome, const Failure *failure)
{
    for (guint i = 0; i < outcome->failures->len; i++)
        if (failure_is_like(failure, outcome->failures->pdata[i]))
            return outcome->failures->pdata[i];
    return NULL;
}

static char *replace_all(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL);
}

static char *name_of(const char *code, const char *place)
{
    g_autofree char *whole = g_strconcat(code, " ", place, NULL);
    g_autofree char *trimmed = replace_all(whole, "[^A-Za-z0-9]+$", "");
    g_autofree char *name = replace_all(trimmed, "[^A-Za-z0-9_.]+", "-");
    if (strlen(name) <= NAME_MAX_BYTES)
        return g_steal_pointer(&name);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("%.*s-%.*s", NAME_MAX_BYTES - NAME_DIGEST_DIGITS - 1, name,
                           NAME_DIGEST_DIGITS, digest);
}

/* The scheduler's message tells its errors apart, and unlike a line number it outlives edits. */
static char *place_of_exit(const Reason *reason, JsonObject *result)
{
    JsonObject *scheduler = json_in_object(result, "scheduler");
    const char *message = json_in_string(json_in_object(scheduler, "exit"), "message");
    if (!message || !*message)
        return g_strdup(reason->subject);
    g_autofree char *line = text_first_line(message);
    g_autofree char *words = replace_all(line, "^\\S+\\.[ch]:\\d+: *", "");
    g_autofree char *impersonal = replace_all(words, "\\S+\\[\\d+\\]", "TASK");
    g_autofree char *steady = reason_subject_of_line(impersonal);
    return g_strdup_printf("%.*s: %s", (int)strcspn(reason->subject, ":"), reason->subject, steady);
}

/* FALSE if, in a scenario that was made up, it had nothing to judge. */
static gboolean place_expectation(Failure *failure, const Reason *reason, JsonObject *result,
                                  gboolean is_made_up)
{
    JsonObject *entry = NULL;
    for (guint i = 0; !entry && i < json_in_length(result, "expectations"); i++) {
        JsonObject *other = json_in_object_at(result, "expectations", i);
        entry = g_strcmp0(json_in_string(other, "reason"), reason->text) == 0 ? other : NULL;
    }
    const char *metric = json_in_string(entry, "metric");
    double value = json_in_number(entry, "value");
    gboolean is_absent = strstr(reason->text, " cannot be judged: ") != NULL;
    gboolean is_low = value < json_in_number(entry, "min");
    if (metric && strchr(metric, '.') && !is_absent) {
        failure->figure = value;
        failure->bound = json_in_number(entry, is_low ? "min" : "max");
    }
    /* A quota is checked in whichever cgroup happens to have one. */
    gboolean is_anywhere = is_made_up && !isnan(failure->figure) && !is_low;
    failure->place = g_strconcat(is_anywhere ? metric : reason->subject,
                                 is_absent                ? " absent"
                                 : isnan(failure->figure) ? ""
                                 : is_low                 ? " too low"
                                                          : " too high",
                                 NULL);
    return !is_absent || !is_made_up;
}

/* A made-up scenario can do two things without meaning to. It kills a worker when a removal races
 * with a move, and it slows a scheduler's program down so much that a reload times out. */
static Verdict verdict_of(const RunView *run, const Reason *reason, gboolean is_made_up)
{
    const Sighting *sighting = run_monitor_state(run, lookout_monitor.name);
    gboolean was_killed = reason->code == REASON_WORKER_DIED && strstr(reason->text, "SIGKILL");
    gboolean was_slow =
        (reason->code == REASON_SCHEDULER_NOT_ATTACHED || reason->code == REASON_SCHEDULER_LOST) &&
        !reason->ignores_timing && !strstr(reason->subject, "SCX_EXIT_ERROR") &&
        sighting->loader_is_busy;
    return is_made_up && (was_killed || was_slow) ? VERDICT_BROKEN
                                                  : reason_code_verdict(reason->code);
}

/* The panic that an oops leads to says the same whatever the bug, and the oops names the place. */
static gboolean follows_oops(const RunView *run, const Reason *reason)
{
    const GPtrArray *reasons = run->status->reasons;
    for (guint i = 0; reason->code == REASON_KERNEL_PANIC && i < reasons->len; i++)
        if (((const Reason *)reasons->pdata[i])->code == REASON_KERNEL_OOPS)
            return TRUE;
    return FALSE;
}

/* NULL if the reason is no failure of the kernel's or the scheduler's, or only follows from one. */
static Failure *failure_of(const RunView *run, const Reason *reason, JsonObject *result,
                           gboolean is_made_up)
{
    if (verdict_of(run, reason, is_made_up) != VERDICT_FAIL || follows_oops(run, reason))
        return NULL;
    const Sighting *sighting = run_monitor_state(run, lookout_monitor.name);
    g_autoptr(Failure) failure = g_new(Failure, 1);
    *failure = (Failure){.code = g_strdup(reason_code_name(reason->code)),
                         .text = g_strdup(reason->text),
                         .ignores_timing = reason->ignores_timing,
                         .figure = NAN,
                         .bound = NAN};
    if (reason->code == REASON_EXPECTATION_FAILED) {
        if (!place_expectation(failure, reason, result, is_made_up))
            return NULL;
    } else if (reason->code == REASON_STALL && sighting->stall_place) {
        failure->place = g_strdup(sighting->stall_place);
    } else if (reason->code == REASON_SCHEDULER_LOST ||
               reason->code == REASON_SCHEDULER_NOT_ATTACHED) {
        failure->place = place_of_exit(reason, result);
    } else {
        gboolean names_work = reason->code == REASON_WORKER_DIED || reason->code == REASON_STALL;
        failure->place = g_strdup(is_made_up && names_work ? "workload" : reason->subject);
    }
    failure->name = name_of(failure->code, failure->place);
    return g_steal_pointer(&failure);
}

static void note_operations(const RunView *run, TrialOutcome *outcome)
{
    GArray *const *counts = run_monitor_state(run, operations_monitor.name);
    if (!counts || !*counts)
        return;
    g_autoptr(GStrvBuilder) all = g_strv_builder_new(), ran = g_strv_builder_new();
    for (guint i = 0; i < (*counts)->len; i++) {
        const OperationCount *count = &g_array_index(*counts, OperationCount, i);
        g_strv_builder_add(all, count->operation);
        if (count->runs)
            g_strv_builder_add(ran, count->operation);
    }
    outcome->operations = g_strv_builder_end(all);
    outcome->operations_run = g_strv_builder_end(ran);
}

TrialOutcome *trial_judge(const RunView *run, const char *folder, const TrialOrder *order)
{
    g_autofree char *path = g_build_filename(folder, RESULT_FILE, NULL);
    g_autoptr(JsonObject) result =
        json_in_file(path, &(JsonIn){.only = WORDS("scheduler", "expectations")}, NULL);
    const Sighting *sighting = run_monitor_state(run, lookout_monitor.name);
    const GPtrArray *reasons = run->status->reasons;
    TrialOutcome *outcome = trial_outcome_new();
    const Reason *obstacle = NULL;

    for (guint i = 0; i < reasons->len; i++) {
        const Reason *reason = reasons->pdata[i];
        Failure *failure = run->status->verdict == VERDICT_FAIL
                               ? failure_of(run, reason, result, order->is_made_up)
                               : NULL;
        if (failure)
            g_ptr_array_add(outcome->failures, failure);
        else if (verdict_of(run, reason, order->is_made_up) != VERDICT_FAIL &&
                 (!obstacle || obstacle->code == REASON_STEP_LATE))
            obstacle = reason;
    }
    outcome->verdict = outcome->failures->len ? VERDICT_FAIL
                       : obstacle             ? verdict_of(run, obstacle, order->is_made_up)
                                              : VERDICT_PASS;
    if (obstacle && !outcome->failures->len) {
        outcome->code = g_strdup(reason_code_name(obstacle->code));
        outcome->subject = g_strdup(obstacle->subject);
        outcome->text = g_strdup(obstacle->text);
        outcome->only_late = obstacle->code == REASON_STEP_LATE &&
                             run->freeze->steps_done == run->scenario->steps->len;
    }
    outcome->failed_at_us = sighting->failed_at_us;
    outcome->onset_us = sighting->onset_us;
    note_operations(run, outcome);
    return outcome;
}
