#include "runner/scenario/expectation.h"

#include "runner/base/error.h"
#include "runner/scenario/load/loader.h"

static const char *const check_names[] = {
    [CHECK_NO_STARVATION] = "no-starvation",
    [CHECK_FAIRNESS] = "fairness",
    [CHECK_CPUSET_ISOLATION] = "cpuset-isolation",
    [CHECK_NO_IDLE_CPU] = "no-idle-cpu",
    NULL,
};

const char *const fault_kind_names[] = {
    [FAULT_OOPS] = "oops",
    [FAULT_WARNING] = "warning",
    [FAULT_LOCKDEP] = "lockdep",
    [FAULT_RCU_STALL] = "rcu-stall",
    [FAULT_SOFT_LOCKUP] = "soft-lockup",
    [FAULT_HUNG_TASK] = "hung-task",
    [FAULT_OOM_KILL] = "oom-kill",
    NULL,
};

/* The bound of a command's figure may carry the figure's unit, and is in that unit without one. */
static gboolean parse_figure_bound(const FigureSpec *figure, const char *text, Quantity *out,
                                   GError **error)
{
    gboolean is_size = g_str_has_prefix(figure->unit, "bytes");
    gboolean is_time = g_str_equal(figure->unit, "us");
    const char *suffix = is_size ? figure->unit + strlen("bytes") : is_time ? "" : figure->unit;
    g_autofree char *number =
        g_strndup(text, strlen(text) - (g_str_has_suffix(text, suffix) ? strlen(suffix) : 0));

    if (!units_parse_quantity(number, out, error))
        return FALSE;
    if (out->kind == QUANTITY_PLAIN)
        *out = (Quantity){.kind = is_time ? QUANTITY_DURATION : QUANTITY_PLAIN,
                          .value = out->value * figure->scale};
    return out->kind != QUANTITY_SIZE || is_size ||
           runner_fail(error, RUNNER_ERROR_USAGE, "\"%.80s\" is a size, and %s is not", text,
                       figure->metric);
}

/* @figure is NULL unless the bound is on one of a command's `metrics`. */
static gboolean load_bound(ScenarioLoader *loader, const YamlNode *node, const FigureSpec *figure,
                           Bound *bound, GError **error)
{
    const char *text = NULL;

    if (!node)
        return TRUE;
    /* Of `{kvm: 5ms, tcg: 20ms}`, take the one that applies. */
    if (node->kind == YAML_MAP) {
        if (!yaml_check_map(node, WORDS("kvm", "tcg"), error) ||
            !yaml_require(node, "kvm", error) || !yaml_require(node, "tcg", error))
            return FALSE;
        loader->scenario->differs_when_emulated = TRUE;
        node = yaml_get(node, loader->emulated ? "tcg" : "kvm");
    }
    if (!yaml_string(node, &text, error))
        return FALSE;
    g_auto(GStrv) parts = g_regex_split_simple("\\s*per[ _-]*cpu$", text, G_REGEX_CASELESS, 0);
    bound->written = (Literal){.text = text, .location = node->location};
    bound->per_cpu = g_strv_length(parts) > 1;
    text = bound->per_cpu ? parts[0] : text;
    if (!(figure ? parse_figure_bound(figure, text, &bound->quantity, error)
                 : units_parse_quantity(text, &bound->quantity, error)))
        return yaml_locate(node, error);
    if (bound->per_cpu)
        bound->quantity.value *= vm_shape_cpus(&loader->scenario->shape);
    return TRUE;
}

static gboolean load_bounds(ScenarioLoader *loader, const YamlNode *node, Expectation *expectation,
                            GError **error)
{
    Bound *min = &expectation->min, *max = &expectation->max;
    const FigureSpec *figure =
        yaml_get(node, "ratio_to") ? NULL : g_hash_table_lookup(loader->figures, expectation->name);

    if (!load_bound(loader, yaml_get(node, "min"), figure, min, error) ||
        !load_bound(loader, yaml_get(node, "max"), figure, max, error))
        return FALSE;
    /* Of a duration and a percentage one is in the wrong unit, which the metric's judge will say.
     */
    gboolean comparable = min->quantity.kind == max->quantity.kind ||
                          min->quantity.kind == QUANTITY_PLAIN ||
                          max->quantity.kind == QUANTITY_PLAIN;
    if (min->written.text && max->written.text && comparable &&
        min->quantity.value > max->quantity.value)
        return location_fail(min->written.location, error, "the min, %s, is above the max, %s",
                             min->written.text, max->written.text);
    return TRUE;
}

/* Built-in work may make cgroups below its own, and a command may make them anywhere, so such a
 * path is taken on trust. So is any glob: one that matches nothing fails the run. */
static gboolean may_appear(const ScenarioLoader *loader, const char *path)
{
    if (!cgroup_glob_is_plain(path))
        return TRUE;
    for (guint i = 0; i < loader->scenario->work->len; i++) {
        const Work *work = loader->scenario->work->pdata[i];
        if (!work->kind || cgroup_path_is_within(path, work->cgroup))
            return TRUE;
    }
    return FALSE;
}

static gboolean load_cgroup(ScenarioLoader *loader, const YamlNode *node, const char **out,
                            GError **error)
{
    if (!node)
        return TRUE;
    if (!yaml_string(node, out, error) || !(*out = loader_cgroup_path(loader, node, *out, error)))
        return FALSE;
    if (g_hash_table_contains(loader->by_path, *out) || may_appear(loader, *out))
        return TRUE;
    g_autoptr(GPtrArray) found = model_match(loader, node, TRUE, error);
    return found != NULL;
}

static gboolean load_scope(ScenarioLoader *loader, const YamlNode *node, Expectation *expectation,
                           GError **error)
{
    const YamlNode *phase = yaml_get(node, "phase");

    if (!load_cgroup(loader, yaml_get(node, "cgroup"), &expectation->cgroup, error) ||
        !yaml_string(phase, &expectation->phase, error))
        return FALSE;
    if (!phase || g_hash_table_contains(loader->phases, expectation->phase))
        return TRUE;
    g_autofree void *phases = g_hash_table_get_keys_as_array(loader->phases, NULL);
    return yaml_fail_unknown(phase, "phase", expectation->phase, phases, error);
}

static gboolean load_statistic(const YamlNode *node, Expectation *expectation, GError **error)
{
    guint statistic = STATISTIC_VALUE;

    expectation->statistic_is_written = node != NULL;
    if (node && node->text[0] == 'p' && g_ascii_isdigit(node->text[1])) {
        char *end;
        expectation->statistic = STATISTIC_PERCENTILE;
        expectation->percentile = g_ascii_strtod(node->text + 1, &end) / 100;
        return (!*end && expectation->percentile > 0 && expectation->percentile <= 1) ||
               yaml_fail(node, error, "expected a percentile such as p50 or p99.9");
    }
    /* The last word, in the place of STATISTIC_PERCENTILE, shows the form of those. */
    if (!yaml_choice(node, "figure", WORDS("value", "peak", "lowest", "total", "p99"), &statistic,
                     error))
        return FALSE;
    expectation->statistic = statistic;
    expectation->percentile = 0.99;
    return TRUE;
}

static gboolean check_metric_form(const ScenarioLoader *loader, const YamlNode *node,
                                  const Expectation *expectation, GError **error)
{
    const YamlNode *window = yaml_get(node, "window");
    const YamlNode *ratio_to = yaml_get(node, "ratio_to");

    if (!expectation->min.written.text && !expectation->max.written.text)
        return yaml_fail(node, error, "an expectation needs a min, a max, or both");
    if (window &&
        (expectation->window_us == 0 ||
         expectation->window_us > MAX(loader->written_duration_us, loader->scenario->duration_us)))
        return yaml_fail(window, error, "a window must be above zero, and fit in the run");
    if (window && (expectation->statistic >= STATISTIC_TOTAL || ratio_to))
        return yaml_fail(window, error, "a window does not go with a total, percentile or ratio");
    if (ratio_to && (!expectation->cgroup || !cgroup_glob_is_plain(expectation->ratio_to)))
        return yaml_fail(ratio_to, error,
                         "a ratio needs a \"cgroup\", and one cgroup to divide by");
    if (ratio_to && g_str_equal(expectation->cgroup, expectation->ratio_to))
        return yaml_fail(ratio_to, error, "a ratio needs another cgroup to divide by");
    return TRUE;
}

static gboolean load_metric(ScenarioLoader *loader, const YamlNode *node, Expectation *expectation,
                            GError **error)
{
    const YamlNode *metric = yaml_get(node, "metric");

    if (metric)
        expectation->metric_location = metric->location;
    return yaml_check_map(node,
                          WORDS("metric", "cgroup", "phase", "min", "max", "of", "window",
                                "ratio_to", "check", "console"),
                          error) &&
           yaml_require(node, "metric", error) && yaml_string(metric, &expectation->name, error) &&
           load_scope(loader, node, expectation, error) &&
           figures_place_expectation(loader, node, expectation, error) &&
           load_bounds(loader, node, expectation, error) &&
           load_statistic(yaml_get(node, "of"), expectation, error) &&
           yaml_duration(yaml_get(node, "window"), &expectation->window_us, error) &&
           load_cgroup(loader, yaml_get(node, "ratio_to"), &expectation->ratio_to, error) &&
           check_metric_form(loader, node, expectation, error);
}

static gboolean load_check(ScenarioLoader *loader, const YamlNode *node, Expectation *expectation,
                           GError **error)
{
    guint check = 0;

    if (!yaml_check_map(node, WORDS("check", "cgroup", "phase", "max"), error) ||
        !yaml_choice(yaml_get(node, "check"), "check", check_names, &check, error))
        return FALSE;
    expectation->kind = EXPECT_CHECK;
    expectation->check = check;
    expectation->name = check_names[check];
    return load_scope(loader, node, expectation, error) &&
           load_bounds(loader, node, expectation, error);
}

static gboolean load_console(ScenarioLoader *loader, const YamlNode *node, Expectation *expectation,
                             GError **error)
{
    guint fault = 0, count;

    if (!yaml_check_map(node, WORDS("console", "min", "max"), error) ||
        !yaml_choice(yaml_get(node, "console"), "console fault", fault_kind_names, &fault, error))
        return FALSE;
    expectation->kind = EXPECT_CONSOLE;
    expectation->fault = fault;
    expectation->name = fault_kind_names[fault];
    return yaml_uint(yaml_get(node, "min"), 0, G_MAXINT, &count, error) &&
           yaml_uint(yaml_get(node, "max"), 0, G_MAXINT, &count, error) &&
           load_bounds(loader, node, expectation, error);
}

gboolean load_expectations(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    if (yaml_length(node) > SCENARIO_MAX_EXPECTATIONS)
        return yaml_fail(node, error, "a scenario may have at most %d expectations; use globs",
                         SCENARIO_MAX_EXPECTATIONS);
    for (guint i = 0; i < yaml_length(node); i++) {
        const YamlNode *item = yaml_item(node, i);
        Expectation expectation = {.location = item->location};
        gboolean loaded;
        if (yaml_get(item, "check"))
            loaded = load_check(loader, item, &expectation, error);
        else if (yaml_get(item, "console"))
            loaded = load_console(loader, item, &expectation, error);
        else
            loaded = load_metric(loader, item, &expectation, error);
        if (!loaded)
            return FALSE;
        g_array_append_val(loader->scenario->expect, expectation);
    }
    return TRUE;
}
