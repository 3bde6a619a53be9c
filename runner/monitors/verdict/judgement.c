#include "runner/monitors/verdict/judgement.h"

#include "runner/base/text.h"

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

    *out = bound->written.text ? quantity->value : NAN;
    if (!bound->written.text || quantity->value == 0)
        return TRUE;
    /* "max: 90" was meant as a percentage, and could never fail. */
    gboolean bare_percent = unit == FIGURE_SHARE && quantity->kind == QUANTITY_PLAIN &&
                            !bound->per_cpu && (quantity->value > 1 || quantity->value < 0);
    return ((units[unit].kinds >> quantity->kind & 1) && !bare_percent) ||
           location_fail(bound->written.location, error, "expected %s, found \"%s\"",
                         units[unit].example, bound->written.text);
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

static void judgement_free(void *data)
{
    Judgement *judgement = data;

    g_free(judgement->cgroup);
    g_free(judgement->title);
    g_free(judgement->reason);
    g_free(judgement);
}

GPtrArray *judgements_new(void)
{
    return g_ptr_array_new_with_free_func(judgement_free);
}

static char *make_title(const Expectation *expectation, const char *cgroup)
{
    static const char *const words[STATISTIC_PERCENTILE + 1] = {
        [STATISTIC_PEAK] = " peak", [STATISTIC_LOWEST] = " lowest", [STATISTIC_TOTAL] = " total"};
    GString *title = g_string_new("");

    if (expectation->kind == EXPECT_METRIC) {
        g_string_printf(title, "%s %s", cgroup ? cgroup : "the machine's", expectation->name);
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

static char *make_reason(const Judgement *judgement, const char *detail)
{
    const Limits *limits = &judgement->limits;

    if (isnan(judgement->value))
        return g_strdup_printf("%s cannot be judged: %s", judgement->title, detail);

    gboolean low = judgement->value < limits->min;
    g_autofree char *value = figure_text(limits->unit, judgement->value);
    g_autofree char *bound = figure_text(limits->unit, low ? limits->min : limits->max);
    return g_strdup_printf("%s%s is %s, %s of %s%s%s", judgement->title,
                           judgement->expectation->phase ? "" : " in the whole run", value,
                           low ? "below the min" : "above the max", bound, detail ? ": " : "",
                           detail ? detail : "");
}

Judgement *judgements_add(GPtrArray *judgements, const Expectation *expectation,
                          const Limits *limits, const char *cgroup, double value,
                          const char *detail)
{
    Judgement *judgement = g_new(Judgement, 1);

    *judgement = (Judgement){
        .expectation = expectation,
        .limits = *limits,
        .cgroup = g_strdup(cgroup),
        .title = make_title(expectation, cgroup),
        .value = value,
        .held = limits_margin(limits, value) >= 0,
    };
    judgement->reason = judgement->held ? NULL : make_reason(judgement, detail);
    g_ptr_array_add(judgements, judgement);
    return judgement;
}

static double margin_of(const Judgement *judgement)
{
    return isnan(judgement->value) ? -INFINITY
                                   : limits_margin(&judgement->limits, judgement->value);
}

static int compare_judgements(const void *a, const void *b)
{
    double first = margin_of(*(Judgement *const *)a), second = margin_of(*(Judgement *const *)b);
    return (first > second) - (first < second);
}

void judgements_sort(GPtrArray *judgements)
{
    g_ptr_array_sort(judgements, compare_judgements);
}

void judgement_write(const Judgement *judgement, JsonOut *out)
{
    const Limits *limits = &judgement->limits;
    g_autofree char *min = isnan(limits->min) ? NULL : figure_text(limits->unit, limits->min);
    g_autofree char *max = isnan(limits->max) ? NULL : figure_text(limits->unit, limits->max);
    g_autoptr(GString) text = g_string_new(judgement->title);

    if (min && max)
        g_string_append_printf(text, " from %s to %s", min, max);
    else if (min || max)
        g_string_append_printf(text, " at %s %s", min ? "least" : "most", min ? min : max);

    json_out_object(out, NULL);
    json_out_string(out, "text", text->str);
    json_out_string(out, "cgroup", judgement->cgroup);
    json_out_string(out, "metric", judgement->expectation->name);
    json_out_string(out, "phase", judgement->expectation->phase);
    json_out_number(out, "value", judgement->value);
    json_out_number(out, "min", judgement->limits.min);
    json_out_number(out, "max", judgement->limits.max);
    json_out_string(out, "unit", units[judgement->limits.unit].name);
    json_out_bool(out, "held", judgement->held);
    json_out_string(out, "reason", judgement->reason);
    json_out_end(out);
}
