#include "runner/inspect/sections/show.h"

#include "runner/inspect/bpf/render.h"
#include "runner/inspect/flight.h"

#define MAPS_ENTRIES_MAX 32
#define MAP_ENTRIES_MAX 4096
#define FLIGHT_EVENTS_SHOWN 32

static gboolean show_diagnosis(GuestView *guest, G_GNUC_UNUSED const char *argument,
                               const SectionOut *out, G_GNUC_UNUSED GError **error)
{
    g_auto(GStrv) lines = guest_view_diagnose(guest);
    for (char **line = lines; out->text && *line; line++)
        render_line(out->text, "%s", *line);
    if (out->json)
        json_out_strings(out->json, out->key, (const char *const *)lines);
    return TRUE;
}

static gboolean show_queues(GuestView *guest, G_GNUC_UNUSED const char *argument,
                            const SectionOut *out, GError **error)
{
    Target *target = guest_view_target(guest);
    return (!out->text || render_scx_text(target, out->text, error)) &&
           (!out->json || render_scx_json(target, out->json, out->key, error));
}

static gboolean show_maps(GuestView *guest, G_GNUC_UNUSED const char *argument,
                          const SectionOut *out, GError **error)
{
    Target *target = guest_view_target(guest);
    return (!out->text || render_maps_text(target, MAPS_ENTRIES_MAX, out->text, error)) &&
           (!out->json || render_maps_json(target, MAPS_ENTRIES_MAX, out->json, out->key, error));
}

static gboolean show_map(GuestView *guest, const char *name, const SectionOut *out, GError **error)
{
    Target *target = guest_view_target(guest);
    return (!out->text || render_map_text(target, name, MAP_ENTRIES_MAX, out->text, error)) &&
           (!out->json ||
            render_map_json(target, name, MAP_ENTRIES_MAX, out->json, out->key, error));
}

static gboolean show_flight(GuestView *guest, G_GNUC_UNUSED const char *argument,
                            const SectionOut *out, GError **error)
{
    g_autoptr(FlightRecording) flight = flight_read(guest_view_target(guest), error);
    if (!flight)
        return FALSE;
    if (out->text)
        flight_write_text(flight, guest_view_clock_ns(guest), FLIGHT_EVENTS_SHOWN, out->text);
    if (out->json)
        flight_write_json(flight, guest_view_clock_ns(guest), out->json, out->key);
    return TRUE;
}

static const Section sections[] = {
    {"why", NULL, "the diagnosis", show_diagnosis},
    {"rq", NULL, "each CPU's runqueue", show_runqueues},
    {"tasks", NULL, "every task, the longest wait first", show_tasks},
    {"task", "PID", "one task in full", show_task},
    {"dsq", NULL, "the sched_ext scheduler and its dispatch queues", show_queues},
    {"maps", NULL, "BPF programs, maps and global variables", show_maps},
    {"map", "NAME", "one BPF map or global variable", show_map},
    {"flight", NULL, "the last scheduling events on each CPU", show_flight},
    {"cpus", NULL, "each vCPU's registers and stack", show_cpus},
    {"stacks", NULL, "every task's kernel stack", show_stacks},
    {"stack", "PID", "one task's kernel stack", show_stack},
    {"dmesg", NULL, "the kernel's log", show_log},
    {NULL},
};

const Section *sections_all(void)
{
    return sections;
}

const Section *section_find(const char *name)
{
    for (const Section *section = sections; section->name; section++)
        if (g_str_equal(section->name, name))
            return section;
    return NULL;
}
