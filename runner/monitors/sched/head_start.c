/* The first attachment of a run, which runs with the same scheduler can share. */
#include "host/base/files.h"
#include "runner/monitors/sched/attach/kept.h"
#include "runner/monitors/sched/state.h"
#include "runner/monitors/sched/verifier.h"

static gboolean describe(const RunView *run, void *state, HeadStartPlan *plan)
{
    const SchedulerSource *source = ((SchedulerMonitor *)state)->current;
    if (!source)
        return FALSE;
    g_autofree char *stamp = files_stamp(source->path);
    g_autofree char *arguments = g_strjoinv("\n", source->arguments);
    g_autofree char *env = source->env ? g_strjoinv("\n", source->env) : g_strdup("");
    g_string_append_printf(plan->key, "%s\n%s\n%s\n%s\n\n%s\n", source->path, stamp, source->folder,
                           arguments, env);
    /* A scheduler that may have been told of the cgroups finds them there. */
    plan->after_cgroups |= !run->options->scheduler || strstr(arguments, run->scenario->root);
    /* Runs that shared one load would all report the same time for it. */
    plan->unshared |= verifier_is_expected(run->scenario);
    return TRUE;
}

static gboolean take(const RunView *run, void *state, const void *kept, GError **error)
{
    SchedulerMonitor *sched = state;
    sched->wanted = TRUE;
    if (kept)
        return attacher_adopt(sched->attacher, kept, sched->current, error);
    ui_progress(run->ui, "attaching the scheduler %s", sched->current->label);
    return attacher_attach(sched->attacher, sched->current, run->payload, error);
}

static void *keep(void *state)
{
    return kept_scheduler_new(((SchedulerMonitor *)state)->attacher);
}

const HeadStart sched_head_start = {.describe = describe,
                                    .take = take,
                                    .keep = keep,
                                    .free_kept = (GDestroyNotify)kept_scheduler_free};
