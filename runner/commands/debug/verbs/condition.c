#include "runner/commands/debug/verbs/condition.h"

#include "runner/base/cgroup_paths.h"
#include "runner/base/text.h"
#include "runner/commands/debug/motion.h"
#include "runner/commands/debug/verbs/words.h"

#define WITHIN " within "
#define TEST_FORMAT "(%s) != 0"

static gboolean is_glob(const char *text)
{
    return text && !cgroup_glob_is_plain(text);
}

static gboolean parse_bound(Condition *condition, const char *text, GError **error)
{
    const Metric *metric = condition->metric;
    if (metric->kind == METRIC_SHARE)
        return units_parse_share(text, &condition->bound, error);
    Quantity quantity;
    if (!units_parse_quantity(text, &quantity, error))
        return FALSE;
    condition->bound = quantity.value;
    gboolean is_time = g_str_equal(metric->unit, "us");
    if (quantity.value == 0 ||
        (quantity.kind != QUANTITY_PERCENT && is_time == (quantity.kind == QUANTITY_DURATION)))
        return TRUE;
    return runner_fail(error, RUNNER_ERROR_USAGE, "%s takes %s, not \"%s\"", metric->name,
                       is_time ? "a time, such as 10ms" : "a number", text);
}

static gboolean parse_comparison(Condition *condition, const char *text, const Ledger *ledger,
                                 GError **error)
{
    const char *sign = strpbrk(text, "<>=!");
    g_autofree char *left = g_strndup(text, sign - text),
                    *symbol = g_strndup(sign, strspn(sign, "<>=!"));
    const char *rest = left;
    g_autofree char *first = take_word(&rest), *second = take_word(&rest);
    const char *bound = sign + strlen(symbol);
    if (*rest || !*first || !*bound ||
        !g_strv_contains(WORDS("<", "<=", "=", "==", "!=", ">=", ">"), symbol))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "write it as [CGROUP] METRIC > VALUE, as in: until web cpu.some > 50%%");
    condition->kind = CONDITION_METRIC;
    condition->text = *second ? g_strdup(first) : NULL;
    condition->below = strchr("<!", symbol[0]) != NULL;
    condition->above = strchr(">!", symbol[0]) != NULL;
    condition->equal = symbol[0] != '!' && strchr(symbol, '=');
    if (!is_glob(condition->text) && !find_subject(ledger, condition->text, error))
        return FALSE;

    const char *name = *second ? second : first;
    condition->metric = ledger_metric(ledger, name);
    if (!condition->metric) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint i = 0; i < ledger->metrics->len; i++)
            g_ptr_array_add(names, ((Metric *)ledger->metrics->pdata[i])->name);
        return fail_unknown(error, "metric", name, names);
    }
    if (condition->metric->absent)
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s is absent: %s", name,
                           condition->metric->absent);
    return parse_bound(condition, bound + strspn(bound, " \t"), error);
}

char *condition_split_within(const char *text, guint64 *within_us, GError **error)
{
    const char *within = g_strrstr(text, WITHIN);
    if (within && !units_parse_duration(within + strlen(WITHIN), within_us, error))
        return NULL;
    if (within && !*within_us) {
        (void)runner_fail(error, RUNNER_ERROR_USAGE, "within takes a time above zero");
        return NULL;
    }
    return g_strstrip(g_strndup(text, within ? (size_t)(within - text) : strlen(text)));
}

gboolean condition_parse(Condition *condition, const char *text, const Ledger *ledger,
                         GError **error)
{
    g_autofree char *what = condition_split_within(text, &condition->within_us, error);
    if (!what)
        return FALSE;
    if (what[0] == '(') {
        condition->kind = CONDITION_EXPRESSION;
        condition->text = g_steal_pointer(&what);
        return TRUE;
    }
    if (strpbrk(what, "<>=!"))
        return parse_comparison(condition, what, ledger, error);
    condition->kind = g_str_equal(what, "failure") ? CONDITION_FAILURE : CONDITION_TIME;
    return condition->kind == CONDITION_FAILURE ||
           units_parse_duration(what, &condition->at_us, NULL) ||
           runner_fail(error, RUNNER_ERROR_USAGE,
                       "until takes a comparison (web cpu.some > 50%%), \"failure\", a time (2s), "
                       "or an expression in parentheses");
}

void condition_clear(Condition *condition)
{
    g_free(condition->text);
}

/* Shares and levels are judged at this freeze; counts and percentiles over the run so far. */
static char *match(const Condition *condition, const Ledger *ledger, const Subject *subject)
{
    const Metric *metric = condition->metric;
    const Series *series = ledger_series(subject, metric);
    if (!series || series->absent || series->freeze != ledger->freeze)
        return NULL;
    gboolean instant = metric->kind == METRIC_SHARE || metric->kind == METRIC_LEVEL;
    double value = instant ? series->latest : summary_value(&series->whole, metric);
    if (!(condition->below && value < condition->bound) &&
        !(condition->equal && value == condition->bound) &&
        !(condition->above && value > condition->bound))
        return NULL;
    g_autofree char *figure = metric->kind == METRIC_SHARE ? g_strdup_printf("%.1f%%", value * 100)
                              : g_str_equal(metric->unit, "us") ? text_duration(value)
                                                                : g_strdup_printf("%.10g", value);
    return g_strdup_printf("%s %s is %s", subject->path ? subject->path : "system", metric->name,
                           figure);
}

char *condition_find_match(const Condition *condition, const Ledger *ledger)
{
    if (!is_glob(condition->text)) {
        const Subject *subject = find_subject(ledger, condition->text, NULL);
        return subject ? match(condition, ledger, subject) : NULL;
    }
    char *found = NULL;
    for (guint i = 0; !found && i < ledger->live->len; i++) {
        const Subject *subject = ledger->live->pdata[i];
        if (cgroup_glob_matches(condition->text, subject->path))
            found = match(condition, ledger, subject);
    }
    return found;
}

gboolean condition_check(Debugger *debugger, const char *text, GError **error)
{
    g_autofree char *test = g_strdup_printf(TEST_FORMAT, text);
    /* The columns in the first one's errors are those that the user typed. */
    g_autoptr(ExprResult) alone =
        debugger_look(debugger, error) ? expr_type(debugger->scope, text, error) : NULL;
    g_autoptr(ExprResult) compared = alone ? expr_type(debugger->scope, test, error) : NULL;
    return compared != NULL;
}

char *condition_test(ExprScope *scope, const char *text, GArray *reads, GError **error)
{
    g_autofree char *test = g_strdup_printf(TEST_FORMAT, text);
    g_autoptr(ExprResult) result = expr_evaluate_reads(scope, test, reads, error);
    for (guint cpu = 0; result && cpu < result->values->len; cpu++) {
        double truth;
        if (typed_value_number(&g_array_index(result->values, ExprValue, cpu).typed, &truth) &&
            truth)
            return result->per_cpu ? g_strdup_printf("%s holds on CPU %u", text, cpu)
                                   : g_strdup_printf("%s holds", text);
    }
    return NULL;
}
