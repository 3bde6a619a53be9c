#include "runner/inspect/flight.h"

#include "guest/trace/results.h"
#include "host/bpf/entries.h"
#include "runner/base/text.h"

struct FlightRecording {
    guint cpu_count;
    FlightRing rings[];
};

static const char *const kind_names[] = {"switch", "preempt", "wakeup", "migrate"};

static gboolean read_ring(Target *target, BpfView *view, const GPtrArray *maps, guint cpu,
                          FlightRing *ring, GError **error)
{
    g_auto(Reader) reader = {.target = target};
    VirtAddr addr;
    if (!bpf_entries_locate_own(view, maps, TRACE_FLIGHT_MAP, sizeof *ring, cpu, &addr, error))
        return FALSE;
    if (reader_bytes(&reader, addr, ring, sizeof *ring) && ring->count &&
        ring->version != FLIGHT_VERSION)
        reader_fail(&reader, HOST_ERROR_CORRUPT, "the flight recorder has version %u, not %d",
                    ring->version, FLIGHT_VERSION);
    return reader_check(&reader, error);
}

FlightRecording *flight_read(Target *target, GError **error)
{
    g_autoptr(BpfView) view = bpf_view_new(target, error);
    g_autoptr(GPtrArray) maps = view ? bpf_view_maps(view, error) : NULL;
    if (!maps)
        return NULL;
    g_autoptr(FlightRecording) flight =
        g_malloc0(sizeof *flight + target->cpu_count * sizeof(FlightRing));
    flight->cpu_count = target->cpu_count;
    gboolean has_events = FALSE;
    for (guint cpu = 0; cpu < flight->cpu_count && bpf_maps_find(maps, TRACE_FLIGHT_MAP); cpu++) {
        if (!read_ring(target, view, maps, cpu, &flight->rings[cpu], error))
            return NULL;
        has_events |= flight->rings[cpu].count > 0;
    }
    if (has_events)
        return g_steal_pointer(&flight);
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING,
                "the flight recorder is off; run with --trace flight-recorder");
    return NULL;
}

void flight_free(FlightRecording *flight)
{
    g_free(flight);
}

/* The number of the oldest of the last @wanted events. */
static guint64 first_event(const FlightRing *ring, guint wanted)
{
    return ring->count - MIN(ring->count, MIN(wanted, FLIGHT_EVENTS - 1));
}

static guint64 time_of(const FlightRing *ring, guint64 number)
{
    return ring->events[number % FLIGHT_EVENTS].time_ns + ring->clock_offset_ns;
}

/* A runqueue's clock lags, so the newest event may be later than the time that the caller has. */
static guint64 latest_time(const FlightRecording *flight, guint64 now_ns)
{
    for (const FlightRing *ring = flight->rings; ring < flight->rings + flight->cpu_count; ring++)
        if (ring->count)
            now_ns = MAX(now_ns, time_of(ring, ring->count - 1));
    return now_ns;
}

static double age_us(const FlightRing *ring, guint64 number, guint64 now_ns)
{
    return (double)(now_ns - MIN(now_ns, time_of(ring, number))) / 1000;
}

static const char *kind_name(const FlightEvent *event)
{
    return event->kind < G_N_ELEMENTS(kind_names) ? kind_names[event->kind] : "unknown";
}

static char *task_text(const FlightTask *task)
{
    g_autofree char *comm = g_strndup(task->comm, sizeof task->comm);
    g_autofree char *safe = text_safe(comm);
    return task->tid ? g_strdup_printf("%u (%s)", task->tid, safe) : g_strdup("idle");
}

static void append_event(GString *text, const FlightEvent *event, double age)
{
    g_autofree char *ago = text_duration(age);
    g_autofree char *actor = task_text(&event->actor);
    g_autofree char *task = task_text(&event->task);
    g_string_append_printf(text, "  %9s ago  %-7s  ", ago, kind_name(event));
    if (event->kind == FLIGHT_WAKEUP)
        g_string_append_printf(text, "%s, by %s\n", task, actor);
    else if (event->kind == FLIGHT_MIGRATE)
        g_string_append_printf(text, "%s to CPU %u, by %s\n", task, event->to_cpu, actor);
    else
        g_string_append_printf(text, "%s -> %s\n", actor, task);
}

void flight_write_text(const FlightRecording *flight, guint64 now_ns, guint per_cpu, GString *text)
{
    now_ns = latest_time(flight, now_ns);
    for (guint cpu = 0; cpu < flight->cpu_count; cpu++) {
        const FlightRing *ring = &flight->rings[cpu];
        g_string_append_printf(text, "CPU %u%s\n", cpu, ring->count ? "" : ": no events");
        for (guint64 i = first_event(ring, per_cpu); i < ring->count; i++)
            append_event(text, &ring->events[i % FLIGHT_EVENTS], age_us(ring, i, now_ns));
    }
}

static void write_task(JsonOut *out, const char *key, const FlightTask *task)
{
    g_autofree char *comm = g_strndup(task->comm, sizeof task->comm);
    json_out_object(out, key);
    json_out_uint(out, "tid", task->tid);
    json_out_string(out, "comm", comm);
    json_out_end(out);
}

static void write_event(JsonOut *out, const FlightEvent *event, double age)
{
    json_out_object(out, NULL);
    json_out_number(out, "age_us", age);
    json_out_string(out, "kind", kind_name(event));
    write_task(out, "running", &event->actor);
    write_task(out, "task", &event->task);
    if (event->kind == FLIGHT_MIGRATE)
        json_out_uint(out, "to_cpu", event->to_cpu);
    json_out_end(out);
}

void flight_write_json(const FlightRecording *flight, guint64 now_ns, JsonOut *out, const char *key)
{
    now_ns = latest_time(flight, now_ns);
    json_out_array(out, key);
    for (guint cpu = 0; cpu < flight->cpu_count; cpu++) {
        const FlightRing *ring = &flight->rings[cpu];
        json_out_object(out, NULL);
        json_out_uint(out, "cpu", cpu);
        json_out_array(out, "events");
        for (guint64 i = first_event(ring, FLIGHT_EVENTS); i < ring->count; i++)
            write_event(out, &ring->events[i % FLIGHT_EVENTS], age_us(ring, i, now_ns));
        json_out_end(out);
        json_out_end(out);
    }
    json_out_end(out);
}
