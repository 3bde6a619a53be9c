#include "runner/scenario/shapes.h"

#include "host/base/suggest.h"
#include "runner/base/error.h"
#include "runner/base/units.h"

G_STATIC_ASSERT(MACHINE_MAX_CPUS <= 64); /* a selection is one word of bits */

#define refuse(error, ...) runner_fail(error, RUNNER_ERROR_USAGE, __VA_ARGS__)

static const struct {
    const char *name;
    guint nodes, llcs, cores, threads;
} presets[] = {
    {"uni-1", 1, 1, 1, 1},   {"smp-2", 1, 1, 2, 1},   {"smp-4", 1, 1, 4, 1},
    {"smp-8", 1, 1, 8, 1},   {"smt-2", 1, 1, 1, 2},   {"smt-4", 1, 1, 2, 2},
    {"smt-8", 1, 1, 4, 2},   {"llc-4", 1, 2, 2, 1},   {"llc-8", 1, 2, 2, 2},
    {"llc-12", 1, 2, 3, 2},  {"llc-16", 1, 4, 2, 2},  {"numa-4", 2, 1, 2, 1},
    {"numa-8", 2, 1, 2, 2},  {"numa-16", 2, 2, 2, 2}, {"numa-32", 2, 2, 4, 2},
    {"numa-64", 4, 2, 4, 2},
};

char **shape_presets(void)
{
    char **names = g_new0(char *, G_N_ELEMENTS(presets) + 1);
    for (guint i = 0; i < G_N_ELEMENTS(presets); i++)
        names[i] = g_strdup(presets[i].name);
    return names;
}

guint shape_count(const VmShape *shape, const char *level)
{
    const char *levels[] = {"node", "llc", "core", "cpu"};
    const guint factors[] = {shape->nodes, shape->llcs, shape->cores, shape->threads};
    guint count = 1;

    for (guint i = 0; i < G_N_ELEMENTS(levels); i++) {
        count *= factors[i];
        if (g_ascii_strcasecmp(level, levels[i]) == 0)
            return count;
    }
    return 0;
}

gboolean shape_check(const VmShape *shape, GError **error)
{
    return vm_shape_cpus(shape) <= MACHINE_MAX_CPUS ||
           refuse(error, "%u nodes x %u LLCs x %u cores x %u threads are %u CPUs; the most is %d",
                  shape->nodes, shape->llcs, shape->cores, shape->threads, vm_shape_cpus(shape),
                  MACHINE_MAX_CPUS);
}

gboolean shape_resize(VmShape *shape, guint cpus, GError **error)
{
    guint group = shape->nodes * shape->llcs * shape->threads;

    if (cpus % group != 0)
        return refuse(error, "%u CPUs cannot be divided into %u nodes x %u LLCs x %u threads", cpus,
                      shape->nodes, shape->llcs, shape->threads);
    shape->cores = cpus / group;
    return TRUE;
}

static gboolean parse_count(const char *text, guint *out, GError **error)
{
    guint64 value;

    if (!g_ascii_string_to_unsigned(text, 10, 1, MACHINE_MAX_CPUS, &value, NULL))
        return refuse(error, "\"%.80s\" is not a number from 1 to %d", text, MACHINE_MAX_CPUS);
    *out = value;
    return TRUE;
}

static gboolean parse_counts(const char *text, VmShape *shape, GError **error)
{
    const char *names[] = {"nodes", "llcs", "cores", "threads"};
    guint *counts[] = {&shape->nodes, &shape->llcs, &shape->cores, &shape->threads};
    g_auto(GStrv) terms = g_strsplit(text, ",", -1);

    for (char **term = terms; *term; term++) {
        g_auto(GStrv) sides = g_strsplit(*term, "=", 2);
        guint i = g_strv_length(sides) == 2 ? 0 : G_N_ELEMENTS(names);
        while (i < G_N_ELEMENTS(names) && !g_str_equal(g_strstrip(sides[0]), names[i]))
            i++;
        if (i == G_N_ELEMENTS(names))
            return refuse(error, "\"%.80s\" is not one of nodes=N, llcs=N, cores=N and threads=N",
                          *term);
        if (!parse_count(g_strstrip(sides[1]), counts[i], error))
            return FALSE;
    }
    return shape_check(shape, error);
}

gboolean shape_parse(const char *text, VmShape *shape, GError **error)
{
    shape->nodes = shape->llcs = shape->cores = shape->threads = 1;
    if (strchr(text, '='))
        return parse_counts(text, shape, error);
    if (g_ascii_isdigit(*text))
        return parse_count(text, &shape->cores, error);

    for (guint i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (g_ascii_strcasecmp(text, presets[i].name) == 0) {
            shape->nodes = presets[i].nodes;
            shape->llcs = presets[i].llcs;
            shape->cores = presets[i].cores;
            shape->threads = presets[i].threads;
            return TRUE;
        }
    }
    g_auto(GStrv) names = shape_presets();
    g_autofree char *all = g_strjoinv(", ", names);
    g_autofree char *choice = g_strconcat("choose from ", all, NULL);
    g_autofree char *hint = suggest(text, (const char *const *)names, choice);
    return refuse(error, "unknown machine \"%.80s\"%s", text, hint);
}

static guint64 bits(guint first, guint end)
{
    return first >= end ? 0 : G_MAXUINT64 >> (64 - (end - first)) << first;
}

/* Reads "2", "0-3" or "last" as bits, of which there are @count. */
static gboolean select_indexes(const char *text, const char *what, guint count, guint64 *out,
                               GError **error)
{
    if (g_str_equal(text, "last")) {
        *out = bits(count - 1, count);
        return TRUE;
    }
    g_autoptr(GArray) indexes = units_parse_cpus(text, NULL);
    if (!indexes)
        return refuse(error, "\"%.80s\" is not the number of a %s, a range, or \"last\"", text,
                      what);
    guint last = g_array_index(indexes, guint, indexes->len - 1);
    if (last >= count)
        return refuse(error, "there is no %s %u: the machine has %u, numbered from 0", what, last,
                      count);
    *out = bits(g_array_index(indexes, guint, 0), last + 1);
    return TRUE;
}

static gboolean select_groups(const VmShape *shape, const char *level, const char *which,
                              guint64 *out, GError **error)
{
    guint cpus = vm_shape_cpus(shape);
    gboolean threads = g_str_equal(level, "thread");
    guint count = threads ? shape->threads : shape_count(shape, level);
    guint64 chosen = 0;

    if (count == 0)
        return refuse(error,
                      "unknown CPUs \"%.80s\"; write numbers, all, last, node N, llc N, core N, "
                      "thread N or part I/N",
                      level);
    if (!select_indexes(which, g_str_equal(level, "cpu") ? "CPU" : level, count, &chosen, error))
        return FALSE;
    for (guint cpu = 0; cpu < cpus; cpu++)
        *out |= (chosen >> (threads ? cpu % count : cpu / (cpus / count)) & 1) << cpu;
    return TRUE;
}

static gboolean select_part(guint cpus, const char *which, guint64 *out, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(which, "/", 2);
    guint64 index, count;

    if (g_strv_length(sides) != 2 ||
        !g_ascii_string_to_unsigned(g_strstrip(sides[1]), 10, 1, G_MAXINT, &count, NULL) ||
        !g_ascii_string_to_unsigned(g_strstrip(sides[0]), 10, 0, count - 1, &index, NULL))
        return refuse(error, "\"part %.80s\" is not a part; the halves are part 0/2 and part 1/2",
                      which);
    if (count > cpus)
        return refuse(error, "%u CPUs cannot be divided into %u parts", cpus, (guint)count);
    *out = bits(index * cpus / count, (index + 1) * cpus / count);
    return TRUE;
}

static gboolean select_term(const VmShape *shape, const char *term, guint64 *out, GError **error)
{
    g_autofree char *word = g_strndup(term, strspn(term, G_CSET_a_2_z));
    const char *rest = term + strlen(word) + strspn(term + strlen(word), " ");

    if (g_str_equal(term, "all")) {
        *out = bits(0, vm_shape_cpus(shape));
        return TRUE;
    }
    if (!*word || g_str_equal(term, "last"))
        return select_groups(shape, "cpu", term, out, error);
    if (g_str_equal(word, "part"))
        return select_part(vm_shape_cpus(shape), rest, out, error);
    return select_groups(shape, word, rest, out, error);
}

GArray *shape_select_cpus(const VmShape *shape, const char *text, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_auto(GStrv) terms = g_strsplit(lower, ",", -1);
    guint64 selected = 0;

    for (guint i = 0; terms[i]; i++) {
        gboolean negated = g_str_has_prefix(g_strstrip(terms[i]), "not ");
        guint64 term = 0;
        if (!select_term(shape, negated ? g_strchug(terms[i] + 4) : terms[i], &term, error))
            return NULL;
        if (negated && i == 0)
            selected = bits(0, vm_shape_cpus(shape));
        selected = negated ? selected & ~term : selected | term;
    }
    if (selected == 0) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "\"%.80s\" leaves none of the machine's %u CPUs", text, vm_shape_cpus(shape));
        return NULL;
    }
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint cpu = 0; cpu < MACHINE_MAX_CPUS; cpu++)
        if (selected >> cpu & 1)
            g_array_append_val(cpus, cpu);
    return cpus;
}
