#include "runner/run/verify/verify.h"

#include "runner/run/verify/checks.h"

#define QUIET_WAIT_US (10 * G_USEC_PER_SEC)
#define QUIET_STEP_US 20000
#define DIFFERENCES_SHOWN 10

static void guest_totals_clear(void *element)
{
    g_free(((GuestTotals *)element)->path);
}

void verification_free(Verification *verification)
{
    g_array_unref(verification->guest);
    g_ptr_array_unref(verification->differences);
    g_free(verification);
}

static gboolean is_quiet(const Sampler *sampler)
{
    for (guint i = 0; i < MIN(sampler->walk->len, sampler->readings->len); i++) {
        const PsiReading *reading = sampler->readings->pdata[i];
        for (guint cpu = 0; cpu < reading->cpu_count && reading->state != PSI_READ_DISABLED;
             cpu++) {
            if (reading->cpus[cpu].active || reading->state == PSI_READ_TORN)
                return FALSE;
        }
    }
    return TRUE;
}

/* A task that has been reaped may not yet have left its CPU. Leaves the guest frozen. */
static gboolean read_when_quiet(Run *run, GError **error)
{
    Sampler *sampler = run->sampler;
    for (gint64 deadline_us = g_get_monotonic_time() + QUIET_WAIT_US;;) {
        if (!machine_freeze(run->machine, error) ||
            !sampler_read(sampler, run->freeze.clock_ns, error))
            return FALSE;
        run->freeze.walk = sampler->walk;
        if (is_quiet(sampler))
            return TRUE;
        if (g_get_monotonic_time() > deadline_us)
            return reason_fail(error, REASON_VERIFY_FAILED, "work",
                               "cannot verify: the work does not stop");
        if (!run_wait(&run->view, QUIET_STEP_US, error))
            return FALSE;
    }
}

gboolean verify_run(Run *run, GError **error)
{
    ui_progress(run->view.ui, "Verifying against the guest's pressure files");
    Verification *verification = run->verification = g_new(Verification, 1);
    *verification = (Verification){g_array_new(FALSE, FALSE, sizeof(GuestTotals)),
                                   g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(verification->guest, guest_totals_clear);
    /* The host reads first: reading a pressure file makes the kernel do the sum for us. */
    if (!read_when_quiet(run, error) || !verify_readers(run, verification, error) ||
        !verify_totals(run, verification, error))
        return FALSE;

    const GPtrArray *differences = verification->differences;
    g_autoptr(GString) shown = g_string_new(NULL);
    for (guint i = 0; i < MIN(differences->len, DIFFERENCES_SHOWN); i++)
        g_string_append_printf(shown, "\n%s", (const char *)differences->pdata[i]);
    return differences->len == 0 ||
           reason_fail(error, REASON_VERIFY_FAILED, "totals", "--verify found %u difference%s:%s",
                       differences->len, differences->len == 1 ? "" : "s", shown->str);
}

void verification_write(const Verification *verification, JsonOut *out)
{
    if (!verification) {
        json_out_null(out, "verify");
        return;
    }
    json_out_object(out, "verify");
    json_out_uint(out, "compared", verification->compared);
    json_out_bool(out, "readers_compared", verification->readers_compared);
    json_out_string_array(out, "differences", verification->differences);
    json_out_array(out, "guest");
    for (guint i = 0; i < verification->guest->len; i++) {
        const GuestTotals *totals = &g_array_index(verification->guest, GuestTotals, i);
        json_out_object(out, NULL);
        json_out_string(out, "path", totals->path);
        json_out_object(out, "total_us");
        for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++)
            json_out_number(out, psi_metric_name(m), totals->total_us[m]);
        json_out_end(out);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_end(out);
}

void verification_print(const Verification *verification, FILE *stream)
{
    if (verification && verification->compared && verification->differences->len == 0)
        fprintf(stream, "Verified: %u totals equal the guest's to the microsecond%s.\n",
                verification->compared,
                verification->readers_compared ? ", and map and peek agree" : "");
}
