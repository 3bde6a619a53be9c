#include "runner/run/guest/verify.h"

#include "runner/run/private.h"

#include <math.h>

#define QUIET_WAIT_US (10 * G_USEC_PER_SEC)
#define QUIET_STEP_US 20000
#define DIFFERENCES_SHOWN 10

typedef struct {
    char *path;
    double total_us[PSI_METRIC_COUNT]; /* as the guest printed them; NaN where not compared */
} GuestTotals;

struct Verification {
    GArray *guest; /* GuestTotals */
    GPtrArray *differences;
    guint compared;
    gboolean readers_compared;
};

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
    Sampler *sampler = run->private->sampler;
    for (gint64 deadline_us = g_get_monotonic_time() + QUIET_WAIT_US;;) {
        if (!session_freeze(run->session, error) || !sampler_read(sampler, run->clock_ns, error))
            return FALSE;
        run->walk = sampler->walk;
        if (is_quiet(sampler))
            return TRUE;
        if (g_get_monotonic_time() > deadline_us)
            return runner_fail(error, RUNNER_ERROR_BROKEN, "cannot verify: the work does not stop");
        if (!run_wait(run, QUIET_STEP_US, error))
            return FALSE;
    }
}

static gboolean same_reading(const PsiReading *a, const PsiReading *b)
{
    gboolean same = a->state == b->state &&
                    memcmp(a->total_ns, b->total_ns, sizeof(a->total_ns)) == 0 &&
                    memcmp(a->averages, b->averages, sizeof(a->averages)) == 0;
    for (guint cpu = 0; same && cpu < a->cpu_count; cpu++) {
        const PsiCpuReading *left = &a->cpus[cpu], *right = &b->cpus[cpu];
        same = left->active == right->active && left->state_start_ns == right->state_start_ns &&
               memcmp(left->times_ns, right->times_ns, sizeof(left->times_ns)) == 0 &&
               memcmp(left->aggregated_ns, right->aggregated_ns, sizeof(left->aggregated_ns)) == 0;
    }
    return same;
}

static void compare_samplers(const Sampler *ours, const Sampler *other, GPtrArray *differences)
{
    if (ours->walk->len != other->walk->len) {
        g_ptr_array_add(differences, g_strdup_printf("one reader finds %u cgroups, the other %u",
                                                     ours->walk->len, other->walk->len));
        return;
    }
    if (ours->clock_ns != other->clock_ns || !same_reading(ours->machine, other->machine))
        g_ptr_array_add(differences, g_strdup("map and peek read the whole machine differently"));
    for (guint i = 0; i < ours->walk->len; i++) {
        const Cgroup *a = ours->walk->pdata[i], *b = other->walk->pdata[i];
        if (a->serial != b->serial || !g_str_equal(a->path, b->path) ||
            (i < other->readings->len &&
             !same_reading(ours->readings->pdata[i], other->readings->pdata[i])))
            g_ptr_array_add(differences,
                            g_strdup_printf("map and peek read %s differently", a->path));
    }
}

static gboolean compare_readers(Run *run, Verification *verification, GError **error)
{
    gboolean mapped = g_str_equal(memory_name(run->session->target->memory), "map");
    g_autoptr(GError) failure = NULL;
    g_autoptr(Target) target = session_new_target(run->session, mapped ? READER_PEEK : READER_MAP,
                                                  mapped ? error : &failure);
    if (failure)
        run_warn(run, "the readers were not compared: %s", failure->message);
    if (!target)
        return !mapped;
    g_autoptr(Sampler) other = sampler_new(target, run->scenario->root, error);
    if (!other || !sampler_read(other, run->clock_ns, error))
        return FALSE;
    compare_samplers(run->private->sampler, other, verification->differences);
    verification->readers_compared = TRUE;
    return TRUE;
}

/* "cpu.some" is the line that begins "some" in cpu.pressure. */
static char *pressure_file(PsiMetric metric)
{
    const char *name = psi_metric_name(metric);
    return g_strdup_printf("%.*s.pressure", (int)strcspn(name, "."), name);
}

static double parse_total(const char *text, PsiMetric metric)
{
    const char *line = text ? strstr(text, strchr(psi_metric_name(metric), '.') + 1) : NULL;
    const char *total = line ? strstr(line, "total=") : NULL;
    return total ? (double)g_ascii_strtoull(total + strlen("total="), NULL, 10) : NAN;
}

typedef struct {
    guint cgroup, item;
    PsiMetric metric;
} Question;

static GArray *ask_for_files(const Run *run, AgentBatch *batch)
{
    const Sampler *sampler = run->private->sampler;
    GArray *questions = g_array_new(FALSE, FALSE, sizeof(Question));
    for (guint i = 0; i < MIN(sampler->walk->len, sampler->readings->len); i++) {
        g_autofree char *last_file = NULL;
        Question question = {i};
        for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
            if (psi_reader_absent(sampler->psi, m, FALSE) ||
                ((const PsiReading *)sampler->readings->pdata[i])->state == PSI_READ_DISABLED)
                continue;
            g_autofree char *file = pressure_file(m);
            if (g_strcmp0(file, last_file) != 0) {
                g_autofree char *path =
                    run_cgroup_path(run, ((const Cgroup *)sampler->walk->pdata[i])->path, file);
                question.item = agent_batch_read(batch, path);
                agent_batch_allow_refusal(batch);
                g_free(last_file);
                last_file = g_steal_pointer(&file);
            }
            question.metric = m;
            g_array_append_val(questions, question);
        }
    }
    return questions;
}

static GuestTotals *totals_for(Verification *verification, const char *path)
{
    GArray *guest = verification->guest;
    if (guest->len == 0 ||
        !g_str_equal(g_array_index(guest, GuestTotals, guest->len - 1).path, path)) {
        GuestTotals totals = {g_strdup(path)};
        for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++)
            totals.total_us[m] = NAN;
        g_array_append_val(guest, totals);
    }
    return &g_array_index(guest, GuestTotals, guest->len - 1);
}

static void compare_answer(Run *run, Verification *verification, const Question *question,
                           const char *text)
{
    const Sampler *sampler = run->private->sampler;
    const Cgroup *cgroup = sampler->walk->pdata[question->cgroup];
    PsiMetric metric = question->metric;
    PsiFigures figures[PSI_METRIC_COUNT];
    psi_reading_replay(sampler->readings->pdata[question->cgroup], sampler->clock_ns,
                       sampler->target->facts.hz, figures);
    double guest_us = parse_total(text, metric);
    totals_for(verification, cgroup->path)->total_us[metric] = guest_us;
    verification->compared++;
    if (guest_us != (double)figures[metric].total_us)
        g_ptr_array_add(verification->differences,
                        g_strdup_printf("%s %s: the host read %" G_GUINT64_FORMAT
                                        " us, the guest printed %.0f us",
                                        cgroup->path, psi_metric_name(metric),
                                        figures[metric].total_us, guest_us));

    Subject *subject = ledger_find_addr(run->ledger, cgroup->addr);
    if (subject && subject->serial == cgroup->serial && subject->psi) {
        subject->psi->kernel[metric] = figures[metric];
        subject->psi->has_kernel = TRUE;
    }
}

static gboolean compare_with_guest(Run *run, Verification *verification, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    g_autoptr(GArray) questions = ask_for_files(run, batch);
    if (!session_resume(run->session, error) ||
        !agent_batch_run(run->session->agent, batch, NULL, error))
        return FALSE;
    for (guint i = 0; i < questions->len; i++) {
        const Question *question = &g_array_index(questions, Question, i);
        compare_answer(run, verification, question, agent_batch_text(batch, question->item));
    }
    if (questions->len == 0)
        run_warn(run, "--verify had no pressure to compare");
    return TRUE;
}

gboolean verify_run(Run *run, GError **error)
{
    ui_progress(run->ui, "Verifying against the guest's pressure files");
    Verification *verification = run->private->verification = g_new(Verification, 1);
    *verification = (Verification){g_array_new(FALSE, FALSE, sizeof(GuestTotals)),
                                   g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(verification->guest, guest_totals_clear);
    /* The host reads first: reading a pressure file makes the kernel do the sum for us. */
    if (!read_when_quiet(run, error) || !compare_readers(run, verification, error) ||
        !compare_with_guest(run, verification, error))
        return FALSE;

    const GPtrArray *differences = verification->differences;
    g_autoptr(GString) shown = g_string_new(NULL);
    for (guint i = 0; i < MIN(differences->len, DIFFERENCES_SHOWN); i++)
        g_string_append_printf(shown, "\n%s", (const char *)differences->pdata[i]);
    return differences->len == 0 ||
           runner_fail(error, RUNNER_ERROR_BROKEN, "--verify found %u difference%s:%s",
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
    json_out_array(out, "differences");
    for (guint i = 0; i < verification->differences->len; i++)
        json_out_string(out, NULL, verification->differences->pdata[i]);
    json_out_end(out);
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
