#include "runner/results/input/figures.h"

#include <math.h>

#include "runner/base/text.h"
#include "runner/results/input/cell.h"

#define MAX_LIST_ITEMS 500

typedef struct {
    JsonObject *head;
    FigureVisit visit;
    void *data;
} FigureWalk;

static const char *info_string(JsonObject *head, const char *metric, const char *member,
                               const char *fallback)
{
    JsonObject *info = json_in_object(json_in_object(head, "metric_info"), metric);
    const char *text = json_in_string(info, member);
    return text ? text : fallback;
}

const char *result_metric_kind(JsonObject *head, const char *metric)
{
    return info_string(head, metric, "kind", "share");
}

Figure figure_describe(JsonObject *head, const char *metric)
{
    const char *kind = result_metric_kind(head, metric);
    return (Figure){
        .metric = metric,
        .kind = kind,
        .unit = g_str_equal(kind, "share") ? "share" : info_string(head, metric, "unit", ""),
        .better = info_string(head, metric, "better", ""),
    };
}

gboolean figure_is_commands(const Figure *figure)
{
    return g_str_equal(figure->kind, FIGURE_REPORTED) &&
           !g_str_has_prefix(figure->metric, "verifier.");
}

char *figure_text(double value, const char *unit)
{
    if (g_str_equal(unit, "us"))
        return text_duration(value);
    if (g_str_equal(unit, "bytes") && value >= 1024 && value < (double)G_MAXINT64)
        return text_size((guint64)value);
    double size = fabs(value);
    return g_strdup_printf(size && size < 0.1 ? "%.*g%s%s" : "%.*f%s%s", size < 100 ? 2 : 0, value,
                           *unit ? " " : "", unit);
}

static void visit_phases(const FigureWalk *walk, Figure figure, const char *headline)
{
    JsonObject *phases = json_in_object(figure.all, "phases");
    g_autoptr(GList) names = json_in_names(phases);
    for (GList *name = names; name; name = name->next) {
        figure.phase = name->data;
        figure.all = json_in_object(phases, figure.phase);
        figure.value = json_in_number(figure.all, headline);
        walk->visit(&figure, walk->data);
    }
}

static void visit_group(const FigureWalk *walk, JsonObject *subject, const char *group,
                        const char *headline)
{
    const char *path = json_in_string(subject, "path");
    JsonObject *metrics = json_in_object(subject, group);
    g_autoptr(GList) names = json_in_names(metrics);
    for (GList *name = names; name; name = name->next) {
        Figure figure = figure_describe(walk->head, name->data);
        figure.cgroup = path ? path : MACHINE_PATH;
        figure.serial = json_in_number(subject, "serial");
        figure.all = json_in_object(metrics, name->data);
        figure.value = json_in_number(figure.all, headline);
        if (isnan(figure.value)) {
            const char *own = json_in_string(json_in_object(subject, "absent"), figure.metric);
            figure.absent =
                own ? own : json_in_string(json_in_object(walk->head, "absent"), figure.metric);
        }
        walk->visit(&figure, walk->data);
        JsonObject *phases = json_in_object(figure.all, "phases");
        if (walk->head ? json_in_length(walk->head, "phases") > 1
                       : phases && json_object_get_size(phases) > 1)
            visit_phases(walk, figure, headline);
    }
}

static void visit_subject(JsonObject *subject, void *walk)
{
    visit_group(walk, subject, "psi", "share");
    visit_group(walk, subject, "metrics", "value");
}

void figures_of_run(JsonObject *head, const char *folder, FigureVisit visit, void *data)
{
    FigureWalk walk = {.head = head, .visit = visit, .data = data};
    visit_subject(json_in_object(head, "system"), &walk);
    result_each(folder, "cgroups", visit_subject, &walk);
}

static JsonObject *read_result(const char *folder, const JsonIn *how)
{
    g_autofree char *path = g_build_filename(folder, RESULT_FILE, NULL);
    return json_in_file(path, how, NULL);
}

void figures_skim(const char *folder, FigureVisit visit, void *data)
{
    FigureWalk walk = {.visit = visit, .data = data};
    g_autoptr(JsonObject) rest =
        read_result(folder, &(JsonIn){.only = WORDS("system"),
                                      .each = "cgroups",
                                      .visit = visit_subject,
                                      .data = &walk,
                                      .skip_arrays = WORDS("buckets", "per_cpu_us"),
                                      .only_numbers = WORDS("share", "value")});
    visit_subject(json_in_object(rest, "system"), &walk);
}

gboolean result_is_readable(JsonObject *result)
{
    return json_in_number(result, "format") == 1;
}

JsonObject *result_read_head(const char *folder)
{
    static const char *const skip[] = {"cgroups", "expectations", NULL};
    g_autoptr(JsonObject) head = read_result(
        folder,
        &(JsonIn){.skip = skip, .skip_arrays = WORDS("cases"), .max_items = MAX_LIST_ITEMS});
    return result_is_readable(head) ? g_steal_pointer(&head) : NULL;
}

void result_each(const char *folder, const char *name, JsonVisit visit, void *data)
{
    static const char *const nothing[] = {NULL};
    g_autoptr(JsonObject) rest =
        read_result(folder, &(JsonIn){.only = nothing, .each = name, .visit = visit, .data = data});
}
