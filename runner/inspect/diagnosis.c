/* The few lines that a post-mortem opens with. */
#include "runner/inspect/sections.h"

#include "host/kernel/status.h"
#include "runner/base/text.h"
#include "runner/inspect/sections/show.h"
#include "runner/inspect/waiters.h"

#include <string.h>

#define CPUS_EXPLAINED 3

typedef struct {
    GuestView *guest;
    const GArray *tasks;          /* or NULL */
    const GArray *runqueues;      /* or NULL */
    gboolean watchdog_is_running; /* the guest stopped as sched_ext's watchdog found a stall */
    guint64 threshold_ns;
    GPtrArray *lines;
} Diagnosis;

G_GNUC_PRINTF(2, 3) static void say(Diagnosis *diagnosis, const char *format, ...)
{
    g_ptr_array_add(diagnosis->lines, TEXT_FORMAT_REST(format));
}

static const Runqueue *runqueue(const Diagnosis *diagnosis, guint cpu)
{
    return runqueues_find(diagnosis->runqueues, cpu);
}

/* The task that keeps others from @cpu. One that is there only because we are looking is not. */
static const Task *holder_of(const Diagnosis *diagnosis, guint cpu)
{
    const Task *task = guest_view_current(diagnosis->guest, cpu);
    if (!task || guest_view_is_ours(diagnosis->guest, task) ||
        (diagnosis->watchdog_is_running && g_str_has_prefix(task->name, "kworker/")))
        return NULL;
    return task;
}

static gboolean is_real_time(const Task *task)
{
    return task &&
           (task->sched_class == TASK_CLASS_REALTIME || task->sched_class == TASK_CLASS_DEADLINE);
}

/* "task 139 (spin) in batch/a" */
static void append_task(const Diagnosis *diagnosis, GString *line, const Task *task)
{
    g_string_append_printf(line, "task %d (%s", task->pid, task->name);
    if (is_real_time(task)) {
        g_autofree char *policy = g_ascii_strup(task_policy_name(task->policy), -1);
        g_string_append_printf(line, ", SCHED_%s", policy);
        if (task->rt_priority)
            g_string_append_printf(line, " %u", task->rt_priority);
    }
    g_string_append_c(line, ')');
    const char *cgroup = guest_view_cgroup_name(diagnosis->guest, task->cgroup);
    if (cgroup && !g_str_equal(cgroup, "/"))
        g_string_append_printf(line, " in %s",
                               g_str_equal(cgroup, ".") ? "the workload's root" : cgroup);
}

/* "CPU 3", "CPUs 0-2" */
static void append_cpus(GString *line, const CpuMask *mask)
{
    g_autofree char *text = cpu_mask_text(mask);
    g_string_append_printf(line, "CPU%s %s", cpu_mask_count(mask) == 1 ? "" : "s", text);
}

static void append_place(const Diagnosis *diagnosis, GString *line, const Task *task)
{
    ScxTask scx;
    if (!guest_view_scx_task(diagnosis->guest, task, &scx)) {
        g_string_append_printf(line, " on the runqueue of CPU %u", task->cpu);
    } else if (scx.in_queue) {
        g_autofree char *queue = scx_queue_name(&scx.queue);
        g_string_append_printf(line, " in %s", queue);
    } else {
        g_string_append(line, scx.held ? " in no queue: the BPF scheduler was given it and has "
                                         "not dispatched it"
                                       : " in no queue");
    }
}

static gboolean append_idle_cpus(const Diagnosis *diagnosis, GString *line, const Task *task)
{
    CpuMask idle = {0};
    for (guint cpu = 0; runqueue(diagnosis, cpu); cpu++)
        if (cpu_mask_has(&task->allowed, cpu) && runqueue(diagnosis, cpu)->online &&
            !runqueue(diagnosis, cpu)->going_offline && runqueue(diagnosis, cpu)->idle)
            cpu_mask_add(&idle, cpu);
    if (!cpu_mask_count(&idle))
        return FALSE;
    g_string_append(line, "; ");
    append_cpus(line, &idle);
    g_string_append(line, cpu_mask_count(&idle) == 1 ? " is idle" : " are idle");
    return TRUE;
}

static void append_cause(const Diagnosis *diagnosis, GString *line, const Waiter *waiter)
{
    const Task *task = waiter->task, *holder = holder_of(diagnosis, task->cpu);
    const Runqueue *rq = runqueue(diagnosis, task->cpu);
    if (rq && rq->going_offline)
        g_string_append_printf(line, "; CPU %u is going offline", task->cpu);
    if (task->throttled) {
        g_string_append(line, task->sched_class == TASK_CLASS_FAIR
                                  ? "; it is throttled by cpu.max"
                                  : "; it is throttled, having used its real-time budget");
    } else if (rq && !rq->online) {
        g_string_append_printf(line, "; CPU %u is offline", task->cpu);
    } else if (is_real_time(holder)) {
        g_string_append(line, "; it is behind real-time ");
        append_task(diagnosis, line, holder);
        g_string_append_printf(line, ", which holds CPU %u", task->cpu);
        append_idle_cpus(diagnosis, line, task);
    } else if (!append_idle_cpus(diagnosis, line, task) && holder) {
        g_string_append_printf(line, "; CPU %u is running ", task->cpu);
        append_task(diagnosis, line, holder);
        if (holder->sched_class < task->sched_class)
            g_string_append_printf(line, ", whose %s class comes first",
                                   task_class_name(holder->sched_class));
    }
    if (waiter->excused && !task->throttled)
        g_string_append_printf(line, "; its weight entitles it to only %.2g%% of that CPU",
                               waiter->fair_share * 100);
}

static void explain_wait(Diagnosis *diagnosis, const char *opening, const Waiter *waiter)
{
    g_autoptr(GString) line = g_string_new(opening);
    append_task(diagnosis, line, waiter->task);
    g_autofree char *wait = text_duration((double)waiter->task->wait_ns / 1000);
    g_string_append_printf(line, " has waited %s", wait);
    append_place(diagnosis, line, waiter->task);
    if (cpu_mask_count(&waiter->task->allowed) == guest_view_target(diagnosis->guest)->cpu_count) {
        g_string_append(line, "; it may run on any CPU");
    } else {
        g_string_append(line, "; it may run on ");
        append_cpus(line, &waiter->task->allowed);
        g_string_append(line, " only");
    }
    append_cause(diagnosis, line, waiter);
    say(diagnosis, "%s", line->str);
}

static void explain_stall(Diagnosis *diagnosis, const GArray *waiters)
{
    for (guint i = 0; i < MIN(waiters->len, WAITERS_NAMED); i++)
        explain_wait(diagnosis, "", &g_array_index(waiters, Waiter, i));
    if (waiters->len <= WAITERS_NAMED)
        return;
    guint more = waiters->len - WAITERS_NAMED;
    g_autofree char *least = text_duration((double)diagnosis->threshold_ns / 2 / 1000);
    say(diagnosis, "%u more task%s waited over %s", more, more == 1 ? " has" : "s have", least);
}

static gboolean explain_panic(Diagnosis *diagnosis)
{
    Target *target = guest_view_target(diagnosis->guest);
    guint cpu;
    if (!kernel_has_panicked(target, &cpu))
        return FALSE;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "the kernel panicked on CPU %u", cpu);
    if (guest_view_current(diagnosis->guest, cpu)) {
        g_string_append(line, ", running ");
        append_task(diagnosis, line, guest_view_current(diagnosis->guest, cpu));
    }
    g_autofree char *message = kernel_panic_message(target);
    say(diagnosis, "%s%s%s", line->str, message ? ": " : "", message ? message : "");
    return TRUE;
}

/* The innermost function that is not part of the kernel's way of raising an error. */
static const char *find_raiser(const ScxBacktrace *backtrace)
{
    for (guint i = 0; i < backtrace->frames->len; i++) {
        const char *symbol = g_array_index(backtrace->frames, StackFrame, i).symbol;
        if (symbol &&
            !g_regex_match_simple("^_*scx_(\\w+_)?v?(exit|error)", symbol, G_REGEX_RAW, 0))
            return symbol;
    }
    return NULL;
}

/* TRUE if the error itself is the cause, as opposed to a stall that the watchdog reports. */
static gboolean explain_scheduler_exit(Diagnosis *diagnosis)
{
    ScxView *view = guest_view_scx(diagnosis->guest);
    g_autoptr(ScxExit) record = view ? scx_read_exit(view, NULL) : NULL;
    if (!record || !record->is_error)
        return FALSE;
    gboolean in_place = scx_is_failing(view);
    gboolean is_stall = g_str_equal(record->kind, "SCX_EXIT_ERROR_STALL");
    diagnosis->watchdog_is_running = in_place && is_stall;
    const char *detail = record->message && *record->message ? record->message : record->reason;
    say(diagnosis, "the kernel %s the sched_ext scheduler with %s%s%s",
        in_place ? "is about to eject" : "ejected", record->kind, detail ? ": " : "",
        detail ? detail : "");

    const ScxBacktrace *backtrace = is_stall ? NULL : record->backtrace;
    if (backtrace && backtrace->line) {
        g_autofree char *line = source_line_describe(backtrace->line);
        say(diagnosis, "the error was raised at %s", line);
    } else if (backtrace && find_raiser(backtrace)) {
        say(diagnosis, "the error was raised in %s, with no line of the scheduler on the stack",
            find_raiser(backtrace));
    }
    return !is_stall;
}

/* A busy CPU moves its clock at every tick, unless it has interrupts off. */
static void explain_stuck_cpus(Diagnosis *diagnosis)
{
    guint64 now_ns = guest_view_clock_ns(diagnosis->guest);
    for (guint cpu = 0, said = 0; runqueue(diagnosis, cpu) && said < CPUS_EXPLAINED; cpu++) {
        const Runqueue *rq = runqueue(diagnosis, cpu);
        const CpuRegisters *registers = guest_view_registers(diagnosis->guest, cpu);
        if (!rq->online || !registers || registers->interrupts_enabled || rq->idle ||
            now_ns - rq->clock_ns < diagnosis->threshold_ns)
            continue;
        g_autofree char *lag = text_duration((double)(now_ns - rq->clock_ns) / 1000);
        g_autofree char *where =
            symbolizer_name(guest_view_symbolizer(diagnosis->guest), registers->pc, FALSE);
        say(diagnosis, "CPU %u has had no tick for %s: task %d (%s) is in %s with interrupts off",
            cpu, lag, rq->current_pid, rq->current_name, where ? where : "unknown code");
        said++;
    }
}

static void explain_real_time_hold(Diagnosis *diagnosis)
{
    guint held = 0;
    for (guint cpu = 0; runqueue(diagnosis, cpu); cpu++) {
        if (!runqueue(diagnosis, cpu)->online)
            continue;
        if (!is_real_time(holder_of(diagnosis, cpu)))
            return;
        held++;
    }
    if (!held)
        return;
    gboolean unthrottled = kernel_rt_throttling_is_off(guest_view_target(diagnosis->guest));
    say(diagnosis, "every CPU is held by a real-time task%s",
        unthrottled ? ", and real-time throttling is off" : "");
}

/* A short wait is worth a line only if nothing else @is_explained. */
static void explain_tasks(Diagnosis *diagnosis, gboolean is_explained)
{
    g_autoptr(GArray) waiters = waiters_find(diagnosis->guest);
    if (waiters_have_stalled(diagnosis->guest)) {
        explain_stall(diagnosis, waiters);
        g_autofree char *callback =
            show_last_callback(diagnosis->guest, g_array_index(waiters, Waiter, 0).task);
        if (callback)
            say(diagnosis, "%s", callback);
        explain_real_time_hold(diagnosis);
    } else if (waiters->len && !is_explained) {
        explain_wait(diagnosis, "the longest wait: ", &g_array_index(waiters, Waiter, 0));
    } else if (!diagnosis->lines->len) {
        say(diagnosis, "no task is waiting for a CPU");
    }
}

char **guest_view_diagnose(GuestView *guest)
{
    g_autoptr(GError) error = NULL;
    Diagnosis diagnosis = {.guest = guest,
                           .tasks = guest_view_tasks(guest, &error),
                           .runqueues = guest_view_runqueues(guest, NULL),
                           .threshold_ns = waiters_threshold_ns(guest),
                           .lines = g_ptr_array_new()};

    /* After a panic every CPU stands still, and every runnable task waits. */
    if (!explain_panic(&diagnosis)) {
        gboolean is_explained = explain_scheduler_exit(&diagnosis);
        for (char **line = guest_view_notes(guest)->findings; line && *line; line++) {
            say(&diagnosis, "%s", *line);
            is_explained = TRUE;
        }
        explain_stuck_cpus(&diagnosis);
        if (diagnosis.tasks)
            explain_tasks(&diagnosis, is_explained);
    }
    if (error)
        say(&diagnosis, "the tasks cannot be read: %s", error->message);
    else if (guest_view_tasks_damage(guest))
        say(&diagnosis, "some tasks cannot be read: %s", guest_view_tasks_damage(guest));
    g_ptr_array_add(diagnosis.lines, NULL);
    return (char **)g_ptr_array_free(diagnosis.lines, FALSE);
}
