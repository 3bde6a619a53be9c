#include "runner/monitors/verdict/judge.h"

#include "runner/base/text.h"

#include <math.h>

Judge *judge_new(const JudgeType *type, const Expectation *expectation, const RunView *run,
                 GError **error)
{
    g_autoptr(Judge) judge = g_malloc0(type->size);

    judge->type = type;
    judge->expectation = expectation;
    judge->end_us = run->end_us;
    judge->limits = (Limits){.unit = FIGURE_NUMBER, .min = NAN, .max = NAN};
    return type->open(judge, run, error) ? g_steal_pointer(&judge) : NULL;
}

void judge_free(Judge *judge)
{
    if (judge->type->close)
        judge->type->close(judge);
    g_free(judge->why_unread);
    g_free(judge->culprit);
    g_free(judge);
}

gboolean judge_is_in_phase(const Judge *judge, const Ledger *ledger)
{
    const char *phase = judge->expectation->phase;
    return ledger->interval_us > 0 && !ledger->left_out &&
           (!phase || ledger_find_phase(ledger, phase) == (int)ledger->phase);
}

static Observation observe(const Judge *judge, const RunView *run, const Intent *intent,
                           const Watch *watch)
{
    gboolean follows = judge->last_freeze && judge->last_freeze + 1 == run->ledger->freeze &&
                       intent_is_steady(intent);
    return (Observation){
        .run = run, .ledger = run->ledger, .watch = watch, .intent = intent, .follows = follows};
}

gboolean judge_read(Judge *judge, const RunView *run, const Intent *intent, const Watch *watch)
{
    if (!judge->type->read || !watch || !judge_is_in_phase(judge, run->ledger))
        return FALSE;

    Observation observed = observe(judge, run, intent, watch);
    if (!judge->type->read(judge, &observed) || judge->failed_early)
        return FALSE;
    judge->failed_early = TRUE;
    return TRUE;
}

void judge_fold(Judge *judge, const RunView *run, const Intent *intent, const Watch *watch,
                const char *why)
{
    if (!judge_is_in_phase(judge, run->ledger))
        return;
    judge->gap = MAX(judge->gap, run->ledger->gap);
    judge->longest_interval_us = MAX(judge->longest_interval_us, run->ledger->interval_us);
    if (judge->type->needs_watch && !watch) {
        judge->unread_us += run->ledger->interval_us;
        judge->longest_unread_us = MAX(judge->longest_unread_us, judge->unread_us);
        g_free(judge->why_unread);
        judge->why_unread = g_strdup(why ? why : "the runqueues could not be read");
        return;
    }
    Observation observed = observe(judge, run, intent, watch);
    if (judge->type->fold)
        judge->type->fold(judge, &observed);
    judge->seen_us += run->ledger->interval_us;
    judge->last_freeze = run->ledger->freeze;
    judge->last_us = ledger_scenario_us(run->ledger);
    judge->unread_us = 0;
}

static const char *why_unjudged(const Judge *judge, const Ledger *ledger)
{
    const Expectation *expectation = judge->expectation;

    if (expectation->kind == EXPECT_CONSOLE || judge->failed_early)
        return NULL;
    if (judge->why_unread && (judge->seen_us == 0 || judge->longest_unread_us > UNREAD_MAX_US))
        return judge->why_unread;
    if (judge->seen_us == 0)
        return expectation->phase ? "no time was spent in that phase" : "no sample was taken";
    for (guint i = 0; expectation->cgroup && i < ledger->cgroups->len; i++)
        if (cgroup_glob_matches(expectation->cgroup,
                                ((const Subject *)ledger->cgroups->pdata[i])->path))
            return NULL;
    return expectation->cgroup ? "it matches no cgroup" : NULL;
}

GPtrArray *judge_conclude(const Judge *judge, const Ledger *ledger)
{
    GPtrArray *judgements = judgements_new();
    const char *why = why_unjudged(judge, ledger);

    if (why)
        judgements_add(judgements, judge->expectation, &judge->limits, judge->expectation->cgroup,
                       NAN, why);
    else if (judge->type->needs_watch && judge->gap == GAP_LONG && !judge->failed_early)
        judge_add_inconclusive(judge, judgements, judge->expectation->cgroup, ledger->gap_reason);
    else
        judge->type->conclude(judge, ledger, judgements);
    judgements_sort(judgements);
    return judgements;
}

gboolean judge_set_max(Judge *judge, FigureUnit unit, double fallback, GError **error)
{
    if (!limits_init(&judge->limits, judge->expectation, unit, error))
        return FALSE;
    if (isnan(judge->limits.max))
        judge->limits.max = fallback;
    return TRUE;
}

gboolean judge_covers(const Judge *judge, const char *path)
{
    const char *glob = judge->expectation->cgroup;
    if (!glob || g_str_equal(glob, "."))
        return TRUE;

    g_autofree char *above = g_strdup(path);
    while (!cgroup_glob_matches(glob, above)) {
        char *slash = strrchr(above, '/');
        if (!slash)
            return FALSE;
        *slash = '\0';
    }
    return TRUE;
}

const Subject *judge_subject_of(const Judge *judge, const Ledger *ledger, const Task *task)
{
    const Subject *subject = ledger_find_addr(ledger, task->cgroup);
    return subject && judge_covers(judge, subject->path) ? subject : NULL;
}

void judge_blame(Judge *judge, const Task *task, const Subject *subject, const char *format, ...)
{
    g_autofree char *deed = TEXT_FORMAT_REST(format);

    g_free(judge->culprit);
    judge->culprit =
        g_strdup_printf("task %d (%s) in %s %s", task->pid, task->name, subject->path, deed);
}

void judge_add_inconclusive(const Judge *judge, GPtrArray *judgements, const char *cgroup,
                            const char *why)
{
    judgements_add(judgements, judge->expectation, &judge->limits, cgroup, NAN, why)->inconclusive =
        TRUE;
}

void judge_conclude_figure(const Judge *judge, G_GNUC_UNUSED const Ledger *ledger,
                           GPtrArray *judgements)
{
    judgements_add(judgements, judge->expectation, &judge->limits, judge->expectation->cgroup,
                   judge->figure, judge->culprit);
}
