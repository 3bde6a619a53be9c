/* no-starvation: no runnable task waits too long without an excuse. The figure is the longest such
 * wait. */
#include "runner/base/text.h"
#include "runner/monitors/verdict/judge.h"

#define DEFAULT_MAX_US 1e6

static gboolean starvation_open(Judge *judge, const RunView *run, GError **error)
{
    guint64 stall_after_us = run->scenario->stall_after_us;
    gboolean stated = stall_after_us > 0 && stall_after_us < G_MAXUINT64;

    return judge_set_max(judge, FIGURE_US,
                         stated ? (double)stall_after_us : DEFAULT_MAX_US * run->scenario->slowdown,
                         error);
}

static gboolean starvation_read(Judge *judge, const Observation *observed)
{
    const GArray *tasks = observed->watch->runnable;

    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        double wait_us = (double)watch_unexcused_us(observed->run, task);
        const Subject *subject =
            wait_us > judge->figure ? judge_subject_of(judge, observed->ledger, task) : NULL;
        if (!subject)
            continue;
        g_autofree char *allowed = cpu_mask_text(&task->allowed);
        judge->figure = wait_us;
        judge_blame(judge, task, subject, "is starved; it may run on CPU %s", allowed);
    }
    return judge->figure > judge->limits.max;
}

static void starvation_conclude(const Judge *judge, const Ledger *ledger, GPtrArray *judgements)
{
    const char *cgroup = judge->expectation->cgroup;
    double span_us = (double)MIN(judge->last_us, judge->end_us);
    g_autofree char *span = text_duration(span_us);
    g_autofree char *why = g_strdup_printf(
        "it could not have failed in %s; lengthen the run, or give the check a lower max", span);

    if (!judge->failed_early && span_us <= judge->limits.max)
        judge_add_inconclusive(judge, judgements, cgroup, why);
    else if (!judge->failed_early && judge->gap &&
             (double)judge->longest_interval_us > judge->limits.max)
        judge_add_inconclusive(judge, judgements, cgroup, ledger->gap_reason);
    else
        judge_conclude_figure(judge, ledger, judgements);
}

const JudgeType starvation_judge = {
    .size = sizeof(Judge),
    .needs_watch = TRUE,
    .open = starvation_open,
    .read = starvation_read,
    .conclude = starvation_conclude,
};
