#include "runner/scenario/shapes.h"

#include "host/base/suggest.h"
#include "host/tasks/cpu/mask.h"
#include "runner/base/error.h"
#include "runner/base/text.h"
#include "runner/base/units.h"

G_STATIC_ASSERT(MACHINE_MAX_CPUS <= CPU_MASK_MAX);

/* Without x2APIC, which QEMU cannot always emulate, a CPU's id is a byte that is not all ones. */
#define MAX_APIC_ID 254

#define refuse(error, ...) runner_fail(error, RUNNER_ERROR_USAGE, __VA_ARGS__)

static const struct {
    const char *name, *counts;
} presets[] = {
    {"uni-1", "cores=1"},
    {"smp-2", "cores=2"},
    {"smp-4", "cores=4"},
    {"smp-8", "cores=8"},
    {"smt-2", "threads=2"},
    {"smt-4", "cores=2,threads=2"},
    {"smt-8", "cores=4,threads=2"},
    {"llc-4", "llcs=2,cores=2"},
    {"llc-8", "llcs=2,cores=2,threads=2"},
    {"llc-12", "llcs=2,cores=3,threads=2"},
    {"llc-16", "llcs=4,cores=2,threads=2"},
    {"uneven-4", "cores=3+1"},
    {"uneven-12", "cores=3+1+2,threads=2"},
    {"sparse-4", "cores=4,possible_cpus=16"},
    {"cpuless-4", "nodes=2,cores=2,cpuless_nodes=1"},
    {"memoryless-4", "nodes=2,cores=2,memoryless_nodes=1"},
    {"nodes-8", "nodes=8"},
    {"nodes-16", "nodes=16"},
    {"numa-4", "nodes=2,cores=2"},
    {"numa-8", "nodes=2,cores=2,threads=2"},
    {"numa-16", "nodes=2,llcs=2,cores=2,threads=2"},
    {"numa-32", "nodes=2,llcs=2,cores=4,threads=2"},
    {"numa-64", "nodes=4,llcs=2,cores=4,threads=2"},
    {"numa-128", "nodes=8,llcs=2,cores=4,threads=2"},
    {"numa-254", "nodes=2,cores=127"},
};

typedef struct {
    const char *key;
    size_t slot; /* in VmShape */
    guint min;
} ShapeCount;

static const ShapeCount shape_counts[] = {
    {"nodes", offsetof(VmShape, nodes), 1},
    {"llcs", offsetof(VmShape, llcs), 1},
    {"cores", offsetof(VmShape, cores), 1},
    {"threads", offsetof(VmShape, threads), 1},
    {"memoryless_nodes", offsetof(VmShape, memoryless_nodes), 0},
    {"cpuless_nodes", offsetof(VmShape, cpuless_nodes), 0},
    {"possible_cpus", offsetof(VmShape, possible_cpus), 0},
};

char **shape_presets(void)
{
    char **names = g_new0(char *, G_N_ELEMENTS(presets) + 1);
    for (guint i = 0; i < G_N_ELEMENTS(presets); i++)
        names[i] = g_strdup(presets[i].name);
    return names;
}

/* The number, across the machine, of the @level that @cpu is in; -1 if that is no level. */
static int index_at(const VmShape *shape, const char *level, guint cpu)
{
    VmCpuPlace place = vm_shape_place(shape, cpu);
    const char *levels[] = {"node", "llc", "core", "cpu"};
    const guint indexes[] = {place.node, place.llc, place.core, cpu};

    for (guint i = 0; i < G_N_ELEMENTS(levels); i++)
        if (g_ascii_strcasecmp(level, levels[i]) == 0)
            return (int)indexes[i];
    return -1;
}

guint shape_count(const VmShape *shape, const char *level)
{
    return index_at(shape, level, vm_shape_cpus(shape) - 1) + 1;
}

static guint listed_llcs(const VmShape *shape)
{
    guint count = 0;
    while (count < VM_MAX_UNEVEN_LLCS && shape->llc_cores[count])
        count++;
    return count;
}

/* The thread, the core and the socket each take whole bits of an id. */
static guint64 highest_apic_id(const VmShape *shape)
{
    guint thread_bits = shape->threads > 1 ? g_bit_storage(shape->threads - 1) : 0;
    guint core_bits = shape->cores > 1 ? g_bit_storage(shape->cores - 1) : 0;
    guint64 socket = vm_shape_sockets(shape) - 1;
    return (socket << core_bits | (shape->cores - 1)) << thread_bits | (shape->threads - 1);
}

gboolean shape_check(const VmShape *shape, GError **error)
{
    if (listed_llcs(shape) && listed_llcs(shape) != shape->llcs)
        return refuse(error, "cores lists %u LLCs, and llcs is %u", listed_llcs(shape),
                      shape->llcs);
    /* Under emulation, libvirt cannot plug vCPUs into a guest that starts with one. */
    if (shape->llc_cores[0] * shape->threads == 1 && shape->cores > 1)
        return refuse(error,
                      "the first of uneven LLCs needs at least 2 CPUs; list a larger one first");
    if (vm_shape_cpus(shape) > MACHINE_MAX_CPUS)
        return refuse(error,
                      "%u nodes x %u LLCs x %u cores x %u threads are %u CPUs; the most is %d",
                      shape->nodes, shape->llcs, shape->cores, shape->threads, vm_shape_cpus(shape),
                      MACHINE_MAX_CPUS);
    if (shape->nodes + shape->cpuless_nodes > MACHINE_MAX_NODES)
        return refuse(error, "the machine has %u nodes; the most is %d",
                      shape->nodes + shape->cpuless_nodes, MACHINE_MAX_NODES);
    if (shape->memoryless_nodes >= shape->nodes)
        return refuse(
            error, "node 0 needs memory, so memoryless_nodes must be less than nodes, which is %u",
            shape->nodes);
    if (shape->possible_cpus && shape->possible_cpus < vm_shape_cpus(shape))
        return refuse(error, "possible_cpus is %u, and the machine has %u CPUs",
                      shape->possible_cpus, vm_shape_cpus(shape));
    return highest_apic_id(shape) <= MAX_APIC_ID ||
           refuse(error,
                  "%u sockets of %u cores x %u threads need APIC ids above %d, because cores and "
                  "threads are each rounded up to a power of two; ask for fewer",
                  vm_shape_sockets(shape), shape->cores, shape->threads, MAX_APIC_ID);
}

gboolean shape_resize(VmShape *shape, guint cpus, GError **error)
{
    if (listed_llcs(shape) && cpus != vm_shape_cpus(shape)) {
        memset(shape->llc_cores, 0, sizeof shape->llc_cores);
        shape->llcs = 1;
    } else if (listed_llcs(shape)) {
        return TRUE;
    }
    guint group = shape->nodes * shape->llcs * shape->threads;
    if (cpus % group != 0)
        return refuse(error, "%u CPUs cannot be divided into %u nodes x %u LLCs x %u threads", cpus,
                      shape->nodes, shape->llcs, shape->threads);
    shape->cores = cpus / group;
    return TRUE;
}

static gboolean parse_count(const char *text, guint min, guint *out, GError **error)
{
    guint64 value;

    if (!g_ascii_string_to_unsigned(text, 10, min, MACHINE_MAX_CPUS, &value, NULL))
        return refuse(error, "\"%.80s\" is not a number from %u to %d", text, min,
                      MACHINE_MAX_CPUS);
    *out = value;
    return TRUE;
}

static gboolean parse_cores(const char *text, VmShape *shape, GError **error)
{
    g_auto(GStrv) terms = g_strsplit(text, "+", -1);
    guint count = g_strv_length(terms);

    memset(shape->llc_cores, 0, sizeof shape->llc_cores);
    if (count <= 1)
        return parse_count(text, 1, &shape->cores, error);
    if (count > VM_MAX_UNEVEN_LLCS)
        return refuse(error, "cores may list at most %d LLCs", VM_MAX_UNEVEN_LLCS);
    shape->llcs = shape->llcs == 1 ? count : shape->llcs;
    shape->cores = 1;
    for (guint i = 0; i < count; i++) {
        if (!parse_count(g_strstrip(terms[i]), 1, &shape->llc_cores[i], error))
            return FALSE;
        shape->cores = MAX(shape->cores, shape->llc_cores[i]);
    }
    return TRUE;
}

gboolean shape_set_count(VmShape *shape, const char *key, const char *text, GError **error)
{
    if (g_str_equal(key, "cores"))
        return parse_cores(text, shape, error);
    for (const ShapeCount *count = shape_counts; count < shape_counts + G_N_ELEMENTS(shape_counts);
         count++)
        if (g_str_equal(key, count->key))
            return parse_count(text, count->min, G_STRUCT_MEMBER_P(shape, count->slot), error);
    g_autofree char *keys = g_strjoinv(", ", (char **)WORDS(SHAPE_COUNT_KEYS));
    return refuse(error, "\"%.80s\" is not one of %s", key, keys);
}

static gboolean parse_counts(const char *text, VmShape *shape, GError **error)
{
    g_auto(GStrv) terms = g_strsplit(text, ",", -1);

    for (char **term = terms; *term; term++) {
        g_auto(GStrv) sides = g_strsplit(*term, "=", 2);
        if (g_strv_length(sides) != 2)
            return refuse(error, "\"%.80s\" is not a count, such as nodes=2", *term);
        if (!shape_set_count(shape, g_strstrip(sides[0]), g_strstrip(sides[1]), error))
            return FALSE;
    }
    return shape_check(shape, error);
}

gboolean shape_parse(const char *text, VmShape *shape, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(shape_counts); i++)
        G_STRUCT_MEMBER(guint, shape, shape_counts[i].slot) = shape_counts[i].min;
    memset(shape->llc_cores, 0, sizeof shape->llc_cores);
    if (strchr(text, '='))
        return parse_counts(text, shape, error);
    if (g_ascii_isdigit(*text))
        return parse_count(text, 1, &shape->cores, error);

    for (guint i = 0; i < G_N_ELEMENTS(presets); i++)
        if (g_ascii_strcasecmp(text, presets[i].name) == 0)
            return parse_counts(presets[i].counts, shape, error);
    g_auto(GStrv) names = shape_presets();
    g_autofree char *all = g_strjoinv(", ", names);
    g_autofree char *choice = g_strconcat("choose from ", all, NULL);
    g_autofree char *hint = suggest(text, (const char *const *)names, choice);
    return refuse(error, "unknown machine \"%.80s\"%s", text, hint);
}

/* Reads "2", "0-3" or "last" as some of @count indexes. */
static gboolean select_indexes(const char *text, const char *what, guint count, CpuMask *out,
                               GError **error)
{
    if (g_str_equal(text, "last")) {
        *out = cpu_mask_range(count - 1, count);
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
    *out = cpu_mask_range(g_array_index(indexes, guint, 0), last + 1);
    return TRUE;
}

static gboolean select_groups(const VmShape *shape, const char *level, const char *which,
                              CpuMask *out, GError **error)
{
    guint cpus = vm_shape_cpus(shape);
    gboolean threads = g_str_equal(level, "thread");
    guint count = threads ? shape->threads : shape_count(shape, level);
    CpuMask chosen = {0};

    if (count == 0)
        return refuse(error,
                      "unknown CPUs \"%.80s\"; write numbers, all, last, node N, llc N, core N, "
                      "thread N or part I/N",
                      level);
    if (!select_indexes(which, g_str_equal(level, "cpu") ? "CPU" : level, count, &chosen, error))
        return FALSE;
    for (guint cpu = 0; cpu < cpus; cpu++)
        if (cpu_mask_has(&chosen, threads ? cpu % count : (guint)index_at(shape, level, cpu)))
            cpu_mask_add(out, cpu);
    return TRUE;
}

static gboolean select_part(guint cpus, const char *which, CpuMask *out, GError **error)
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
    *out = cpu_mask_range(index * cpus / count, (index + 1) * cpus / count);
    return TRUE;
}

static gboolean select_term(const VmShape *shape, const char *term, CpuMask *out, GError **error)
{
    g_autofree char *word = g_strndup(term, strspn(term, G_CSET_a_2_z));
    const char *rest = term + strlen(word) + strspn(term + strlen(word), " ");

    if (g_str_equal(term, "all")) {
        *out = cpu_mask_range(0, vm_shape_cpus(shape));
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
    CpuMask selected = {0};

    for (guint i = 0; terms[i]; i++) {
        gboolean negated = g_str_has_prefix(g_strstrip(terms[i]), "not ");
        CpuMask term = {0};
        if (!select_term(shape, negated ? g_strchug(terms[i] + 4) : terms[i], &term, error))
            return NULL;
        if (negated && i == 0)
            selected = cpu_mask_range(0, vm_shape_cpus(shape));
        selected = negated ? cpu_mask_without(selected, term) : cpu_mask_or(selected, term);
    }
    if (cpu_mask_count(&selected) == 0) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "\"%.80s\" leaves none of the machine's %u CPUs", text, vm_shape_cpus(shape));
        return NULL;
    }
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint cpu = 0; cpu < MACHINE_MAX_CPUS; cpu++)
        if (cpu_mask_has(&selected, cpu))
            g_array_append_val(cpus, cpu);
    return cpus;
}
