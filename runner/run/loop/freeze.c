/* One freeze: stop the guest, copy, let it go, then fold and write. */
#include "host/base/files.h"
#include "runner/run/ledger/write.h"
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
        count_time(&run->private->sampler->pause, run->machine->frozen_at_us);
    return TRUE;
}

/* Leaves the guest frozen, with the sampler's read of it, and says when that read began. */
static gboolean read_steadily(Run *run, gint64 *read_at_us, GError **error)
{
    Sampler *sampler = run->private->sampler;
    gboolean may_retry = !run->machine->frozen && !run->guest_lost;
    for (guint attempt = 1;; attempt++) {
        if (!pace_freeze(run, error))
            return FALSE;
        *read_at_us = g_get_monotonic_time();
        g_autoptr(GError) failure = NULL;
        gboolean read = sampler_read(sampler, run->private->reached_ns, &failure);
        if ((read && !sampler->torn) || attempt == MAX_TRIES || !may_retry) {
            if (!read)
                g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                                           "cannot read the guest: ");
            return read;
        }
        sampler->retried++;
        if (!resume(run, TRUE, error))
            return FALSE;
        g_usleep(RETRY_PAUSE_US * attempt);
    }
}

static void keep_time(Run *run)
{
    const Sampler *sampler = run->private->sampler;
    run->walk = sampler->walk;
    run->clock_ns = run->private->reached_ns = sampler->clock_ns;
    if (run->ledger->freeze == 0)
        run->baseline_ns = run->clock_ns;
    ledger_begin_freeze(run->ledger, (run->clock_ns - run->baseline_ns) / 1000);
}

static gboolean write_sample(Run *run, GError **error)
{
    FILE *file = run->private->samples;
    run->private->sampler->count++;
    run->private->sampled_us = run->ledger->now_us;
    g_autoptr(JsonOut) out = json_out_new(file, 0);
    json_out_object(out, NULL);
    json_out_int(out, "format", RUN_FORMAT);
    ledger_write_sample(run->ledger, out);
    FOR_EACH_MONITOR (run, active, write_sample)
        active->monitor->write_sample(run, active->state, out);
    json_out_end(out);
    if (fflush(file) == 0 && !ferror(file))
        return TRUE;

    g_autofree char *path = g_build_filename(run->folder, "samples.jsonl", NULL);
    return files_fail(error, "write", path);
}

static gboolean has_unseen_failure(const Run *run)
{
    return run->verdict == VERDICT_FAIL && !run->private->failure_seen;
}

static void show_failure(Run *run)
{
    run->private->failure_seen = TRUE;
    FOR_EACH_MONITOR (run, active, failed)
        active->monitor->failed(run, active->state);
}

static gboolean take_freeze(Run *run, gboolean hold, guint64 sample_at_us, GError **error)
{
    Sampler *sampler = run->private->sampler;
    gboolean was_frozen = run->machine->frozen;
    guint64 previous_ns = run->clock_ns;
    gint64 read_at_us;
    if (!read_steadily(run, &read_at_us, error))
        return FALSE;
    keep_time(run);
    run->private->held_at_us = run->machine->frozen_at_us;
    FOR_EACH_MONITOR (run, active, read)
        active->monitor->read(run, active->state);
    count_time(&sampler->read, read_at_us);
    sampler->torn_count += sampler->torn;

    gboolean failing = has_unseen_failure(run);
    if (!hold && !failing && !resume(run, !was_frozen, error))
        return FALSE;
    sampler_fold(sampler, run->ledger, previous_ns,
                 run->options->endless ? 0 : run->scenario->duration_us);
    FOR_EACH_MONITOR (run, active, fold)
        active->monitor->fold(run, active->state);
    if (failing)
        show_failure(run);
    if (!failing && !run->over && !run->ledger->gap && run->ledger->now_us < sample_at_us)
        sampler->unwritten++;
    else if (!write_sample(run, error))
        return FALSE;
    return hold || !failing || run->options->hold_on_failure || resume(run, FALSE, error);
}

gboolean run_sample(Run *run, gboolean hold, GError **error)
{
    return take_freeze(run, hold, 0, error);
}

gboolean run_look(Run *run, guint64 sample_at_us, GError **error)
{
    return take_freeze(run, FALSE, sample_at_us, error);
}

void run_settle_failure(Run *run)
{
    if (!has_unseen_failure(run) || !run->machine || !run->machine->target)
        return;
    if (machine_freeze(run->machine, NULL) || run->machine->ended)
        show_failure(run);
}
