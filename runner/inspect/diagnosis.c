/* The few lines that a post-mortem opens with. */
#include "runner/inspect/sections.h"

#include "host/kernel/status.h"
#include "runner/base/text.h"
#include "runner/inspect/stalls.h"

#include <string.h>

#define WAITS_EXPLAINED 3
#define CPUS_EXPLAINED 3

typedef struct {
    GuestView *guest;
    const GArray *tasks;     /* or NULL */
    const GArray *runqueues; /* or NULL */
    const Task *current[CPU_MASK_MAX];
    guint64 threshold_ns;
    GPtrArray *lines;
} Diagnosis;

/* A task that has waited long. */
typedef struct {
    const Task *task;
    double fair_share; /* 1 unless it waits behind other fair tasks */
    gboolean excused;
    gboolean is_work;
} Waiter;

G_GNUC_PRINTF(2, 3) static void say(Diagnosis *diagnosis, const char *format, ...)
{
    g_ptr_array_add(diagnosis->lines, TEXT_FORMAT_REST(format));
}

static const Runqueue *runqueue(const Diagnosis *diagnosis, guint cpu)
{
    const GArray *all = diagnosis->runqueues;
    return all && cpu < all->len ? &g_array_index(all, Runqueue, cpu) : NULL;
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
            runqueue(diagnosis, cpu)->idle)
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
    const Task *task = waiter->task, *holder = diagnosis->current[task->cpu];
    const Runqueue *rq = runqueue(diagnosis, task->cpu);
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

static Waiter weigh(const Diagnosis *diagnosis, const Task *task, guint64 floor_ns)
{
    const Task *holder = diagnosis->current[task->cpu];
    const char *cgroup = guest_view_cgroup_name(diagnosis->guest, task->cgroup);
    Waiter waiter = {.task = task, .fair_share = 1, .is_work = cgroup && cgroup[0] != '/'};
    if (task->sched_class == TASK_CLASS_FAIR && holder && holder->sched_class == TASK_CLASS_FAIR)
        waiter.fair_share = task_reader_fair_share(guest_view_task_reader(diagnosis->guest), task);
    double counted_ns = (double)task->wait_ns * stalls_fair_weight(waiter.fair_share);
    waiter.excused = task->throttled || counted_ns < (double)floor_ns;
    return waiter;
}

static int most_telling_first(const void *a, const void *b)
{
    const Waiter *left = a, *right = b;
    if (left->excused != right->excused)
        return left->excused - right->excused;
    if (left->is_work != right->is_work)
        return right->is_work - left->is_work;
    return task_compare_waits(left->task, right->task);
}

/* The first task to cross the threshold is often a kernel thread, with the workload just behind. */
static void explain_waits(Diagnosis *diagnosis)
{
    guint64 floor_ns = diagnosis->threshold_ns / 2;
    g_autoptr(GArray) waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    for (guint i = 0; i < diagnosis->tasks->len; i++) {
        const Task *task = &g_array_index(diagnosis->tasks, Task, i);
        if (task->wait_ns < floor_ns)
            continue;
        Waiter waiter = weigh(diagnosis, task, floor_ns);
        g_array_append_val(waiters, waiter);
    }
    g_array_sort(waiters, most_telling_first);
    for (guint i = 0; i < MIN(waiters->len, WAITS_EXPLAINED); i++)
        explain_wait(diagnosis, "", &g_array_index(waiters, Waiter, i));
    if (waiters->len <= WAITS_EXPLAINED)
        return;
    guint more = waiters->len - WAITS_EXPLAINED;
    g_autofree char *least = text_duration((double)floor_ns / 1000);
    say(diagnosis, "%u more task%s waited over %s", more, more == 1 ? " has" : "s have", least);
}

static gboolean explain_panic(Diagnosis *diagnosis)
{
    Target *target = guest_view_target(diagnosis->guest);
    guint cpu;
    if (!kernel_has_panicked(target, &cpu) || cpu >= CPU_MASK_MAX)
        return FALSE;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "the kernel panicked on CPU %u", cpu);
    if (diagnosis->current[cpu]) {
        g_string_append(line, ", running ");
        append_task(diagnosis, line, diagnosis->current[cpu]);
    }
    g_autofree char *message = kernel_panic_message(target);
    say(diagnosis, "%s%s%s", line->str, message ? ": " : "", message ? message : "");
    return TRUE;
}

static void explain_scheduler_exit(Diagnosis *diagnosis)
{
    ScxView *view = guest_view_scx(diagnosis->guest);
    g_autoptr(ScxExit) record = view ? scx_read_exit(view, NULL) : NULL;
    if (!record || !record->is_error)
        return;
    const char *detail = record->message && *record->message ? record->message : record->reason;
    say(diagnosis, "the kernel ejected the sched_ext scheduler with %s%s%s", record->kind,
        detail ? ": " : "", detail ? detail : "");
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
        if (!is_real_time(diagnosis->current[cpu]))
            return;
        held++;
    }
    if (!held)
        return;
    gboolean unthrottled = kernel_rt_throttling_is_off(guest_view_target(diagnosis->guest));
    say(diagnosis, "every CPU is held by a real-time task%s",
        unthrottled ? ", and real-time throttling is off" : "");
}

static void explain_tasks(Diagnosis *diagnosis)
{
    const Task *longest = NULL;
    for (guint i = 0; i < diagnosis->tasks->len; i++) {
        const Task *task = &g_array_index(diagnosis->tasks, Task, i);
        if (task->wait_ns > (longest ? longest->wait_ns : 0))
            longest = task;
    }
    if (longest && longest->wait_ns >= diagnosis->threshold_ns) {
        explain_waits(diagnosis);
        explain_real_time_hold(diagnosis);
    } else if (longest) {
        Waiter waiter = weigh(diagnosis, longest, longest->wait_ns);
        explain_wait(diagnosis, "the longest wait: ", &waiter);
    } else if (!diagnosis->lines->len) {
        say(diagnosis, "no task is waiting for a CPU");
    }
}

char **guest_view_diagnose(GuestView *guest)
{
    g_autoptr(GError) error = NULL;
    guint64 threshold_us = guest_view_notes(guest)->stall_after_us;
    if (!threshold_us || threshold_us > G_MAXUINT64 / 1000)
        threshold_us = STALL_AFTER_DEFAULT_US;
    Diagnosis diagnosis = {.guest = guest,
                           .tasks = guest_view_tasks(guest, &error),
                           .runqueues = guest_view_runqueues(guest, NULL),
                           .threshold_ns = threshold_us * 1000,
                           .lines = g_ptr_array_new()};
    for (guint i = 0; diagnosis.tasks && i < diagnosis.tasks->len; i++) {
        const Task *task = &g_array_index(diagnosis.tasks, Task, i);
        if (task->running)
            diagnosis.current[task->cpu] = task;
    }

    /* After a panic every CPU stands still, and every runnable task waits. */
    if (!explain_panic(&diagnosis)) {
        explain_scheduler_exit(&diagnosis);
        explain_stuck_cpus(&diagnosis);
        if (diagnosis.tasks)
            explain_tasks(&diagnosis);
    }
    if (error)
        say(&diagnosis, "the tasks cannot be read: %s", error->message);
    else if (guest_view_tasks_damage(guest))
        say(&diagnosis, "some tasks cannot be read: %s", guest_view_tasks_damage(guest));
    g_ptr_array_add(diagnosis.lines, NULL);
    return (char **)g_ptr_array_free(diagnosis.lines, FALSE);
}
