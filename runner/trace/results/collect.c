#include "runner/trace/results/collect.h"

#include "host/bpf/entries.h"

typedef struct CollectorSource {
    Target *target;
    const TraceConfig *config;
    VirtAddr state, rows, events;
    GArray *miss_counters; /* VirtAddr: one for each program on each CPU */
    gboolean has_baseline;
    guint64 next_event;
} CollectorSource;

gboolean collector_locate(BpfView *view, const GPtrArray *maps, const char *name,
                          guint32 value_bytes, guint cpu, VirtAddr *addr, GError **error)
{
    const BpfMap *map = bpf_maps_find(maps, name);
    if (!map)
        return host_fail(error, HOST_ERROR_MISSING, "the guest has no BPF map \"%s\"", name);
    if (map->value_size != value_bytes)
        return host_fail(error, HOST_ERROR_CORRUPT,
                         "the BPF map \"%s\" was made by another version of coldread", name);
    return bpf_entries_locate(view, map, 0, cpu, addr, error);
}

static gboolean uses_map(const BpfProgram *program, guint32 id)
{
    for (guint i = 0; i < program->map_ids->len; i++)
        if (g_array_index(program->map_ids, guint32, i) == id)
            return TRUE;
    return FALSE;
}

static gboolean find_miss_counters(CollectorSource *source, BpfView *view, guint32 rows_id,
                                   GError **error)
{
    g_auto(Reader) reader = {source->target};
    Field stats = types_field(source->target->types, "bpf_prog", "stats");
    Field misses = types_field(source->target->types, "bpf_prog_stats", "misses");
    g_autoptr(GPtrArray) programs = bpf_view_programs(view, error);
    if (!programs)
        return FALSE;
    for (guint i = 0; i < programs->len && stats.present && misses.present; i++) {
        const BpfProgram *program = programs->pdata[i];
        VirtAddr counter = field_addr(reader_pointer(&reader, program->addr, stats), misses);
        for (guint cpu = 0; cpu < source->target->cpu_count && uses_map(program, rows_id); cpu++) {
            VirtAddr copy = target_percpu(source->target, counter, cpu);
            g_array_append_val(source->miss_counters, copy);
        }
    }
    return reader_check(&reader, error);
}

static gboolean find_maps(CollectorSource *source, GError **error)
{
    const TraceConfig *config = source->config;
    g_autoptr(BpfView) view = bpf_view_new(source->target, error);
    g_autoptr(GPtrArray) maps = view ? bpf_view_maps(view, error) : NULL;
    return maps &&
           collector_locate(view, maps, TRACE_STATE_MAP, sizeof(TraceState), 0, &source->state,
                            error) &&
           collector_locate(view, maps, TRACE_ROWS_MAP, trace_row_bytes(config), 0, &source->rows,
                            error) &&
           collector_locate(view, maps, TRACE_EVENTS_MAP, trace_slot_bytes(config), 0,
                            &source->events, error) &&
           find_miss_counters(source, view, bpf_maps_find(maps, TRACE_ROWS_MAP)->id, error);
}

Collector *collector_new(Target *target, const TraceConfig *config, GError **error)
{
    g_autoptr(Collector) collector = g_new0(Collector, 1);
    collector->rows = g_byte_array_new();
    collector->events = g_byte_array_new();
    collector->source = g_new0(CollectorSource, 1);
    collector->source->target = target;
    collector->source->config = config;
    collector->source->miss_counters = g_array_new(FALSE, FALSE, sizeof(VirtAddr));
    return find_maps(collector->source, error) ? g_steal_pointer(&collector) : NULL;
}

void collector_free(Collector *collector)
{
    g_byte_array_unref(collector->rows);
    g_byte_array_unref(collector->events);
    g_array_unref(collector->source->miss_counters);
    g_free(collector->source);
    g_free(collector);
}

static void copy_slots(Collector *collector, Reader *reader, guint64 count)
{
    const CollectorSource *source = collector->source;
    guint64 slot_bytes = trace_slot_bytes(source->config), slots = source->config->event_slots;
    guint64 first = source->next_event % slots, before_wrap = MIN(count, slots - first);
    g_byte_array_set_size(collector->events, count * slot_bytes);
    if (before_wrap)
        reader_bytes(reader, virt_add(source->events, first * slot_bytes), collector->events->data,
                     before_wrap * slot_bytes);
    if (count > before_wrap)
        reader_bytes(reader, source->events, collector->events->data + before_wrap * slot_bytes,
                     (count - before_wrap) * slot_bytes);
}

/* Programs never wait for the host: they write round the ring, and number each event last. */
static void read_events(Collector *collector, Reader *reader)
{
    CollectorSource *source = collector->source;
    guint64 posted = collector->state.events, slots = source->config->event_slots;
    if (!source->has_baseline || source->next_event > posted)
        source->next_event = posted;
    if (posted - source->next_event > slots) {
        collector->overrun += posted - slots - source->next_event;
        source->next_event = posted - slots;
    }
    copy_slots(collector, reader, posted - source->next_event);

    /* An event that is still being written, and those after it, are left for the next freeze. */
    guint whole_bytes = 0;
    while (whole_bytes < collector->events->len &&
           *(const guint64 *)(collector->events->data + whole_bytes) == source->next_event + 1) {
        whole_bytes += trace_slot_bytes(source->config);
        source->next_event++;
    }
    g_byte_array_set_size(collector->events, whole_bytes);
}

gboolean collector_read(Collector *collector, GError **error)
{
    CollectorSource *source = collector->source;
    const TraceConfig *config = source->config;
    g_auto(Reader) reader = {source->target};
    TraceState state;
    g_byte_array_set_size(collector->events, 0);
    if (!reader_bytes(&reader, source->state, &state, sizeof state))
        return reader_check(&reader, error);
    collector->state = state;

    guint64 rows = config->functions + MIN(state.rows, config->rows - config->functions);
    g_byte_array_set_size(collector->rows, rows * trace_row_bytes(config));
    if (rows)
        reader_bytes(&reader, source->rows, collector->rows->data, collector->rows->len);
    read_events(collector, &reader);
    guint64 nested = 0;
    for (guint i = 0; i < source->miss_counters->len; i++)
        nested += reader_u64(&reader, g_array_index(source->miss_counters, VirtAddr, i));
    collector->nested = MAX(collector->nested, nested);
    source->has_baseline = TRUE;
    return reader_check(&reader, error);
}
