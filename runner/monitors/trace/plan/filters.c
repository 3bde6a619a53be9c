/* Compiles filters. Each has a set of its own, which the functions of a glob share. */
#include "runner/monitors/trace/plan/compiler.h"

#include <string.h>

/* The path from the cgroup mount, with a slash at each end, that a value of matchCgroups means. */
static char *cgroup_path(const char *root, const char *value)
{
    g_autofree char *base = g_strconcat("/", root, NULL);
    g_autofree char *path = g_canonicalize_filename(value, base);
    return g_strconcat(path, path[1] ? "/" : "", NULL);
}

static gboolean add_string(PolicyCompiler *compiler, const PolicyFilter *filter,
                           const Literal *value, guint set, GError **error)
{
    gboolean is_cgroup = filter->subject == FILTER_CGROUP;
    g_autofree char *text =
        is_cgroup ? cgroup_path(compiler->guest->root, value->text) : g_strdup(value->text);
    size_t length = strlen(text);
    if (length >= TRACE_TEXT_BYTES)
        return location_fail(value->location, error,
                             "this cgroup's whole path is %zu bytes long; the limit is %d", length,
                             TRACE_TEXT_BYTES - 1);
    if (filter->operation == OPERATOR_POSTFIX)
        g_strreverse(text);
    gboolean whole = filter->operation == OPERATOR_EQUAL && !is_cgroup;
    TraceString string = {.set = set, .text = {.bits = 8 * (length + whole)}};
    memcpy(string.text.bytes, text, length + 1);
    g_array_append_val(compiler->plan->tables[TRACE_TABLE_STRINGS], string);
    return TRUE;
}

static gboolean find_set(PolicyCompiler *compiler, const PolicyFilter *filter, gboolean textual,
                         __u64 *set, GError **error)
{
    GHashTable *sets = textual ? compiler->string_sets : compiler->number_sets;
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(sets, filter));
    *set = known ? known - 1 : g_hash_table_size(sets);
    if (known)
        return TRUE;
    for (guint i = 0; i < filter->values->len; i++) {
        if (!textual) {
            TraceNumber number = {.set = *set, .value = filter_number(filter, i)};
            g_array_append_val(compiler->plan->tables[TRACE_TABLE_NUMBERS], number);
        } else if (!add_string(compiler, filter, filter_value(filter, i), *set, error)) {
            return FALSE;
        }
    }
    g_hash_table_insert(sets, (void *)filter, GUINT_TO_POINTER(*set + 1));
    return TRUE;
}

/* The one number that passes whatever any of the filter's values passes. */
static guint64 widest_operand(const PolicyFilter *filter, ValueType type)
{
    guint64 bias = (guint64)(type.is_signed != 0) << 63, operand = filter_number(filter, 0);
    for (guint i = 1; i < filter->values->len; i++) {
        guint64 value = filter_number(filter, i);
        if (filter->operation == OPERATOR_MASK)
            operand |= value;
        else if (((value ^ bias) < (operand ^ bias)) == (filter->operation == OPERATOR_GREATER))
            operand = value;
    }
    return operand;
}

static guint source_of(const PolicyFilter *filter)
{
    static const guint sources[] = {[FILTER_PID] = TRACE_SOURCE_TASK,
                                    [FILTER_CGROUP] = TRACE_SOURCE_CGROUP,
                                    [FILTER_BINARY] = TRACE_SOURCE_BINARY,
                                    [FILTER_RETURN] = TRACE_SOURCE_RETURN};
    return filter->subject == FILTER_ARG ? filter->arg : sources[filter->subject];
}

static TraceTest test_of(const PolicyFilter *filter, gboolean textual)
{
    static const TraceTest tests[] = {
        [OPERATOR_EQUAL] = TRACE_TEST_NUMBER_IN, [OPERATOR_PREFIX] = TRACE_TEST_HEAD_IN,
        [OPERATOR_POSTFIX] = TRACE_TEST_TAIL_IN, [OPERATOR_MASK] = TRACE_TEST_MASK,
        [OPERATOR_GREATER] = TRACE_TEST_GREATER, [OPERATOR_LESS] = TRACE_TEST_LESS,
    };
    if (filter->subject == FILTER_PID)
        return TRACE_TEST_PID_IN;
    return textual && filter->operation == OPERATOR_EQUAL ? TRACE_TEST_HEAD_IN
                                                          : tests[filter->operation];
}

gboolean compiler_add_filters(PolicyCompiler *compiler, const PolicyHook *hook,
                              const ValueType *types, TraceProbe *probe, GError **error)
{
    probe->first_filter = compiler->plan->tables[TRACE_TABLE_FILTERS]->len;
    probe->filter_count = 0;
    for (guint i = 0; i < hook->filters->len; i++) {
        const PolicyFilter *filter = &g_array_index(hook->filters, PolicyFilter, i);
        if ((filter->subject == FILTER_RETURN) != (probe->role == TRACE_ROLE_EXIT))
            continue;
        ValueType type = types[source_of(filter)];
        if (!filter_check(filter, type, error))
            return FALSE;
        gboolean textual = filter_is_textual(filter, type);
        TraceFilter out = {.test = test_of(filter, textual),
                           .source = source_of(filter),
                           .negate = filter->negate,
                           .follow_forks = filter->follow_forks,
                           .in_namespace = filter->in_namespace,
                           .whole = filter->operation == OPERATOR_EQUAL,
                           .selector = 1U << filter->selector};
        if (filter->operation >= OPERATOR_MASK)
            out.operand = widest_operand(filter, type);
        else if (!find_set(compiler, filter, textual, &out.operand, error))
            return FALSE;
        g_array_append_val(compiler->plan->tables[TRACE_TABLE_FILTERS], out);

        TraceConfig *config = &compiler->plan->header.config;
        config->uses_sets |= textual;
        config->uses_tails |= out.test == TRACE_TEST_TAIL_IN;
        config->uses_pids |= out.test == TRACE_TEST_PID_IN;
        config->uses_paths |= probe->fetches[out.source].kind >= TRACE_FETCH_FILE;
        probe->filter_count++;
    }
    return TRUE;
}
