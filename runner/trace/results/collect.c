#include "runner/trace/results/collect.h"

#include "host/bpf/entries.h"

typedef struct CollectorPrivate {
    Target *target;
    const TraceConfig *config;
    VirtAddr state, rows, events;
    GArray *miss_counters; /* VirtAddr: one for each program on each CPU */
    gboolean has_baseline;
    guint64 next_event;
} CollectorPrivate;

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

static gboolean find_miss_counters(CollectorPrivate *private, BpfView *view, guint32 rows_id,
                                   GError **error)
{
    g_auto(Reader) reader = {private->target};
    Field stats = types_field(private->target->types, "bpf_prog", "stats");
    Field misses = types_field(private->target->types, "bpf_prog_stats", "misses");
    g_autoptr(GPtrArray) programs = bpf_view_programs(view, error);
    if (!programs)
        return FALSE;
    for (guint i = 0; i < programs->len && stats.present && misses.present; i++) {
        const BpfProgram *program = programs->pdata[i];
        VirtAddr counter = field_addr(reader_pointer(&reader, program->addr, stats), misses);
        for (guint cpu = 0; cpu < private->target->cpu_count && uses_map(program, rows_id); cpu++) {
            VirtAddr copy = target_percpu(private->target, counter, cpu);
            g_array_append_val(private->miss_counters, copy);
        }
    }
    return reader_check(&reader, error);
}

static gboolean find_maps(CollectorPrivate *private, GError **error)
{
    const TraceConfig *config = private->config;
    g_autoptr(BpfView) view = bpf_view_new(private->target, error);
    g_autoptr(GPtrArray) maps = view ? bpf_view_maps(view, error) : NULL;
    return maps &&
           collector_locate(view, maps, TRACE_STATE_MAP, sizeof(TraceState), 0, &private->state,
                            error) &&
           collector_locate(view, maps, TRACE_ROWS_MAP, trace_row_bytes(config), 0, &private->rows,
                            error) &&
           collector_locate(view, maps, TRACE_EVENTS_MAP, trace_slot_bytes(config), 0,
                            &private->events, error) &&
           find_miss_counters(private, view, bpf_maps_find(maps, TRACE_ROWS_MAP)->id, error);
}

Collector *collector_new(Target *target, const TraceConfig *config, GError **error)
{
    g_autoptr(Collector) collector = g_new0(Collector, 1);
    collector->rows = g_byte_array_new();
    collector->events = g_byte_array_new();
    collector->private = g_new0(CollectorPrivate, 1);
    collector->private->target = target;
    collector->private->config = config;
    collector->private->miss_counters = g_array_new(FALSE, FALSE, sizeof(VirtAddr));
    return find_maps(collector->private, error) ? g_steal_pointer(&collector) : NULL;
}

void collector_free(Collector *collector)
{
    g_byte_array_unref(collector->rows);
    g_byte_array_unref(collector->events);
    g_array_unref(collector->private->miss_counters);
    g_free(collector->private);
    g_free(collector);
}

static void copy_slots(Collector *collector, Reader *reader, guint64 count)
{
    const CollectorPrivate *private = collector->private;
    guint64 slot_bytes = trace_slot_bytes(private->config), slots = private->config->event_slots;
    guint64 first = private->next_event % slots, before_wrap = MIN(count, slots - first);
    g_byte_array_set_size(collector->events, count * slot_bytes);
    if (before_wrap)
        reader_bytes(reader, virt_add(private->events, first * slot_bytes), collector->events->data,
                     before_wrap * slot_bytes);
    if (count > before_wrap)
        reader_bytes(reader, private->events, collector->events->data + before_wrap * slot_bytes,
                     (count - before_wrap) * slot_bytes);
}

/* Programs never wait for the host: they write round the ring, and number each event last. */
static void read_events(Collector *collector, Reader *reader)
{
    CollectorPrivate *private = collector->private;
    guint64 posted = collector->state.events, slots = private->config->event_slots;
    if (!private->has_baseline || private->next_event > posted)
    private->next_event = posted;
    if (posted - private->next_event > slots) {
        collector->overrun += posted - slots - private->next_event;
        private->next_event = posted - slots;
    }
    copy_slots(collector, reader, posted - private->next_event);

    /* An event that is still being written, and those after it, are left for the next freeze. */
    guint whole_bytes = 0;
    while (whole_bytes < collector->events->len &&
           *(const guint64 *)(collector->events->data + whole_bytes) == private->next_event + 1) {
        whole_bytes += trace_slot_bytes(private->config);
        private->next_event++;
    }
    g_byte_array_set_size(collector->events, whole_bytes);
}

gboolean collector_read(Collector *collector, GError **error)
{
    CollectorPrivate *private = collector->private;
    const TraceConfig *config = private->config;
    g_auto(Reader) reader = {private->target};
    TraceState state;
    g_byte_array_set_size(collector->events, 0);
    if (!reader_bytes(&reader, private->state, &state, sizeof state))
        return reader_check(&reader, error);
    collector->state = state;

    guint64 rows = config->functions + MIN(state.rows, config->rows - config->functions);
    g_byte_array_set_size(collector->rows, rows * trace_row_bytes(config));
    if (rows)
        reader_bytes(&reader, private->rows, collector->rows->data, collector->rows->len);
    read_events(collector, &reader);
    guint64 nested = 0;
    for (guint i = 0; i < private->miss_counters->len; i++)
        nested += reader_u64(&reader, g_array_index(private->miss_counters, VirtAddr, i));
    collector->nested = MAX(collector->nested, nested);
    private->has_baseline = TRUE;
    return reader_check(&reader, error);
}
