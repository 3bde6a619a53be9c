#include "runner/run/verify/checks.h"

#include <math.h>

/* "cpu.some" is the line that begins "some" in cpu.pressure. */
static char *pressure_file(PsiMetric metric)
{
    const char *name = psi_metric_name(metric);
    return g_strdup_printf("%.*s.pressure", (int)strcspn(name, "."), name);
}

static double parse_total(const char *text, PsiMetric metric)
{
    const char *line = strstr(text, strchr(psi_metric_name(metric), '.') + 1);
    const char *total = line ? strstr(line, "total=") : NULL;
    return total ? (double)g_ascii_strtoull(total + strlen("total="), NULL, 10) : NAN;
}

typedef struct {
    guint cgroup, item;
    PsiMetric metric;
} Question;

static GArray *ask_for_files(const Run *run, AgentBatch *batch)
{
    const Sampler *sampler = run->sampler;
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
                g_autofree char *path = run_cgroup_path(
                    &run->view, ((const Cgroup *)sampler->walk->pdata[i])->path, file);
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
    const Sampler *sampler = run->sampler;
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

static void warn_of_unreadable(Run *run, const Question *question)
{
    const Cgroup *cgroup = run->sampler->walk->pdata[question->cgroup];
    g_autofree char *file = pressure_file(question->metric);
    g_autofree char *path = run_cgroup_path(&run->view, cgroup->path, file);
    run_warn(&run->view, "--verify left out %s, which the guest cannot read", path);
}

gboolean verify_totals(Run *run, Verification *verification, GError **error)
{
    g_autoptr(AgentBatch) batch = agent_batch_new();
    g_autoptr(GArray) questions = ask_for_files(run, batch);
    if (!machine_resume(run->machine, error) ||
        !agent_batch_run(run->view.agent, batch, NULL, error))
        return FALSE;
    for (guint i = 0; i < questions->len; i++) {
        const Question *question = &g_array_index(questions, Question, i);
        const char *text = agent_batch_text(batch, question->item);
        if (text)
            compare_answer(run, verification, question, text);
        else
            warn_of_unreadable(run, question);
    }
    if (verification->compared == 0)
        run_warn(&run->view, "--verify had no pressure to compare");
    return TRUE;
}
