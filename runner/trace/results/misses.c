#include "runner/trace/results/misses.h"

#include "runner/trace/kernel/abi.h"

#include <string.h>

typedef struct {
    VirtAddr addr;
    guint program;
    const TraceSite *site; /* NULL if it counts for every site of @program */
    guint64 value;
} Counter;

struct Misses {
    const Plan *plan;
    GArray *counters; /* Counter */
    gboolean has_baseline;
    guint64 total;
    gboolean *functions; /* whether each may have been missed */
};

typedef struct {
    Field link, addr, missed;
} KprobeLayout;

static const FieldSpec kprobe_fields[] = {
    REQUIRED(KprobeLayout, link, "trace_kprobe", "devent.list"),
    REQUIRED(KprobeLayout, addr, "trace_kprobe", "rp.kp.addr"),
    REQUIRED(KprobeLayout, missed, "trace_kprobe", "rp.kp.nmissed"),
};

static void find_program_counters(Misses *misses, Reader *reader, const GPtrArray *programs)
{
    Target *target = reader->target;
    Field stats = types_field(target->types, "bpf_prog", "stats");
    Field count = types_field(target->types, "bpf_prog_stats", "misses");
    for (guint i = 0; i < programs->len && stats.present && count.present; i++) {
        const BpfProgram *program = programs->pdata[i];
        if (!g_str_has_prefix(program->name, TRACE_PROGRAM_PREFIX))
            continue;
        guint number = g_ascii_strtoull(program->name + strlen(TRACE_PROGRAM_PREFIX), NULL, 10);
        VirtAddr addr = field_addr(reader_pointer(reader, program->addr, stats), count);
        for (guint cpu = 0; cpu < target->cpu_count; cpu++) {
            Counter counter = {.addr = target_percpu(target, addr, cpu), .program = number};
            g_array_append_val(misses->counters, counter);
        }
    }
}

/* A single kprobe that fires inside another is dropped before it reaches its program. A function
 * whose return is probed has its entry probed too, so the entries' counters are enough. */
static void find_kprobe_counters(Misses *misses, Reader *reader, const KprobeLayout *layout)
{
    const GArray *sites = misses->plan->tables[TRACE_TABLE_SITES];
    g_autoptr(GHashTable) counters = g_hash_table_new(NULL, NULL); /* by the address probed */
    g_autoptr(GArray) kprobes = reader_list(reader, reader_symbol(reader, "dyn_event_list"),
                                            layout->link, TRACE_MAX_PROBES);
    /* The loader makes the probes of entries last, so they replace those of returns. */
    for (guint i = 0; i < kprobes->len; i++) {
        VirtAddr kprobe = g_array_index(kprobes, VirtAddr, i);
        g_hash_table_insert(counters, GSIZE_TO_POINTER(reader_uint(reader, kprobe, layout->addr)),
                            GSIZE_TO_POINTER(field_addr(kprobe, layout->missed).value));
    }
    for (guint i = 0; i < sites->len; i++) {
        const TraceSite *site = &g_array_index(sites, TraceSite, i);
        for (guint into = 0; site->kind == TRACE_SITE_KPROBE && into <= ABI_MAX_FTRACE_OFFSET;
             into++) {
            void *found = g_hash_table_lookup(counters, GSIZE_TO_POINTER(site->target + into));
            Counter counter = {.addr = virt(GPOINTER_TO_SIZE(found)), .site = site};
            if (found)
                g_array_append_val(misses->counters, counter);
        }
    }
}

Misses *misses_new(Target *target, BpfView *view, const Plan *plan, GError **error)
{
    gboolean has_single_kprobes = plan_has_kprobes(plan) && !plan->header.multi;
    KprobeLayout layout;
    g_autoptr(GPtrArray) programs = bpf_view_programs(view, error);
    if (!programs ||
        (has_single_kprobes && !LAYOUT_RESOLVE(target->types, kprobe_fields, &layout, error)))
        return NULL;

    Misses *misses = g_new(Misses, 1);
    *misses = (Misses){.plan = plan,
                       .counters = g_array_new(FALSE, FALSE, sizeof(Counter)),
                       .functions = g_new0(gboolean, plan->functions->len)};
    g_auto(Reader) reader = {.target = target};
    find_program_counters(misses, &reader, programs);
    if (has_single_kprobes)
        find_kprobe_counters(misses, &reader, &layout);
    if (!reader_check(&reader, error))
        g_clear_pointer(&misses, misses_free);
    return misses;
}

void misses_free(Misses *misses)
{
    g_array_unref(misses->counters);
    g_free(misses->functions);
    g_free(misses);
}

static void mark_functions(Misses *misses, const Counter *counter)
{
    const GArray *sites = misses->plan->tables[TRACE_TABLE_SITES];
    for (guint i = 0; i < sites->len; i++) {
        const TraceSite *site = &g_array_index(sites, TraceSite, i);
        if (counter->site ? site != counter->site : site->program != counter->program)
            continue;
        const TraceProbe *probe =
            &g_array_index(misses->plan->tables[TRACE_TABLE_PROBES], TraceProbe, site->first_probe);
        do
            misses->functions[probe->function] = TRUE;
        while (!probe++->last);
    }
}

void misses_read(Misses *misses, Reader *reader)
{
    for (guint i = 0; i < misses->counters->len; i++) {
        Counter *counter = &g_array_index(misses->counters, Counter, i);
        guint64 value = reader_u64(reader, counter->addr);
        if (value <= counter->value)
            continue;
        if (misses->has_baseline) {
            misses->total += value - counter->value;
            mark_functions(misses, counter);
        }
        counter->value = value;
    }
    misses->has_baseline = TRUE;
}

guint64 misses_total(const Misses *misses)
{
    return misses->total;
}

gboolean misses_may_include(const Misses *misses, guint function)
{
    return misses->functions[function];
}
