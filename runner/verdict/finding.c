#include "runner/verdict/finding.h"

#include "runner/util/text.h"

#include <math.h>

static const struct {
    const char *name;
    const char *example;
    guint kinds; /* a bit for each QuantityKind that it takes */
} units[] = {
    [FIGURE_NUMBER] = {"", "a number", 1 << QUANTITY_PLAIN | 1 << QUANTITY_SIZE},
    [FIGURE_SHARE] = {"share", "a share such as 90%", 1 << QUANTITY_PLAIN | 1 << QUANTITY_PERCENT},
    [FIGURE_US] = {"us", "a duration such as 50ms", 1 << QUANTITY_DURATION},
    [FIGURE_RATIO] = {"ratio", "a ratio such as 2.5", 1 << QUANTITY_PLAIN | 1 << QUANTITY_PERCENT},
};

static gboolean take_bound(const Bound *bound, FigureUnit unit, double *out, GError **error)
{
    const Quantity *quantity = &bound->quantity;

    *out = bound->node ? quantity->value : NAN;
    if (!bound->node || quantity->value == 0)
        return TRUE;
    /* "max: 90" was meant as a percentage, and could never fail. */
    gboolean bare_percent = unit == FIGURE_SHARE && quantity->kind == QUANTITY_PLAIN &&
                            !bound->per_cpu && (quantity->value > 1 || quantity->value < 0);
    return ((units[unit].kinds >> quantity->kind & 1) && !bare_percent) ||
           yaml_fail(bound->node, error, "expected %s, found \"%s\"", units[unit].example,
                     bound->node->text);
}

gboolean limits_init(Limits *limits, const Expectation *expectation, FigureUnit unit,
                     GError **error)
{
    limits->unit = unit;
    return take_bound(&expectation->min, unit, &limits->min, error) &&
           take_bound(&expectation->max, unit, &limits->max, error);
}

double limits_margin(const Limits *limits, double value)
{
    return fmin(value - limits->min, limits->max - value); /* fmin() passes over a NaN */
}

/* "25.5%", "1.20 s". */
static char *figure_text(FigureUnit unit, double value)
{
    if (unit == FIGURE_US)
        return text_duration(value);
    if (unit == FIGURE_SHARE)
        return g_strdup_printf("%.4g%%", value * 100);
    return g_strdup_printf(fabs(value) >= 1000 ? "%.0f" : "%.4g", value);
}

static void finding_free(void *data)
{
    Finding *finding = data;

    g_free(finding->cgroup);
    g_free(finding->title);
    g_free(finding->reason);
    g_free(finding);
}

GPtrArray *findings_new(void)
{
    return g_ptr_array_new_with_free_func(finding_free);
}

static void append_figure(GString *title, const Expectation *expectation)
{
    static const char *const words[STATISTIC_PERCENTILE + 1] = {
        [STATISTIC_PEAK] = " peak", [STATISTIC_LOWEST] = " lowest", [STATISTIC_TOTAL] = " total"};

    if (words[expectation->statistic])
        g_string_append(title, words[expectation->statistic]);
    if (expectation->statistic == STATISTIC_PERCENTILE)
        g_string_append_printf(title, " p%g", expectation->percentile * 100);
    if (expectation->window_us) {
        g_autofree char *window = text_duration((double)expectation->window_us);
        g_string_append_printf(title, " over %s", window);
    }
    if (expectation->ratio_to)
        g_string_append_printf(title, " relative to %s", expectation->ratio_to);
}

static char *make_title(const Expectation *expectation, const char *cgroup)
{
    GString *title = g_string_new("");

    if (expectation->kind == EXPECT_METRIC) {
        g_string_printf(title, "%s %s", cgroup ? cgroup : "the machine's", expectation->name);
        append_figure(title, expectation);
    } else if (expectation->kind == EXPECT_CHECK) {
        g_string_printf(title, "%s%s%s", expectation->name, cgroup ? " of " : "",
                        cgroup ? cgroup : "");
    } else {
        g_string_printf(title, "the console's count of %s", expectation->name);
    }
    if (expectation->phase)
        g_string_append_printf(title, " in phase %s", expectation->phase);
    return g_string_free(title, FALSE);
}

static char *make_reason(const Finding *finding, const char *detail)
{
    const Limits *limits = &finding->limits;

    if (isnan(finding->value))
        return g_strdup_printf("%s cannot be judged: %s", finding->title, detail);

    gboolean low = finding->value < limits->min;
    g_autofree char *value = figure_text(limits->unit, finding->value);
    g_autofree char *bound = figure_text(limits->unit, low ? limits->min : limits->max);
    return g_strdup_printf("%s%s is %s, %s of %s%s%s", finding->title,
                           finding->expectation->phase ? "" : " in the whole run", value,
                           low ? "below the min" : "above the max", bound, detail ? ": " : "",
                           detail ? detail : "");
}

Finding *findings_add(GPtrArray *findings, const Expectation *expectation, const Limits *limits,
                      const char *cgroup, double value, const char *detail)
{
    Finding *finding = g_new(Finding, 1);

    *finding = (Finding){
        .expectation = expectation,
        .limits = *limits,
        .cgroup = g_strdup(cgroup),
        .title = make_title(expectation, cgroup),
        .value = value,
        .held = limits_margin(limits, value) >= 0,
    };
    finding->reason = finding->held ? NULL : make_reason(finding, detail);
    g_ptr_array_add(findings, finding);
    return finding;
}

static double margin_of(const Finding *finding)
{
    return isnan(finding->value) ? -INFINITY : limits_margin(&finding->limits, finding->value);
}

static int compare_findings(const void *a, const void *b)
{
    double first = margin_of(*(Finding *const *)a), second = margin_of(*(Finding *const *)b);
    return (first > second) - (first < second);
}

void findings_sort(GPtrArray *findings)
{
    g_ptr_array_sort(findings, compare_findings);
}

static char *make_text(const Finding *finding)
{
    const Limits *limits = &finding->limits;
    g_autofree char *min = isnan(limits->min) ? NULL : figure_text(limits->unit, limits->min);
    g_autofree char *max = isnan(limits->max) ? NULL : figure_text(limits->unit, limits->max);

    if (min && max)
        return g_strdup_printf("%s from %s to %s", finding->title, min, max);
    if (!min && !max)
        return g_strdup(finding->title);
    return g_strdup_printf("%s at %s %s", finding->title, min ? "least" : "most", min ? min : max);
}

void finding_write(const Finding *finding, JsonOut *out)
{
    g_autofree char *text = make_text(finding);

    json_out_object(out, NULL);
    json_out_string(out, "text", text);
    json_out_string(out, "cgroup", finding->cgroup);
    json_out_string(out, "metric", finding->expectation->name);
    json_out_string(out, "phase", finding->expectation->phase);
    json_out_number(out, "value", finding->value);
    json_out_number(out, "min", finding->limits.min);
    json_out_number(out, "max", finding->limits.max);
    json_out_string(out, "unit", units[finding->limits.unit].name);
    json_out_bool(out, "held", finding->held);
    json_out_string(out, "reason", finding->reason);
    json_out_end(out);
}
