#include "host/trace/miss_counters.h"

#include "guest/trace/plan.h"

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

/* Those of the program itself, and of the kprobe.multi links that lead to it. */
static void find_program_counters(GArray *counters, Reader *reader, const MissLayout *layout,
                                  const BpfProgram *program, const char *prefix,
                                  const GArray *links)
{
    MissCounter counter = {.kind = MISS_CALL,
                           .program = g_ascii_strtoull(program->name + strlen(prefix), NULL, 10)};
    VirtAddr own =
        field_addr(reader_pointer(reader, program->addr, layout->stats), layout->program_misses);
    for (guint cpu = 0; cpu < reader->target->cpu_count; cpu++) {
        counter.addr = target_percpu(reader->target, own, cpu);
        g_array_append_val(counters, counter);
    }
    for (guint i = 0; layout->fprobe_misses.present && i < links->len; i++) {
        VirtAddr link = g_array_index(links, VirtAddr, i);
        if (reader_int(reader, link, layout->link_type) != layout->multi_type.value ||
            reader_uint(reader, link, layout->link_program) != program->addr.value)
            continue;
        VirtAddr multi = field_container(link, layout->multi_link);
        counter.addr = field_addr(multi, layout->fprobe_misses);
        counter.kind = reader_uint(reader, multi, layout->exit_handler) ? MISS_RETURN : MISS_CALL;
        g_array_append_val(counters, counter);
    }
}

/* A single kprobe that fires inside another is dropped before it reaches its program. The tracer
 * probes only the kernel's image. */
static void find_kprobe_counters(GArray *counters, Reader *reader, const MissLayout *layout)
{
    g_autoptr(GArray) kprobes = reader_list(reader, reader_symbol(reader, "dyn_event_list"),
                                            layout->kprobe_link, TRACE_MAX_PROBES);
    for (guint i = 0; i < kprobes->len; i++) {
        VirtAddr kprobe = g_array_index(kprobes, VirtAddr, i);
        gboolean of_returns = reader_uint(reader, kprobe, layout->return_handler) != 0;
        MissCounter counter = {
            .addr = field_addr(kprobe, of_returns ? layout->return_misses : layout->kprobe_misses),
            .kind = of_returns ? MISS_RETURN : MISS_CALL,
            .probed = reader_pointer(reader, kprobe, layout->kprobe_addr)};
        if (symbols_at(reader->target->symbols, counter.probed, &(Symbol){0}))
            g_array_append_val(counters, counter);
    }
}

static GArray *find_by_prefix(BpfView *view, const char *prefix, gboolean with_kprobes,
                              GError **error)
{
    Target *target = bpf_view_target(view);
    MissLayout layout;
    g_autoptr(GPtrArray) programs = bpf_view_programs(view, error);
    g_autoptr(GArray) links = programs ? bpf_view_links(view, error) : NULL;
    if (!links || !LAYOUT_RESOLVE(target->types, miss_fields, &layout, error))
        return NULL;

    g_autoptr(GArray) counters = g_array_new(FALSE, FALSE, sizeof(MissCounter));
    g_auto(Reader) reader = {.target = target};
    for (guint i = 0; i < programs->len; i++) {
        const BpfProgram *program = programs->pdata[i];
        if (g_str_has_prefix(program->name, prefix))
            find_program_counters(counters, &reader, &layout, program, prefix, links);
    }
    if (with_kprobes && layout.kprobe_link.present)
        find_kprobe_counters(counters, &reader, &layout);
    return reader_check(&reader, error) ? g_steal_pointer(&counters) : NULL;
}

GArray *miss_counters_find(BpfView *view, gboolean with_kprobes, GError **error)
{
    return find_by_prefix(view, TRACE_PROGRAM_PREFIX, with_kprobes, error);
}

gboolean miss_counters_total(BpfView *view, const char *prefix, guint64 *total, GError **error)
{
    g_auto(Reader) reader = {.target = bpf_view_target(view)};
    g_autoptr(GArray) counters = find_by_prefix(view, prefix, FALSE, error);
    *total = 0;
    for (guint i = 0; counters && i < counters->len; i++)
        *total += miss_counter_read(&g_array_index(counters, MissCounter, i), &reader);
    return counters && reader_check(&reader, error);
}

guint32 miss_counter_read(MissCounter *counter, Reader *reader)
{
    /* One of them is an int; of the others, this is the lower half. */
    guint32 before = counter->value;
    counter->value = reader_u32(reader, counter->addr);
    return counter->value - before;
}
