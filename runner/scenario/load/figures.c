/* A command's `metrics`, and what an expectation needs to know about them. */
#include "runner/base/error.h"
#include "runner/scenario/load/loader.h"

#define FIGURES_MAX 256
#define UNIT_MAX_BYTES 32
#define REGEX_EFFORT 16

/* `jobs.0.read.iops`, or as jq has it: `.jobs[0].clat["99.0"]`. */
static gboolean load_json_path(ScenarioLoader *loader, const YamlNode *node, FigureSpec *figure,
                               GError **error)
{
    g_autoptr(GRegex) form =
        g_regex_new("(?|(?:^\\.?|\\.)((?:[^][.\\\\\"]|\\\\.)+)|"
                    "\\.?\\[(\\d+|\\*)\\]|\\.?\\[\"((?:[^\\\\\"]|\\\\.)*)\"\\]|"
                    "\\.?\\['((?:[^\\\\']|\\\\.)*)'\\])",
                    G_REGEX_ANCHORED | G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) escape = g_regex_new("\\\\(.)", G_REGEX_RAW, 0, NULL);
    const char *text = node->text;

    text += text[0] == '$' && (text[1] == '.' || text[1] == '[');
    const char **steps = loader_keep(loader, g_new0(const char *, strlen(text) + 1));
    figure->json_path = steps;
    int at = 0;
    do {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match_full(form, text, -1, at, 0, &match, NULL))
            return yaml_fail(node, error,
                             "\"%.80s\" is not a JSON path such as jobs.0.iops or "
                             "jobs[*].percentile[\"99.0\"]: it goes wrong at \"%.20s\"",
                             node->text, text + at);
        g_autofree char *step = g_match_info_fetch(match, 1);
        *steps++ = loader_keep(loader, g_regex_replace(escape, step, -1, 0, "\\1", 0, NULL));
        g_match_info_fetch_pos(match, 0, NULL, &at);
    } while (text[at]);
    return TRUE;
}

static gboolean load_regex(ScenarioLoader *loader, const YamlNode *node, FigureSpec *figure,
                           GError **error)
{
    g_autoptr(GError) failure = NULL;

    figure->regex = g_regex_new(node->text, G_REGEX_RAW | G_REGEX_MULTILINE, 0, &failure);
    if (!figure->regex)
        return yaml_fail(node, error, "bad regex: %s", failure->message);
    g_ptr_array_add(loader->scenario->store->regexes, figure->regex);
    int groups = g_regex_get_capture_count(figure->regex);
    return groups == 1 ||
           yaml_fail(node, error,
                     "the regex needs one group, around the number, and has %d; write any other "
                     "as (?:...)",
                     groups);
}

static gboolean load_unit(const YamlNode *node, FigureSpec *figure, GError **error)
{
    if (!yaml_string(node, &figure->unit, error))
        return FALSE;
    if (strlen(figure->unit) > UNIT_MAX_BYTES || g_str_equal(figure->unit, "share"))
        return yaml_fail(node, error, "expected a unit such as ms, MiB/s or ops/s");

    gboolean is_rate = g_str_has_suffix(figure->unit, "/s");
    g_autofree char *one =
        g_strdup_printf("1 %.*s", (int)strlen(figure->unit) - 2 * is_rate, figure->unit);
    Quantity quantity = {.kind = QUANTITY_PLAIN};
    if (!units_parse_quantity(one, &quantity, NULL))
        quantity.kind = QUANTITY_PLAIN;
    gboolean is_time = quantity.kind == QUANTITY_DURATION && !is_rate;
    if (is_time || quantity.kind == QUANTITY_SIZE) {
        figure->unit = is_time ? "us" : is_rate ? "bytes/s" : "bytes";
        figure->scale = quantity.value;
    }
    figure->better = is_time ? BETTER_LOWER : is_rate ? BETTER_HIGHER : BETTER_NEITHER;
    return TRUE;
}

static gboolean load_figure(ScenarioLoader *loader, const YamlNode *node, FigureSpec *figure,
                            GError **error)
{
    const YamlNode *json = yaml_get(node, "json"), *regex = yaml_get(node, "regex");
    const YamlNode *file = yaml_get(node, "file"), *combine = yaml_get(node, "combine");

    if (!yaml_check_map(node, WORDS("json", "regex", "file", "unit", "better", "combine"), error) ||
        !loader_spend(loader, node, REGEX_EFFORT, error))
        return FALSE;
    if (!json == !regex)
        return yaml_fail(node, error, "a metric has either a \"json\" path or a \"regex\"");
    if (!yaml_string(json ? json : regex, &figure->source, error) ||
        !(json ? load_json_path(loader, json, figure, error)
               : load_regex(loader, regex, figure, error)) ||
        !yaml_string(file, &figure->file, error) ||
        !load_unit(yaml_get(node, "unit"), figure, error))
        return FALSE;
    if (file)
        figure->file =
            loader_keep(loader, g_canonicalize_filename(figure->file, loader->scenario->folder));

    guint better = figure->better;
    if (!yaml_choice(yaml_get(node, "better"), "direction", WORDS("neither", "lower", "higher"),
                     &better, error))
        return FALSE;
    /* The worst, so that a bound holds for each value. */
    guint how = better == BETTER_LOWER ? COMBINE_MAX : better ? COMBINE_MIN : COMBINE_MEAN;
    if (!yaml_choice(combine, "way to combine", WORDS("sum", "mean", "min", "max"), &how, error))
        return FALSE;
    figure->better = better;
    figure->combine = how;
    figure->combine_is_written = combine != NULL;
    return TRUE;
}

/* A metric has one meaning in a run. */
static gboolean register_figure(ScenarioLoader *loader, const FigureSpec *figure, GError **error)
{
    const FigureSpec *first = g_hash_table_lookup(loader->figures, figure->metric);

    if (!first)
        g_hash_table_insert(loader->figures, (void *)figure->metric, (void *)figure);
    else if (!g_str_equal(first->unit, figure->unit) || first->better != figure->better ||
             first->combine != figure->combine)
        return location_fail(figure->location, error,
                             "%s has another unit, \"better\" or \"combine\" on line %u; make "
                             "them agree, or use another name",
                             figure->metric, first->location.line);
    return g_hash_table_size(loader->figures) <= FIGURES_MAX ||
           location_fail(figure->location, error, "a scenario may name at most %d metrics",
                         FIGURES_MAX);
}

gboolean load_figures(ScenarioLoader *loader, const YamlNode *node, Work *work, GError **error)
{
    if (!yaml_check_map(node, NULL, error))
        return FALSE;
    work->figure_count = node ? node->count : 0;
    if (work->figure_count == 0)
        return TRUE;

    FigureSpec *figures = loader_keep(loader, g_new(FigureSpec, node->count));
    work->figures = figures;
    for (guint i = 0; i < node->count; i++) {
        const char *name = node->keys[i]->text;
        if (!g_regex_match_simple("^[\\w.-]{1,64}\\z", name, G_REGEX_RAW, 0))
            return yaml_fail(node->keys[i], error,
                             "a metric's name is up to 64 letters, digits, \"_\", \"-\" and \".\"");
        figures[i] = (FigureSpec){.metric = loader_format(loader, FIGURE_PREFIX "%s", name),
                                  .unit = "",
                                  .scale = 1,
                                  .location = node->items[i]->location};
        if (g_str_has_suffix(figures[i].metric, "." FIGURE_ELAPSED))
            return yaml_fail(node->keys[i], error,
                             "\"" FIGURE_ELAPSED "\" is the time that coldread measures; use "
                             "another name");
        if (!load_figure(loader, node->items[i], &figures[i], error) ||
            !register_figure(loader, &figures[i], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean reports(const Work *work, const char *metric)
{
    g_autofree char *elapsed = g_strconcat(FIGURE_PREFIX, work->name, "." FIGURE_ELAPSED, NULL);

    for (guint i = 0; i < work->figure_count; i++)
        if (g_str_equal(work->figures[i].metric, metric))
            return TRUE;
    return !work->kind &&
           (g_str_equal(metric, elapsed) || g_str_equal(metric, FIGURE_PREFIX FIGURE_ELAPSED));
}

gboolean figures_place_expectation(ScenarioLoader *loader, const YamlNode *node,
                                   Expectation *expectation, GError **error)
{
    const GPtrArray *all = loader->scenario->work;
    const Work *first = NULL;
    gboolean in_one_place = TRUE;

    if (!g_str_has_prefix(expectation->name, FIGURE_PREFIX))
        return TRUE;
    if (!loader_spend(loader, node, all->len, error))
        return FALSE;
    for (guint i = 0; i < all->len; i++) {
        const Work *work = all->pdata[i];
        if (!reports(work, expectation->name))
            continue;
        if (expectation->cgroup
                ? work->cgroup && cgroup_glob_matches(expectation->cgroup, work->cgroup)
                : !work->cgroup)
            return TRUE;
        first = first ? first : work;
        in_one_place &= g_strcmp0(first->cgroup, work->cgroup) == 0;
    }
    /* The judge refuses an unknown metric, and suggests the nearest. */
    if (!first)
        return TRUE;
    if (expectation->cgroup)
        return yaml_fail(node, error, "no command in %s reports %s; one %s%s does",
                         expectation->cgroup, expectation->name,
                         first->cgroup ? "in " : "outside the workload",
                         first->cgroup ? first->cgroup : "");
    expectation->cgroup = first->cgroup;
    return in_one_place ||
           yaml_fail(node, error, "commands in several cgroups report %s; say which \"cgroup\"",
                     expectation->name);
}
