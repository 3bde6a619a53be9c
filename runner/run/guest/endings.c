#include "runner/run/guest/endings.h"

#include "runner/base/text.h"
#include "runner/run/guest/readiness.h"
#include "runner/run/guest/tests.h"
#include "runner/run/private.h"

#define OOM_VICTIM "Killed process "
#define STOPPED_LISTED 20

/* A kselftest is known by its name, and not by the script that starts it. */
static char *describe(const Work *work)
{
    return work->results == RESULTS_KSELFTEST ? g_strdup(work->name) : work_describe(work);
}

static const char *place_of(const Work *work)
{
    return work->cgroup ? work->cgroup : "the guest";
}

/* Returns whether that fails the run. */
static gboolean fail_unseen_status(Run *run, const Work *work, const char *why)
{
    if (!work->status_is_written || run->status.cut_short)
        return FALSE;
    g_autofree char *what = describe(work);
    run_give_reason(&run->view, REASON_COMMAND_STATUS_UNSEEN, what,
                    "`%s` %s, so it never exited with status %d", what, why, work->status);
    return TRUE;
}

static gboolean expects_oom_kill(const Scenario *scenario)
{
    for (guint i = 0; i < scenario->expect->len; i++) {
        const Expectation *expectation = &g_array_index(scenario->expect, Expectation, i);
        if (expectation->kind == EXPECT_CONSOLE && expectation->fault == FAULT_OOM_KILL)
            return TRUE;
    }
    return FALSE;
}

static void fail_worker(const WorkInstance *instance, int signal)
{
    const Run *run = instance->workload->run;
    const char *name = sigabbrev_np(signal);
    g_autofree char *who =
        g_strdup_printf("%s in %s", instance->work->name, instance->work->cgroup);
    if (signal)
        run_give_reason(&run->view, REASON_WORKER_DIED, who,
                        "a worker of %s was ended by signal %d (SIG%s)", who, signal,
                        name ? name : "RT");
    else
        run_give_reason(&run->view, REASON_WORKER_DIED, who,
                        "a worker of %s exited by itself, with status %d", who, instance->status);
}

void endings_judge_exit(WorkInstance *instance, const SpawnExit *end)
{
    const Work *work = instance->work;
    Run *run = instance->workload->run;
    gboolean explained = instance->tap &&
                         tests_conclude(instance, end->stopped ? TAP_UNFINISHED : end->status) &&
                         !work->status_is_written;
    if (work->kind && end->problem) {
        g_autoptr(GError) error = NULL;
        g_autofree char *who = g_strdup_printf("%s in %s", work->kind, work->cgroup);
        reason_fail(&error, REASON_WORKER_GAVE_UP, who, "%s gave up: %s", who, end->problem);
        run_abort(&run->view, error);
    } else if (work->kind) {
        gboolean killed = end->signal == SIGKILL;
        instance->awaits_cause = killed && !end->stopped && expects_oom_kill(run->scenario);
        if (!instance->awaits_cause && !(killed && end->stopped))
            fail_worker(instance, end->signal);
    } else if (end->stopped && !instance->judged) {
        instance->failed |= fail_unseen_status(run, work, "was stopped");
    } else if (!end->stopped && work->status != WORK_ANY_STATUS && end->status != work->status &&
               !explained) {
        instance->failed = TRUE;
        g_autofree char *what = describe(work);
        const char *words = g_strchomp(instance->stderr_tail->str);
        run_give_reason(&run->view, REASON_COMMAND_STATUS, what,
                        "`%s` in %s exited with status %d, not %d%s%s", what, place_of(work),
                        end->status, work->status, *words ? "\n" : "", words);
    }
}

void endings_judge(Workload *workload)
{
    Run *run = workload->run;
    /* The debugger may be left at any time, and a late step leaves its command less time. */
    gboolean ran_as_written = !run->options.may_end_early && !run->status.late_steps;
    const GPtrArray *all = run->scenario->work;
    g_autofree gboolean *started = g_new0(gboolean, all->len);
    for (guint i = 0; i < workload->instances->len; i++) {
        WorkInstance *instance = workload->instances->pdata[i];
        started[instance->work->index] = instance->judged = TRUE;
        if (!instance->ended && !instance->failed && ran_as_written)
            instance->failed |=
                fail_unseen_status(run, instance->work, "was still running at the end");
    }
    for (guint i = 0; i < all->len && ran_as_written; i++) {
        const Work *work = all->pdata[i];
        if (started[i] || readiness_holds(workload->readiness, work) ||
            (work->background && run->scenario->until_done) ||
            fail_unseen_status(run, work, "was never started"))
            continue;
        if (work->results && !run->status.cut_short)
            run_give_reason(&run->view, REASON_TEST_OUTPUT, work->name,
                            "%s was never started, so it has no results", work->name);
    }
    if (ran_as_written)
        readiness_judge(workload->readiness);
}

void endings_time_out(Workload *workload)
{
    Run *run = workload->run;
    g_autofree char *timeout = text_duration((double)run->scenario->duration_us);
    for (guint i = 0; i < workload->instances->len; i++) {
        WorkInstance *instance = workload->instances->pdata[i];
        const Work *work = instance->work;
        if (!work_is_awaited(work) || instance->ended)
            continue;
        g_autofree char *what = describe(work);
        instance->failed = TRUE;
        run_give_reason(&run->view, REASON_COMMAND_TIMEOUT, what,
                        "`%s` in %s was still running at the timeout of %s", what, place_of(work),
                        timeout);
    }
}

void endings_blame_running(Workload *workload)
{
    for (guint i = 0; i < workload->instances->len; i++) {
        WorkInstance *instance = workload->instances->pdata[i];
        instance->failed |= !instance->ended;
    }
}

void endings_note_fault(Workload *workload, const FaultReport *report)
{
    const char *victim =
        report->fault == FAULT_OOM_KILL ? strstr(report->message, OOM_VICTIM) : NULL;
    if (victim)
        g_hash_table_add(workload->oom_victims,
                         GUINT_TO_POINTER(g_ascii_strtoull(victim + strlen(OOM_VICTIM), NULL, 10)));
}

void endings_judge_killed(Workload *workload)
{
    for (guint i = 0; i < workload->instances->len; i++) {
        const WorkInstance *instance = workload->instances->pdata[i];
        if (!instance->awaits_cause)
            continue;
        const GArray *tasks = agent_spawn_tasks(workload->run->view.agent, instance->spawn);
        gboolean oom_killed = FALSE;
        for (guint t = 0; tasks && t < tasks->len; t++)
            oom_killed |= g_hash_table_contains(
                workload->oom_victims, GUINT_TO_POINTER(g_array_index(tasks, SpawnTask, t).pid));
        if (!oom_killed)
            fail_worker(instance, SIGKILL);
    }
}

gboolean endings_had_status_to_judge(const Workload *workload)
{
    for (guint i = 0; i < workload->instances->len; i++) {
        const WorkInstance *instance = workload->instances->pdata[i];
        if (instance->tests)
            return TRUE;
        if (instance->stderr_tail && instance->ended && !instance->stopped &&
            instance->work->status != WORK_ANY_STATUS)
            return TRUE;
    }
    return FALSE;
}

GPtrArray *endings_list_stopped(const Workload *workload)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    guint left_out = 0;
    for (guint i = 0; i < workload->instances->len; i++) {
        const WorkInstance *instance = workload->instances->pdata[i];
        if (!instance->stderr_tail || !instance->stopped)
            continue;
        g_autofree char *what = describe(instance->work);
        if (lines->len < STOPPED_LISTED)
            g_ptr_array_add(lines, g_strdup_printf("`%s` in %s", what, place_of(instance->work)));
        else
            left_out++;
    }
    if (left_out)
        g_ptr_array_add(lines, g_strdup_printf("%u more, which result.json lists", left_out));
    return lines;
}
