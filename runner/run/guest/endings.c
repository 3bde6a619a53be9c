#include "runner/run/guest/endings.h"

#include "runner/base/text.h"
#include "runner/run/guest/launch.h"

#define OOM_VICTIM "Killed process "
#define STOPPED_LISTED 20

static char *describe(const Work *work)
{
    return work->argv ? text_command_line(work->argv)
                      : g_strdup(work->kind ? work->kind : work->shell);
}

static const char *place_of(const Work *work)
{
    return work->cgroup ? work->cgroup : "the guest";
}

static void fail_unseen_status(Run *run, const Work *work, const char *why)
{
    if (!work->status_is_written || run->cut_short)
        return;
    g_autofree char *what = describe(work);
    run_fail(run, "`%s` %s, so it never exited with status %d", what, why, work->status);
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

static void fail_worker(const Launch *launch, int signal)
{
    const Work *work = launch->work;
    const char *name = sigabbrev_np(signal);
    if (signal)
        run_fail(launch->book->run, "a worker of %s in %s was ended by signal %d (SIG%s)",
                 work->name, work->cgroup, signal, name ? name : "RT");
    else
        run_fail(launch->book->run, "a worker of %s in %s exited by itself, with status %d",
                 work->name, work->cgroup, launch->status);
}

static void judge_worker(Launch *launch, const SpawnExit *end)
{
    const Work *work = launch->work;
    Run *run = launch->book->run;
    if (end->problem) {
        g_autoptr(GError) error =
            g_error_new(RUNNER_ERROR, RUNNER_ERROR_BROKEN, "%s in %s gave up: %s", work->kind,
                        work->cgroup, end->problem);
        run_abort(run, error);
    } else if (end->signal != SIGKILL || !end->stopped) {
        launch->awaits_cause = end->signal == SIGKILL && expects_oom_kill(run->scenario);
        if (!launch->awaits_cause)
            fail_worker(launch, end->signal);
    }
}

void endings_judge_exit(Launch *launch, const SpawnExit *end)
{
    const Work *work = launch->work;
    Run *run = launch->book->run;
    if (work->kind) {
        judge_worker(launch, end);
    } else if (end->stopped && !launch->judged) {
        fail_unseen_status(run, work, "was stopped");
    } else if (!end->stopped && work->status != WORK_ANY_STATUS && end->status != work->status) {
        g_autofree char *what = describe(work);
        const char *words = g_strchomp(launch->transcript->last_words->str);
        run_fail(run, "`%s` in %s exited with status %d, not %d%s%s", what, place_of(work),
                 end->status, work->status, *words ? "\n" : "", words);
    }
}

void endings_judge(WorkBook *book)
{
    Run *run = book->run;
    /* The debugger may be left at any time, and a late step leaves its command less time. */
    gboolean ran_as_written = !run->options->endless && !run->late_steps;
    const GPtrArray *all = run->scenario->work;
    g_autofree gboolean *started = g_new0(gboolean, all->len);
    for (guint i = 0; i < book->launches->len; i++) {
        Launch *launch = book->launches->pdata[i];
        started[launch->work->index] = launch->judged = TRUE;
        if (!launch->ended && ran_as_written)
            fail_unseen_status(run, launch->work, "was still running at the end");
    }
    for (guint i = 0; i < all->len && ran_as_written; i++) {
        if (!started[i])
            fail_unseen_status(run, all->pdata[i], "was never started");
    }
}

void endings_note_fault(WorkBook *book, const FaultReport *report)
{
    const char *victim =
        report->fault == FAULT_OOM_KILL ? strstr(report->message, OOM_VICTIM) : NULL;
    if (victim)
        g_hash_table_add(book->oom_victims,
                         GUINT_TO_POINTER(g_ascii_strtoull(victim + strlen(OOM_VICTIM), NULL, 10)));
}

static gboolean was_oom_killed(const Launch *launch)
{
    const WorkBook *book = launch->book;
    const GArray *tasks = agent_spawn_tasks(book->run->machine->agent, launch->spawn);
    for (guint i = 0; tasks && i < tasks->len; i++)
        if (g_hash_table_contains(book->oom_victims,
                                  GUINT_TO_POINTER(g_array_index(tasks, SpawnTask, i).pid)))
            return TRUE;
    return FALSE;
}

void endings_judge_killed(WorkBook *book)
{
    for (guint i = 0; i < book->launches->len; i++) {
        const Launch *launch = book->launches->pdata[i];
        if (launch->awaits_cause && !was_oom_killed(launch))
            fail_worker(launch, SIGKILL);
    }
}

gboolean endings_had_status_to_judge(const WorkBook *book)
{
    for (guint i = 0; i < book->launches->len; i++) {
        const Launch *launch = book->launches->pdata[i];
        if (launch->transcript && launch->ended && !launch->stopped &&
            launch->work->status != WORK_ANY_STATUS)
            return TRUE;
    }
    return FALSE;
}

GPtrArray *endings_list_stopped(const WorkBook *book)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    guint left_out = 0;
    for (guint i = 0; i < book->launches->len; i++) {
        const Launch *launch = book->launches->pdata[i];
        if (!launch->transcript || !launch->stopped)
            continue;
        g_autofree char *what = describe(launch->work);
        if (lines->len < STOPPED_LISTED)
            g_ptr_array_add(lines, g_strdup_printf("`%s` in %s", what, place_of(launch->work)));
        else
            left_out++;
    }
    if (left_out)
        g_ptr_array_add(lines, g_strdup_printf("%u more, which result.json lists", left_out));
    return lines;
}

void endings_write_result(const WorkBook *book, JsonOut *out)
{
    json_out_array(out, "commands");
    for (guint i = 0; i < book->launches->len; i++) {
        const Launch *launch = book->launches->pdata[i];
        if (!launch->transcript)
            continue;
        g_autofree char *command = describe(launch->work);
        json_out_object(out, NULL);
        json_out_string(out, "name", launch->work->name);
        json_out_string(out, "cgroup", launch->work->cgroup);
        json_out_string(out, "command", command);
        if (launch->ended)
            json_out_int(out, "status", launch->status);
        else
            json_out_null(out, "status");
        json_out_bool(out, "stopped", launch->stopped);
        json_out_string(out, "stdout", launch->transcript->stdout_name);
        json_out_string(out, "stderr", launch->transcript->stderr_name);
        json_out_end(out);
    }
    json_out_end(out);
}
