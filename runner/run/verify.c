#include "runner/run/verify.h"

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
    GArray *guest;          /* GuestTotals */
    GPtrArray *differences; /* strings */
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

/* Some kernels have one seqcount for all groups. During any update, a new reader then finds every
 * group torn, while the sampler does not look at those that have long been idle. */
static gboolean is_quiet(const Sampler *sampler)
{
    if (sampler->torn)
        return FALSE;
    for (guint i = 0; i < MIN(sampler->walk->len, sampler->readings->len); i++) {
        const PsiReading *reading = sampler->readings->pdata[i];
        for (guint cpu = 0; cpu < reading->cpu_count && reading->state != PSI_READ_DISABLED;
             cpu++) {
            if (reading->cpus[cpu].active)
                return FALSE;
        }
    }
    return TRUE;
}

/* A task that has been reaped may not yet have left its CPU. Leaves the guest frozen. */
static gboolean read_when_quiet(Run *run, GError **error)
{
    Sampler *sampler = run->sampler;
    for (gint64 deadline_us = machine_now_us(run->machine) + QUIET_WAIT_US;;) {
        if (!machine_freeze(run->machine, error) ||
            !sampler_read(sampler, run->freeze.clock_ns, error))
            return FALSE;
        run->freeze.walk = sampler->walk;
        if (is_quiet(sampler))
            return TRUE;
        if (machine_now_us(run->machine) > deadline_us)
            return reason_fail(error, REASON_VERIFY_FAILED, "work",
                               "cannot verify: the work does not stop");
        if (!run_wait(&run->view, QUIET_STEP_US, error))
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

/* Reads the guest again with the other reader. Like verify_totals(), it starts from the sampler's
 * read of the frozen, quiet guest, notes what differs, and fails only if it cannot compare. */
static gboolean verify_readers(Run *run, Verification *verification, GError **error)
{
    gboolean mapped = g_str_equal(memory_name(run->view.target->memory), "map");
    g_autoptr(GError) failure = NULL;
    g_autoptr(Target) target = machine_new_target(run->machine, mapped ? READER_PEEK : READER_MAP,
                                                  mapped ? error : &failure);
    if (failure)
        run_warn(&run->view, "the readers were not compared: %s", failure->message);
    if (!target)
        return !mapped;
    g_autoptr(Sampler) other = sampler_new(target, run->scenario->root, error);
    if (!other || !sampler_read(other, run->freeze.clock_ns, error))
        return FALSE;
    verification->readers_compared = TRUE;

    const Sampler *ours = run->sampler;
    GPtrArray *differences = verification->differences;
    if (ours->walk->len != other->walk->len) {
        g_ptr_array_add(differences, g_strdup_printf("one reader finds %u cgroups, the other %u",
                                                     ours->walk->len, other->walk->len));
        return TRUE;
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
    return TRUE;
}

/* "cpu.some" is the line that begins "some" in cpu.pressure. */
static char *pressure_path(const Run *run, guint cgroup, PsiMetric metric)
{
    const char *name = psi_metric_name(metric);
    g_autofree char *file = g_strdup_printf("%.*s.pressure", (int)strcspn(name, "."), name);
    return run_cgroup_path(&run->view, ((const Cgroup *)run->sampler->walk->pdata[cgroup])->path,
                           file);
}

typedef struct {
    guint cgroup, item;
    PsiMetric metric;
} PressureQuery;

static GArray *ask_for_files(const Run *run, AgentBatch *batch)
{
    const Sampler *sampler = run->sampler;
    GArray *queries = g_array_new(FALSE, FALSE, sizeof(PressureQuery));
    for (guint i = 0; i < MIN(sampler->walk->len, sampler->readings->len); i++) {
        g_autofree char *last_path = NULL;
        PressureQuery query = {.cgroup = i};
        for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
            if (psi_reader_absent(sampler->psi, m, FALSE) ||
                ((const PsiReading *)sampler->readings->pdata[i])->state == PSI_READ_DISABLED)
                continue;
            g_autofree char *path = pressure_path(run, i, m);
            if (g_strcmp0(path, last_path) != 0) {
                query.item = agent_batch_read(batch, path);
                agent_batch_allow_refusal(batch);
                g_free(last_path);
                last_path = g_steal_pointer(&path);
            }
            query.metric = m;
            g_array_append_val(queries, query);
        }
    }
    return queries;
}

static void compare_answer(Run *run, Verification *verification, const PressureQuery *query,
                           const char *text)
{
    const Sampler *sampler = run->sampler;
    const Cgroup *cgroup = sampler->walk->pdata[query->cgroup];
    PsiMetric metric = query->metric;
    PsiFigures figures[PSI_METRIC_COUNT];
    psi_reading_replay(sampler->readings->pdata[query->cgroup], sampler->clock_ns,
                       sampler->target->facts.hz, figures);
    const char *line = strstr(text, strchr(psi_metric_name(metric), '.') + 1);
    const char *total = line ? strstr(line, "total=") : NULL;
    double guest_us = total ? (double)g_ascii_strtoull(total + strlen("total="), NULL, 10) : NAN;

    GArray *guest = verification->guest;
    if (guest->len == 0 ||
        !g_str_equal(g_array_index(guest, GuestTotals, guest->len - 1).path, cgroup->path)) {
        GuestTotals totals = {.path = g_strdup(cgroup->path)};
        for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++)
            totals.total_us[m] = NAN;
        g_array_append_val(guest, totals);
    }
    g_array_index(guest, GuestTotals, guest->len - 1).total_us[metric] = guest_us;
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

/* Resumes the guest, and has it print its pressure files. */
static gboolean verify_totals(Run *run, Verification *verification, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    g_autoptr(GArray) queries = ask_for_files(run, batch);
    if (!machine_resume(run->machine, error) ||
        !agent_batch_run(run->view.agent, batch, NULL, error))
        return FALSE;
    for (guint i = 0; i < queries->len; i++) {
        const PressureQuery *query = &g_array_index(queries, PressureQuery, i);
        const char *text = agent_batch_text(batch, query->item);
        g_autofree char *path = pressure_path(run, query->cgroup, query->metric);
        if (text)
            compare_answer(run, verification, query, text);
        else
            run_warn(&run->view, "--verify left out %s, which the guest cannot read", path);
    }
    if (verification->compared == 0)
        run_warn(&run->view, "--verify had no pressure to compare");
    return TRUE;
}

gboolean verify_run(Run *run, GError **error)
{
    ui_progress(run->view.ui, "Verifying against the guest's pressure files");
    Verification *verification = run->verification = g_new(Verification, 1);
    *verification = (Verification){.guest = g_array_new(FALSE, FALSE, sizeof(GuestTotals)),
                                   .differences = g_ptr_array_new_with_free_func(g_free)};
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
