/* One freeze: stop the guest, copy, let it go, then fold and write. */
#include "host/base/files.h"
#include "runner/run/ledger/write.h"
#include "runner/run/output/result.h"
#include "runner/run/pace.h"
#include "runner/run/private.h"

/* With many busy CPUs, some CPU is nearly always inside an update; the fold copes with that. */
#define MAX_TRIES 3
#define RETRY_PAUSE_US 300

static void count_time(Histogram *histogram, gint64 since_us)
{
    histogram->counts[histogram_bucket((g_get_monotonic_time() - since_us) * 1000)]++;
}

static gboolean resume(Run *run, gboolean timed, GError **error)
{
    if (!machine_resume(run->machine, error))
        return FALSE;
    if (timed)
        count_time(&run->sampler->pause, machine_frozen_at_us(run->machine));
    return TRUE;
}

/* Leaves the guest frozen, with the sampler's read of it, and says when that read began. */
static gboolean read_steadily(Run *run, gint64 *read_at_us, GError **error)
{
    Sampler *sampler = run->sampler;
    gboolean may_retry = !machine_is_frozen(run->machine) && !run->status.guest_lost;
    for (guint attempt = 1;; attempt++) {
        if (!run_freeze(&run->view, error))
            return FALSE;
        *read_at_us = g_get_monotonic_time();
        g_autoptr(GError) failure = NULL;
        gboolean read = sampler_read(sampler, run->reached_ns, &failure);
        /* A seeded guest is looked at when that is due, and never later. */
        if ((read && (!sampler->torn || run->options.machine.seeded)) || attempt == MAX_TRIES ||
            !may_retry) {
            if (!read)
                g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                                           "cannot read the guest: ");
            return read;
        }
        sampler->retried++;
        if (!resume(run, TRUE, error))
            return FALSE;
        if (!machine_poll(run->machine, NULL, 0, (gint64)RETRY_PAUSE_US * attempt, error))
            return FALSE;
    }
}

static gboolean write_sample(Run *run, GError **error)
{
    FILE *file = run->samples;
    run->sampler->count++;
    run->sampled_us = run->ledger->now_us;
    g_autoptr(JsonOut) out = json_out_new(file, 0);
    json_out_object(out, NULL);
    json_out_int(out, "format", RESULT_FORMAT);
    ledger_write_sample(run->ledger, out);
    FOR_EACH_MONITOR (run, active, write_sample)
        active->monitor->write_sample(&run->view, active->state, out);
    json_out_end(out);
    if (fflush(file) == 0 && !ferror(file))
        return TRUE;

    g_autofree char *path = g_build_filename(run->folder, "samples.jsonl", NULL);
    return files_fail(error, "write", path);
}

static gboolean has_unseen_failure(const Run *run)
{
    return run->status.verdict == VERDICT_FAIL &&
           (!run->failure_seen || run->status.guest_failed != run->guest_failure_seen);
}

static void show_failure(Run *run)
{
    run->failure_seen = TRUE;
    run->guest_failure_seen = run->status.guest_failed;
    FOR_EACH_MONITOR (run, active, failed)
        active->monitor->failed(&run->view, active->state);
}

gboolean run_take_in(Run *run, const FreezeRequest *request, GError **error)
{
    Sampler *sampler = run->sampler;
    guint64 previous_ns = run->freeze.clock_ns;
    run->freeze.walk = sampler->walk;
    run->freeze.clock_ns = run->reached_ns = sampler->clock_ns;
    if (run->ledger->freeze == 0) {
        run->freeze.baseline_ns = run->freeze.clock_ns;
        run->baseline_us = machine_now_us(run->machine);
    }
    run->ledger->steering.only_looks = request->only_looks && run->options.machine.seeded;
    ledger_begin_freeze(run->ledger, pace_reached_us(run));
    run->held_freeze = machine_freeze_number(run->machine);
    FOR_EACH_MONITOR (run, active, read)
        active->monitor->read(&run->view, active->state);
    count_time(&sampler->read, request->read_at_us);
    sampler->torn_count += sampler->torn;

    gboolean failing = has_unseen_failure(run);
    if (!request->hold && !failing && !resume(run, !request->was_frozen, error))
        return FALSE;
    sampler_fold(
        sampler, run->ledger, previous_ns,
        run->options.ignore_duration || run->scenario->until_done ? 0 : run->scenario->duration_us);
    FOR_EACH_MONITOR (run, active, fold)
        active->monitor->fold(&run->view, active->state);
    if (failing)
        show_failure(run);
    if (!failing && !run->status.over && !run->ledger->gap &&
        run->ledger->now_us < request->sample_at_us)
        sampler->unwritten++;
    else if (!write_sample(run, error))
        return FALSE;
    if (failing && run->options.end_at_failure && !run->status.over) {
        run->status.over = run->status.cut_short = run->status.guest_lost = TRUE;
        return runner_fail(error, RUNNER_ERROR_INTERRUPTED, "the run has failed");
    }
    return request->hold || !failing || run->options.hold_on_failure || resume(run, FALSE, error);
}

gboolean run_sample(Run *run, FreezeRequest request, GError **error)
{
    request.was_frozen = machine_is_frozen(run->machine);
    return read_steadily(run, &request.read_at_us, error) && run_take_in(run, &request, error);
}

void run_settle_failure(Run *run)
{
    if (!has_unseen_failure(run) || !run->view.target)
        return;
    if (machine_freeze(run->machine, NULL) || machine_has_ended(run->machine))
        show_failure(run);
}
