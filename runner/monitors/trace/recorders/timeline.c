/* Records which task runs on which CPU, in a run with a scheduler or a trace. A traced run's record
 * is copied at every freeze. Any other is left in the guest, unless a task stalls or the run fails.
 */
#include "runner/inspect/guest_view.h"
#include "runner/monitors/sched/sched.h"
#include "runner/monitors/sched/state.h"
#include "runner/monitors/trace/recorders/printk.h"
#include "runner/monitors/trace/recorders/timeline_file.h"
#include "runner/monitors/trace/trace.h"
#include "runner/monitors/watch/watch.h"

#define TURNS_MAX 2000000 /* after which a traced run is treated like any other */

typedef struct {
    gboolean has_started;
    TraceLoader loader;
    SwitchConfig config;
    SwitchReader *reader; /* from the baseline on, until something goes wrong */
    CpuTurns *cpus;
    gboolean has_turns; /* in @cpus, still to be written */
    TimelineFile *file;
    gboolean has_stall, has_copied_stall;
    gboolean has_failed;
    guint64 failed_us;
} TimelineMonitor;

static gboolean timeline_open(G_GNUC_UNUSED const RunView *run, void **state,
                              G_GNUC_UNUSED GError **error)
{
    *state = g_new0(TimelineMonitor, 1);
    return TRUE;
}

static void timeline_close(void *state)
{
    TimelineMonitor *timeline = state;
    for (guint cpu = 0; timeline->cpus && cpu < timeline->config.cpus; cpu++)
        g_array_unref(timeline->cpus[cpu].records);
    g_free(timeline->cpus);
    g_clear_pointer(&timeline->reader, switch_reader_free);
    g_clear_pointer(&timeline->file, timeline_file_free);
    trace_loader_clear(&timeline->loader);
    g_free(timeline);
}

static void give_up(const RunView *run, TimelineMonitor *timeline, const GError *error)
{
    run_warn(run, "the timeline of the CPUs %s: %s", timeline->file ? "ends early" : "is missing",
             error->message);
    g_clear_pointer(&timeline->reader, switch_reader_free);
    timeline->has_turns = FALSE;
}

/* The debugger may bring one into any run, but must not make a seeded guest differ on that account.
 */
static gboolean expects_scheduler(const RunView *run)
{
    const SchedulerMonitor *sched = run_monitor_state(run, sched_monitor.name);
    return sched && (sched->sources->len > 0 || !run->options->machine.seeded);
}

static gboolean is_wanted(const RunView *run)
{
    const Policy *policy = trace_policy(run);
    return policy ? policy->flight_recorder : expects_scheduler(run);
}

/* The scheduler's bpf_printk() is set up here too, as this comes before the scheduler. */
static gboolean start(const RunView *run, void *state, const void *kept, GError **error)
{
    TimelineMonitor *timeline = state;
    timeline->has_started = TRUE;
    if (!switches_configure(run->target, &timeline->config, NULL))
        return TRUE;
    if (kept) {
        if (*(const guint32 *)kept)
            trace_loader_adopt(&timeline->loader, run, *(const guint32 *)kept);
        return TRUE;
    }
    if (expects_scheduler(run) && !printk_set_up(run, error))
        return FALSE;
    if (!is_wanted(run))
        return TRUE;
    g_autoptr(GBytes) plan = g_bytes_new(&timeline->config, sizeof timeline->config);
    if (!trace_loader_start(&timeline->loader, run, "switches", plan, error) ||
        !trace_loader_wait(&timeline->loader, run, 1, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (!trace_loader_check(&timeline->loader, &failure))
        give_up(run, timeline, failure);
    return TRUE;
}

static gboolean describe(const RunView *run, G_GNUC_UNUSED void *state, HeadStartPlan *plan)
{
    const SchedulerMonitor *sched = run_monitor_state(run, sched_monitor.name);
    if (!sched || !sched->current)
        return FALSE;
    g_string_append_printf(plan->key, "timeline %d\n", is_wanted(run));
    return TRUE;
}

static void *keep(void *state)
{
    const TraceLoader *loader = &((const TimelineMonitor *)state)->loader;
    guint32 spawn = loader->ended ? 0 : loader->spawn;
    return g_memdup2(&spawn, sizeof spawn);
}

static gboolean timeline_prepare(const RunView *run, void *state, GError **error)
{
    const TimelineMonitor *timeline = state;
    return timeline->has_started || !is_wanted(run) || start(run, state, NULL, error);
}

/* Ends the turn of the task that @cpu is running. At a switch, the kernel changes the runqueue's
 * task before the recorder hears of it, so the recorder's own @current comes first. */
static void end_turn(const RunView *run, GuestView *guest, guint cpu, VirtAddr current,
                     GArray *records)
{
    Task task = {0};
    const Task *running = current.value ? &task : guest_view_current(guest, cpu);
    TaskReader *tasks = guest_view_task_reader(guest);
    if (!tasks ||
        (current.value && !task_reader_read(tasks, current, run->freeze->clock_ns, &task, NULL)))
        return;
    SwitchRecord record = {.end_ns = run->freeze->clock_ns};
    if (running) {
        const Subject *cgroup = ledger_find_addr(run->ledger, running->cgroup);
        record.tid = (guint32)running->pid;
        record.cgroup_id = cgroup ? cgroup->id : 0;
        g_strlcpy(record.comm, running->name, sizeof record.comm);
    }
    g_array_append_val(records, record);
}

static void timeline_fold(const RunView *run, void *state)
{
    TimelineMonitor *timeline = state;
    if (!timeline->reader)
        return;
    timeline->has_stall |= watch_stalled(run, watch_stall_after_us(run)) != NULL;
    if (!timeline->has_turns)
        return;
    timeline->has_turns = FALSE;
    g_autoptr(GError) error = NULL;
    if ((!timeline->file && !(timeline->file = timeline_file_new(run, &error))) ||
        !timeline_file_add(timeline->file, timeline->cpus, &error))
        give_up(run, timeline, error);
}

/* With @to_now, also the turns that are under way. */
static void copy_turns(const RunView *run, TimelineMonitor *timeline, gboolean to_now)
{
    if (timeline->has_turns)
        timeline_fold(run, timeline);
    g_autoptr(GuestView) guest = to_now ? guest_view_new(run->target, NULL, NULL) : NULL;
    g_autoptr(GError) error = NULL;
    for (guint cpu = 0; timeline->reader && cpu < timeline->config.cpus; cpu++) {
        CpuTurns *turns = &timeline->cpus[cpu];
        VirtAddr current;
        timeline->has_turns = TRUE;
        /* Without the loader its map is freed, and that memory soon holds something else. */
        if (!trace_loader_check(&timeline->loader, &error) ||
            !switch_reader_read(timeline->reader, cpu, turns->records, &turns->lost, &current,
                                &error))
            give_up(run, timeline, error);
        else if (to_now)
            end_turn(run, guest, cpu, current, turns->records);
    }
}

static void take_baseline(const RunView *run, TimelineMonitor *timeline)
{
    timeline->cpus = g_new0(CpuTurns, timeline->config.cpus);
    for (guint cpu = 0; cpu < timeline->config.cpus; cpu++)
        timeline->cpus[cpu].records = g_array_new(FALSE, FALSE, sizeof(SwitchRecord));
    g_autoptr(GError) error = NULL;
    timeline->reader = switch_reader_new(run->target, &timeline->config, &error);
    if (!timeline->reader)
        give_up(run, timeline, error);
}

static void timeline_read(const RunView *run, void *state)
{
    TimelineMonitor *timeline = state;
    if (!timeline->cpus) {
        if (timeline->loader.ready && !timeline->loader.ended && run->shown_folder)
            take_baseline(run, timeline);
        return;
    }
    gboolean has_room = !timeline->file || timeline_file_turns(timeline->file) < TURNS_MAX;
    if (timeline->has_stall != timeline->has_copied_stall || (trace_policy(run) && has_room))
        copy_turns(run, timeline, timeline->has_stall != timeline->has_copied_stall);
    timeline->has_copied_stall = timeline->has_stall;
}

static void timeline_judge(const RunView *run, void *state)
{
    if (!trace_policy(run))
        return;
    copy_turns(run, state, TRUE);
    timeline_fold(run, state);
}

static void timeline_failed(const RunView *run, void *state)
{
    TimelineMonitor *timeline = state;
    if (!timeline->has_failed)
        timeline->failed_us = run->ledger->now_us;
    timeline->has_failed = TRUE;
    copy_turns(run, timeline, TRUE);
    timeline_fold(run, timeline);
}

static void timeline_write_result(G_GNUC_UNUSED const RunView *run, void *state, JsonOut *out)
{
    const TimelineMonitor *timeline = state;
    if (!timeline->file)
        return;
    json_out_object(out, "timeline");
    json_out_string(out, "file", TIMELINE_FILE);
    json_out_uint(out, "cpus", timeline->config.cpus);
    json_out_uint(out, "turns", timeline_file_turns(timeline->file));
    json_out_uint(out, "lost", timeline_file_lost(timeline->file));
    if (timeline->has_failed)
        json_out_uint(out, "failed_us", timeline->failed_us);
    json_out_end(out);
}

const Monitor timeline_monitor = {
    .name = "timeline",
    .open = timeline_open,
    .head_start =
        &(const HeadStart){.describe = describe, .take = start, .keep = keep, .free_kept = g_free},
    .prepare = timeline_prepare,
    .read = timeline_read,
    .fold = timeline_fold,
    .judge = timeline_judge,
    .failed = timeline_failed,
    .write_result = timeline_write_result,
    .close = timeline_close,
};
