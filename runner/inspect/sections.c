#include "runner/inspect/sections/show.h"

#define MAPS_ENTRIES_MAX 32
#define MAP_ENTRIES_MAX 4096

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
    return render_scx(guest_view_target(guest), out, error);
}

static gboolean show_maps(GuestView *guest, G_GNUC_UNUSED const char *argument,
                          const SectionOut *out, GError **error)
{
    return render_maps(guest_view_target(guest), MAPS_ENTRIES_MAX, out, error);
}

static gboolean show_map(GuestView *guest, const char *name, const SectionOut *out, GError **error)
{
    return render_map(guest_view_target(guest), name, MAP_ENTRIES_MAX, out, error);
}

static const Section sections[] = {
    {.name = "why", .summary = "the diagnosis", .write = show_diagnosis},
    {.name = "waiters",
     .summary = "the waiting tasks that the diagnosis names, in full",
     .write = show_waiters},
    {.name = "calls",
     .summary = "those tasks' last sched_ext callbacks and kfunc calls",
     .write = show_calls},
    {.name = "trail",
     .argument = "PID",
     .summary = "one task's last sched_ext callbacks and kfunc calls",
     .write = show_task_calls},
    {.name = "rq", .summary = "each CPU's runqueue", .write = show_runqueues},
    {.name = "tasks", .summary = "every task, the longest wait first", .write = show_tasks},
    {.name = "task", .argument = "PID", .summary = "one task in full", .write = show_task},
    {.name = "dsq",
     .summary = "the sched_ext scheduler and its dispatch queues",
     .write = show_queues},
    {.name = "maps", .summary = "BPF programs, maps and global variables", .write = show_maps},
    {.name = "map",
     .argument = "NAME [KEY]",
     .summary = "one BPF map, one of its entries, or a global variable",
     .write = show_map},
    {.name = "flight", .summary = "the last scheduling events on each CPU", .write = show_flight},
    {.name = "bpf_printk", .summary = "the last lines from bpf_printk()", .write = show_printk},
    {.name = "cpus", .summary = "each vCPU's registers and stack", .write = show_cpus},
    {.name = "stacks", .summary = "every task's kernel stack", .write = show_stacks},
    {.name = "stack", .argument = "PID", .summary = "one task's kernel stack", .write = show_stack},
    {.name = "dmesg", .summary = "the kernel's log", .write = show_log},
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
