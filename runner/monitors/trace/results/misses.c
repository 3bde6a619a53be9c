#include "runner/monitors/trace/results/misses.h"

#include "runner/monitors/trace/kernel/abi.h"

#include <string.h>

typedef struct {
    VirtAddr addr;
    MissKind kind;
    guint program;
    const TraceSite *site; /* NULL if it counts for every site of @program */
    guint32 value;
} Counter;

struct Misses {
    const Plan *plan;
    GArray *counters; /* Counter */
    gboolean has_baseline;
    guint64 totals[MISS_KINDS];
    guint8 *functions; /* for each, a bit for each MissKind that it may have had */
};

typedef struct {
    Field stats, program_misses;
    Field kprobe_link, kprobe_addr, return_handler, kprobe_misses, return_misses;
    Field link_type, link_program, multi_link, exit_handler, fprobe_misses;
    Constant multi_type;
} MissLayout;

/* A kernel has those of the ways in which it can attach. */
static const FieldSpec miss_fields[] = {
    REQUIRED(MissLayout, stats, "bpf_prog", "stats"),
    REQUIRED(MissLayout, program_misses, "bpf_prog_stats", "misses"),
    OPTIONAL(MissLayout, kprobe_link, "trace_kprobe", "devent.list"),
    OPTIONAL(MissLayout, kprobe_addr, "trace_kprobe", "rp.kp.addr"),
    OPTIONAL(MissLayout, return_handler, "trace_kprobe", "rp.handler"),
    OPTIONAL(MissLayout, kprobe_misses, "trace_kprobe", "rp.kp.nmissed"),
    OPTIONAL(MissLayout, return_misses, "trace_kprobe", "rp.nmissed"),
    REQUIRED(MissLayout, link_type, "bpf_link", "type"),
    REQUIRED(MissLayout, link_program, "bpf_link", "prog"),
    OPTIONAL(MissLayout, multi_link, "bpf_kprobe_multi_link", "link"),
    OPTIONAL(MissLayout, exit_handler, "bpf_kprobe_multi_link", "fp.exit_handler"),
    OPTIONAL(MissLayout, fprobe_misses, "bpf_kprobe_multi_link", "fp.nmissed"),
    REQUIRED_CONSTANT(MissLayout, multi_type, "BPF_LINK_TYPE_KPROBE_MULTI"),
};

static void add_counter(Misses *misses, Counter counter)
{
    g_array_append_val(misses->counters, counter);
}

/* Those of the program itself, and of the kprobe.multi links that lead to it. */
static void find_program_counters(Misses *misses, Reader *reader, const MissLayout *layout,
                                  const BpfProgram *program, const GArray *links)
{
    guint number = g_ascii_strtoull(program->name + strlen(TRACE_PROGRAM_PREFIX), NULL, 10);
    VirtAddr own =
        field_addr(reader_pointer(reader, program->addr, layout->stats), layout->program_misses);
    for (guint cpu = 0; cpu < reader->target->cpu_count; cpu++)
        add_counter(misses, (Counter){.addr = target_percpu(reader->target, own, cpu),
                                      .kind = MISS_CALL,
                                      .program = number});
    for (guint i = 0; layout->fprobe_misses.present && i < links->len; i++) {
        VirtAddr link = g_array_index(links, VirtAddr, i);
        if (reader_int(reader, link, layout->link_type) != layout->multi_type.value ||
            reader_uint(reader, link, layout->link_program) != program->addr.value)
            continue;
        VirtAddr multi = field_container(link, layout->multi_link);
        gboolean of_returns = reader_uint(reader, multi, layout->exit_handler) != 0;
        add_counter(misses, (Counter){.addr = field_addr(multi, layout->fprobe_misses),
                                      .kind = of_returns ? MISS_RETURN : MISS_CALL,
                                      .program = number});
    }
}

static const TraceSite *find_site(const GArray *sites, TraceSiteKind kind, guint64 probed)
{
    for (guint i = 0; i < sites->len; i++) {
        const TraceSite *site = &g_array_index(sites, TraceSite, i);
        if (site->kind == kind && probed - site->target <= ABI_MAX_FTRACE_OFFSET)
            return site;
    }
    return NULL;
}

/* A single kprobe that fires inside another is dropped before it reaches its program. */
static void find_kprobe_counters(Misses *misses, Reader *reader, const MissLayout *layout)
{
    g_autoptr(GArray) kprobes = reader_list(reader, reader_symbol(reader, "dyn_event_list"),
                                            layout->kprobe_link, TRACE_MAX_PROBES);
    for (guint i = 0; i < kprobes->len; i++) {
        VirtAddr kprobe = g_array_index(kprobes, VirtAddr, i);
        gboolean of_returns = reader_uint(reader, kprobe, layout->return_handler) != 0;
        Counter counter = {
            .addr = field_addr(kprobe, of_returns ? layout->return_misses : layout->kprobe_misses),
            .kind = of_returns ? MISS_RETURN : MISS_CALL,
            .site = find_site(misses->plan->tables[TRACE_TABLE_SITES],
                              of_returns ? TRACE_SITE_KRETPROBE : TRACE_SITE_KPROBE,
                              reader_uint(reader, kprobe, layout->kprobe_addr))};
        if (counter.site)
            add_counter(misses, counter);
    }
}

Misses *misses_new(Target *target, BpfView *view, const Plan *plan, GError **error)
{
    MissLayout layout;
    g_autoptr(GPtrArray) programs = bpf_view_programs(view, error);
    g_autoptr(GArray) links = programs ? bpf_view_links(view, error) : NULL;
    if (!links || !LAYOUT_RESOLVE(target->types, miss_fields, &layout, error))
        return NULL;

    Misses *misses = g_new(Misses, 1);
    *misses = (Misses){.plan = plan,
                       .counters = g_array_new(FALSE, FALSE, sizeof(Counter)),
                       .functions = g_new0(guint8, plan->functions->len)};
    g_auto(Reader) reader = {.target = target};
    for (guint i = 0; i < programs->len; i++) {
        const BpfProgram *program = programs->pdata[i];
        if (g_str_has_prefix(program->name, TRACE_PROGRAM_PREFIX))
            find_program_counters(misses, &reader, &layout, program, links);
    }
    if (plan_has_kprobes(plan) && !plan->header.multi && layout.kprobe_link.present)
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
            misses->functions[probe->function] |= 1U << counter->kind;
        while (!probe++->last);
    }
}

void misses_read(Misses *misses, Reader *reader)
{
    for (guint i = 0; i < misses->counters->len; i++) {
        Counter *counter = &g_array_index(misses->counters, Counter, i);
        /* One of them is an int; of the others, this is the lower half. */
        guint32 value = reader_u32(reader, counter->addr), growth = value - counter->value;
        counter->value = value;
        if (growth && misses->has_baseline && !reader->error) {
            misses->totals[counter->kind] += growth;
            mark_functions(misses, counter);
        }
    }
    misses->has_baseline = TRUE;
}

guint64 misses_total(const Misses *misses, MissKind kind)
{
    return misses->totals[kind];
}

gboolean misses_may_include(const Misses *misses, MissKind kind, guint function)
{
    return misses->functions[function] >> kind & 1;
}
