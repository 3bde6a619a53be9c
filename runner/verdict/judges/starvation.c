/* no-starvation: no runnable task waits too long without an excuse. The figure is the longest such
 * wait. */
#include "runner/verdict/judge.h"

#define DEFAULT_MAX_US 1e6

static gboolean starvation_open(Judge *judge, Run *run, GError **error)
{
    guint64 stall_after_us = run->scenario->stall_after_us;
    gboolean stated = stall_after_us > 0 && stall_after_us < G_MAXUINT64;

    if (!judge_set_max(judge, FIGURE_US, stated ? (double)stall_after_us : DEFAULT_MAX_US, error))
        return FALSE;
    if (run->kernel && judge->limits.max >= (double)run->scenario->duration_us)
        run_warn(run, "no-starvation cannot fail: the run is no longer than the wait it allows");
    return TRUE;
}

static gboolean starvation_read(Judge *judge, const Moment *moment)
{
    const GArray *tasks = moment->watch->runnable;

    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        double wait_us = (double)watch_unexcused_us(moment->run, task);
        const Subject *subject =
            wait_us > judge->figure ? judge_subject_of(judge, moment->ledger, task) : NULL;
        if (!subject)
            continue;
        g_autofree char *allowed = cpu_mask_text(&task->allowed);
        judge->figure = wait_us;
        judge_blame(judge, task, subject, "is starved; it may run on CPU %s", allowed);
    }
    return judge->figure > judge->limits.max;
}

const JudgeType starvation_judge = {
    .size = sizeof(Judge),
    .needs_watch = TRUE,
    .open = starvation_open,
    .read = starvation_read,
    .conclude = judge_conclude_figure,
};
