#include "runner/monitors/trace/results/collect.h"

#include "host/bpf/entries.h"

typedef struct CollectorSource {
    Target *target;
    const TraceConfig *config;
    VirtAddr state, rows, events;
    gboolean has_baseline;
    guint64 next_event;
} CollectorSource;

static gboolean find_maps(Collector *collector, const Plan *plan, GError **error)
{
    CollectorSource *source = collector->source;
    const TraceConfig *config = source->config;
    g_autoptr(BpfView) view = bpf_view_new(source->target, error);
    g_autoptr(GPtrArray) maps = view ? bpf_view_maps(view, error) : NULL;
    return maps &&
           bpf_entries_locate_own(view, maps, TRACE_STATE_MAP, sizeof(TraceState), 0,
                                  &source->state, error) &&
           bpf_entries_locate_own(view, maps, TRACE_ROWS_MAP, trace_row_bytes(config), 0,
                                  &source->rows, error) &&
           bpf_entries_locate_own(view, maps, TRACE_EVENTS_MAP, trace_slot_bytes(config), 0,
                                  &source->events, error) &&
           (collector->misses = misses_new(source->target, view, plan, error));
}

Collector *collector_new(Target *target, const Plan *plan, GError **error)
{
    g_autoptr(Collector) collector = g_new0(Collector, 1);
    collector->rows = g_byte_array_new();
    collector->events = g_byte_array_new();
    collector->source = g_new0(CollectorSource, 1);
    collector->source->target = target;
    collector->source->config = &plan->header.config;
    return find_maps(collector, plan, error) ? g_steal_pointer(&collector) : NULL;
}

void collector_free(Collector *collector)
{
    g_byte_array_unref(collector->rows);
    g_byte_array_unref(collector->events);
    g_clear_pointer(&collector->misses, misses_free);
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
    g_auto(Reader) reader = {.target = source->target};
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
    misses_read(collector->misses, &reader);
    source->has_baseline = TRUE;
    return reader_check(&reader, error);
}
