#include "runner/run/guest/figures.h"

#include "runner/base/text.h"
#include "runner/run/parse/figure.h"
#include "runner/run/private.h"

#include <math.h>

#define FILE_MAX_BYTES (64 << 20)
#define ANY_ELAPSED FIGURE_PREFIX FIGURE_ELAPSED

static char *elapsed_name(const Work *work)
{
    return g_strconcat(FIGURE_PREFIX, work->name, "." FIGURE_ELAPSED, NULL);
}

void figures_declare(Ledger *ledger, const Scenario *scenario)
{
    for (guint i = 0; i < scenario->work->len; i++) {
        const Work *work = scenario->work->pdata[i];
        if (work->kind)
            continue;
        for (const FigureSpec *spec = work->figures; spec < work->figures + work->figure_count;
             spec++)
            ledger_declare(ledger, spec->metric, METRIC_REPORTED, g_intern_string(spec->unit),
                           spec->better);
        g_autofree char *name = elapsed_name(work);
        ledger_declare(ledger, ANY_ELAPSED, METRIC_REPORTED, "us", BETTER_LOWER);
        ledger_declare(ledger, name, METRIC_REPORTED, "us", BETTER_LOWER);
    }
}

static void search(ReportedFigure *figure, const FigureSpec *spec, GBytes *text, const char *place)
{
    g_autofree char *why = NULL;
    gsize size;
    const char *bytes = g_bytes_get_data(text, &size);

    figure->value = figure_find(spec, bytes, size, &why);
    if (why && !figure->absent)
        figure->absent = g_strdup_printf("in %s, %s", place, why);
    else if (!why)
        g_clear_pointer(&figure->absent, g_free);
}

/* Standard error is searched only if standard output lacks the figure. */
static void search_output(const WorkInstance *instance, const FigureSpec *spec,
                          ReportedFigure *figure)
{
    const char *const *names = WORDS(instance->stdout_name, instance->stderr_name);
    const Workload *workload = instance->workload;

    for (; *names && isnan(figure->value) && !instance->output_is_cut; names++) {
        g_autofree char *path = g_build_filename(workload->run->folder, *names, NULL);
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
        g_autoptr(GBytes) text = file ? g_mapped_file_get_bytes(file) : NULL;
        if (text && g_bytes_get_size(text))
            search(figure, spec, text, *names);
    }
    if (isnan(figure->value) && !figure->absent)
        figure->absent =
            g_strdup(instance->output_is_cut ? "its output was cut" : "it printed nothing");
}

/* Keeps a copy beside the command's output, and finds in it every figure that names it. */
static gboolean search_file(WorkInstance *instance, guint first, GError **error)
{
    const Work *work = instance->work;
    Run *run = instance->workload->run;
    const char *path = work->figures[first].file;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) text = agent_read(run->view.agent, path, FILE_MAX_BYTES, &failure);

    if (!text && !g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    g_autofree char *base = text_file_name(path + 1);
    g_autofree char *copy = g_strdup_printf("output/%u-file-%s", instance->number, base);
    for (guint i = first; i < work->figure_count; i++) {
        if (g_strcmp0(work->figures[i].file, path) != 0)
            continue;
        if (text)
            search(&instance->figures[i], &work->figures[i], text, copy);
        else
            instance->figures[i].absent = g_strdup(failure->message);
    }
    if (text && !inventory_write(run->inventory, copy, g_bytes_get_data(text, NULL),
                                 (gssize)g_bytes_get_size(text), &failure))
        run_warn(&run->view, "%s was not kept: %s", path, failure->message);
    return TRUE;
}

static gboolean is_sought(const ReportedFigure *figure)
{
    return isnan(figure->value) && !figure->absent;
}

gboolean figures_read_ended(Workload *workload, GError **error)
{
    for (WorkInstance *instance; (instance = g_queue_pop_head(&workload->unread));) {
        const Work *work = instance->work;
        for (guint i = 0; i < work->figure_count; i++)
            if (work->figures[i].file && is_sought(&instance->figures[i]) &&
                !search_file(instance, i, error))
                return FALSE;
    }
    return TRUE;
}

/* One metric of one cgroup, over the commands there. */
typedef struct {
    Subject *subject;
    const Metric *metric;
    Combine how;
    Combination values;
    char *absent; /* why one of them lacks it, which makes the whole absent */
} Gathered;

static void gathered_free(void *data)
{
    g_free(((Gathered *)data)->absent);
    g_free(data);
}

/* Of a cgroup that was made more than once, the one that the command started in. */
static Subject *subject_of(const WorkInstance *instance)
{
    const Ledger *ledger = instance->workload->run->ledger;
    const char *path = instance->work->cgroup;
    if (!path)
        return ledger->machine;
    for (guint i = 0; i < ledger->cgroups->len; i++) {
        Subject *subject = ledger->cgroups->pdata[i];
        if (g_str_equal(subject->path, path) &&
            (subject->alive || subject->seen_us > instance->started_us))
            return subject;
    }
    return NULL;
}

static void gather(GHashTable *all, const WorkInstance *instance, Subject *subject,
                   const char *metric, Combine how, ReportedFigure figure)
{
    char *key = g_strdup_printf("%p %s", (void *)subject, metric);
    Gathered *gathered = g_hash_table_lookup(all, key);

    if (gathered) {
        g_free(key);
    } else {
        gathered = g_new(Gathered, 1);
        *gathered = (Gathered){.subject = subject,
                               .metric = ledger_metric(instance->workload->run->ledger, metric),
                               .how = how};
        g_hash_table_insert(all, key, gathered);
    }
    if (!isnan(figure.value))
        combination_add(&gathered->values, figure.value);
    else if (!gathered->absent)
        gathered->absent = g_strdup_printf("%s: %s", instance->work->name, figure.absent);
}

static void gather_command(GHashTable *all, WorkInstance *instance)
{
    const Work *work = instance->work;
    Subject *subject = subject_of(instance);

    for (guint i = 0; i < work->figure_count; i++) {
        const FigureSpec *spec = &work->figures[i];
        ReportedFigure *figure = &instance->figures[i];
        if (instance->ended && !spec->file)
            search_output(instance, spec, figure);
        if (is_sought(figure))
            figure->absent = g_strdup("the run was cut short before it could be read");
        if (figure->absent && !instance->workload->run->status.cut_short)
            run_warn(&instance->workload->run->view, "%s of %s is absent: %s", spec->metric,
                     work->name, figure->absent);
        if (subject)
            gather(all, instance, subject, spec->metric, spec->combine, *figure);
    }
    if (!subject)
        return;
    g_autofree char *name = elapsed_name(work);
    ReportedFigure elapsed = {.value = instance->elapsed_us,
                              .absent = (char *)"it did not exit by itself"};
    gather(all, instance, subject, name, COMBINE_MAX, elapsed);
    if (!work->background)
        gather(all, instance, subject, ANY_ELAPSED, COMBINE_MAX, elapsed);
}

void figures_record(Workload *workload)
{
    g_autoptr(GHashTable) all =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, gathered_free);
    GHashTableIter each;

    if (workload->has_recorded)
        return;
    workload->has_recorded = TRUE;
    for (guint i = 0; i < workload->instances->len; i++) {
        WorkInstance *instance = workload->instances->pdata[i];
        if (instance->stderr_tail)
            gather_command(all, instance);
    }
    g_hash_table_iter_init(&each, all);
    for (Gathered *gathered; g_hash_table_iter_next(&each, NULL, (void **)&gathered);) {
        if (gathered->absent)
            ledger_put_absent(gathered->subject, gathered->metric, gathered->absent);
        else
            ledger_put_reported(gathered->subject, gathered->metric,
                                combination_value(&gathered->values, gathered->how));
    }
}
