/* The section `flight`: the last scheduling events on each CPU, from the flight recorder. That runs
 * in a guest whose trace policy turns it on. */
#include "runner/inspect/sections/show.h"

#include "guest/trace/results.h"
#include "host/bpf/entries.h"
#include "runner/base/text.h"

#define EVENTS_SHOWN 32 /* of each CPU, in text */

static const char *const kind_names[] = {"switch", "preempt", "wakeup", "migrate"};

/* A ring for each CPU. Free them with g_free(). */
static FlightRing *read_rings(Target *target, GError **error)
{
    g_autoptr(BpfView) view = bpf_view_new(target, error);
    g_autoptr(GPtrArray) maps = view ? bpf_view_maps(view, error) : NULL;
    if (!maps)
        return NULL;

    g_autofree FlightRing *rings = g_new0(FlightRing, target->cpu_count);
    gboolean has_events = FALSE;
    for (guint cpu = 0; cpu < target->cpu_count && bpf_maps_find(maps, TRACE_FLIGHT_MAP); cpu++) {
        FlightRing *ring = &rings[cpu];
        VirtAddr addr;
        if (!bpf_entries_locate_own(view, maps, TRACE_FLIGHT_MAP, sizeof *ring, cpu, &addr,
                                    error) ||
            !address_space_read(target->space, addr, ring, sizeof *ring, error))
            return NULL;
        if (ring->count && ring->version != FLIGHT_VERSION)
            return host_fail_null(error, HOST_ERROR_CORRUPT,
                                  "the flight recorder has version %u, not %d", ring->version,
                                  FLIGHT_VERSION);
        has_events |= ring->count > 0;
    }
    if (!has_events)
        return host_fail_null(error, HOST_ERROR_MISSING,
                              "the flight recorder is off; run with --trace flight-recorder");
    return g_steal_pointer(&rings);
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

gboolean show_flight(GuestView *guest, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                     GError **error)
{
    Target *target = guest_view_target(guest);
    g_autofree FlightRing *rings = read_rings(target, error);
    if (!rings)
        return FALSE;

    /* A runqueue's clock lags, so the newest event may be later than the guest's time. */
    guint64 now_ns = guest_view_clock_ns(guest);
    for (const FlightRing *ring = rings; ring < rings + target->cpu_count; ring++)
        if (ring->count)
            now_ns = MAX(now_ns, time_of(ring, ring->count - 1));

    for (guint cpu = 0; out->text && cpu < target->cpu_count; cpu++) {
        const FlightRing *ring = &rings[cpu];
        g_string_append_printf(out->text, "CPU %u%s\n", cpu, ring->count ? "" : ": no events");
        for (guint64 i = first_event(ring, EVENTS_SHOWN); i < ring->count; i++)
            append_event(out->text, &ring->events[i % FLIGHT_EVENTS], age_us(ring, i, now_ns));
    }
    if (!out->json)
        return TRUE;

    json_out_array(out->json, out->key);
    for (guint cpu = 0; cpu < target->cpu_count; cpu++) {
        const FlightRing *ring = &rings[cpu];
        json_out_object(out->json, NULL);
        json_out_uint(out->json, "cpu", cpu);
        json_out_array(out->json, "events");
        for (guint64 i = first_event(ring, FLIGHT_EVENTS); i < ring->count; i++)
            write_event(out->json, &ring->events[i % FLIGHT_EVENTS], age_us(ring, i, now_ns));
        json_out_end(out->json);
        json_out_end(out->json);
    }
    json_out_end(out->json);
    return TRUE;
}
