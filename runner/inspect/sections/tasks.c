/* The sections `tasks`, `task PID` and `waiters`. */
#include "runner/inspect/sections/show.h"

#include "runner/base/text.h"
#include "runner/base/text_table.h"
#include "runner/inspect/waiters.h"

static const char *activity(const Task *task)
{
    if (task->running)
        return "running";
    if (task->leaving_cpu)
        return "switching";
    if (task->runnable)
        return task->throttled ? "throttled" : "waiting";
    return task->frozen ? "frozen" : "-";
}

/* "fifo 99", "normal", "batch +5". */
static char *policy_text(const Task *task)
{
    const char *name = task_policy_name(task->policy);
    if (task->rt_priority)
        return g_strdup_printf("%s %u", name, task->rt_priority);
    return task->nice ? g_strdup_printf("%s %+d", name, task->nice) : g_strdup(name);
}

static char *wait_text(const Task *task)
{
    return task_is_waiting(task) ? text_duration((double)task->wait_ns / 1000) : g_strdup("-");
}

static void task_members(GuestView *guest, const Task *task, JsonOut *json)
{
    g_autofree char *allowed = cpu_mask_text(&task->allowed);
    json_out_int(json, "pid", task->pid);
    json_out_int(json, "tgid", task->tgid);
    json_out_string(json, "name", task->name);
    render_address(json, "address", task->addr.value);
    json_out_string(json, "state", (char[]){task->state, 0});
    json_out_string(json, "cgroup", guest_view_cgroup_name(guest, task->cgroup));
    json_out_string(json, "class", task_class_name(task->sched_class));
    json_out_string(json, "policy", task_policy_name(task->policy));
    json_out_int(json, "nice", task->nice);
    json_out_uint(json, "rt_priority", task->rt_priority);
    json_out_uint(json, "cpu", task->cpu);
    json_out_string(json, "allowed", allowed);
    json_out_bool(json, "kernel_thread", task->kernel_thread);
    json_out_bool(json, "runnable", task->runnable);
    json_out_bool(json, "running", task->running);
    json_out_bool(json, "throttled", task->throttled);
    json_out_bool(json, "frozen", task->frozen);
    json_out_uint(json, "wait_us", task->wait_ns / 1000);
    json_out_uint(json, "runtime_us", task->runtime_ns / 1000);
    json_out_uint(json, "switches", task->switches);
}

static void tasks_text(GuestView *guest, const GArray *tasks, GString *text)
{
    g_autoptr(TextTable) table =
        table_new("%7s  %-15s  %1s  %-9s  %9s  %-8s  %-10s  %3s  %-8s  %s");
    table_row(table, STYLE_PLAIN, "PID", "NAME", "S", "ACTIVITY", "WAITED", "CLASS", "POLICY",
              "CPU", "ALLOWED", "CGROUP", NULL);
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        g_autofree char *wait = wait_text(task), *policy = policy_text(task);
        g_autofree char *allowed = cpu_mask_text(&task->allowed);
        const char *cgroup = guest_view_cgroup_name(guest, task->cgroup);
        table_row(table, STYLE_PLAIN, table_format(table, "%d", task->pid), task->name,
                  (char[]){task->state, 0}, activity(task), wait,
                  task_class_name(task->sched_class), policy, table_format(table, "%u", task->cpu),
                  allowed, cgroup ? cgroup : "?", NULL);
    }
    table_append(table, text);
    if (guest_view_tasks_damage(guest))
        render_line(text, "(some tasks are missing: %s)", guest_view_tasks_damage(guest));
    if (task_reader_caveat(guest_view_task_reader(guest)))
        render_line(text, "(%s)", task_reader_caveat(guest_view_task_reader(guest)));
}

gboolean show_tasks(GuestView *guest, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                    GError **error)
{
    const GArray *by_pid = guest_view_tasks(guest, error);
    if (!by_pid)
        return FALSE;
    g_autoptr(GArray) tasks = g_array_copy((GArray *)by_pid);
    g_array_sort(tasks, task_compare_waits);
    if (out->text)
        tasks_text(guest, tasks, out->text);
    if (!out->json)
        return TRUE;

    json_out_array(out->json, out->key);
    for (guint i = 0; i < tasks->len; i++) {
        json_out_object(out->json, NULL);
        task_members(guest, &g_array_index(tasks, Task, i), out->json);
        json_out_end(out->json);
    }
    json_out_end(out->json);
    return TRUE;
}

static void task_text(GuestView *guest, const Task *task, const ScxTask *scx, GString *text)
{
    g_autofree char *wait = wait_text(task);
    g_autofree char *runtime = text_duration((double)task->runtime_ns / 1000);
    g_autofree char *policy = policy_text(task);
    g_autofree char *allowed = cpu_mask_text(&task->allowed);
    const char *cgroup = guest_view_cgroup_name(guest, task->cgroup);
    render_line(text, "task %d (%s) of process %d, at " ADDR_FORMAT, task->pid, task->name,
                task->tgid, task->addr.value);
    render_line(text, "  state      %c %s", task->state,
                task->runnable || task->frozen ? activity(task) : "");
    render_line(text, "  cgroup     %s", cgroup ? cgroup : "?");
    render_line(text, "  class      %s, policy %s", task_class_name(task->sched_class), policy);
    render_line(text, "  CPU        %u, allowed %s", task->cpu, allowed);
    render_line(text, "  waited     %s", wait);
    render_line(text, "  has run    %s, with %" G_GUINT64_FORMAT " switches", runtime,
                task->switches);
    if (scx) {
        g_autofree char *slice = text_duration((double)scx->slice_ns / 1000);
        g_autofree char *queue = scx->in_queue ? scx_queue_name(&scx->queue) : g_strdup("no queue");
        render_line(text, "  sched_ext  in %s; slice %s, vtime %" G_GUINT64_FORMAT ", weight %u",
                    queue, slice, scx->vtime, scx->weight);
    }
    render_task_storage(guest_view_target(guest), task->pid, &(SectionOut){.text = text});
    render_line(text, "  stack:");
    show_stack_text(guest, task, text);
}

static void write_task(GuestView *guest, const Task *task, const SectionOut *out)
{
    ScxTask found;
    const ScxTask *scx = guest_view_scx_task(guest, task, &found) ? &found : NULL;
    if (out->text)
        task_text(guest, task, scx, out->text);
    if (!out->json)
        return;

    json_out_object(out->json, out->key);
    task_members(guest, task, out->json);
    if (scx) {
        g_autofree char *queue = scx->in_queue ? scx_queue_name(&scx->queue) : NULL;
        json_out_object(out->json, "sched_ext");
        json_out_string(out->json, "queue", queue);
        json_out_uint(out->json, "slice_ns", scx->slice_ns);
        json_out_uint(out->json, "vtime", scx->vtime);
        json_out_uint(out->json, "weight", scx->weight);
        json_out_end(out->json);
    }
    render_task_storage(guest_view_target(guest), task->pid,
                        &(SectionOut){.json = out->json, .key = "storage"});
    show_stack_members(guest, task, out->json);
    json_out_end(out->json);
}

gboolean show_task(GuestView *guest, const char *argument, const SectionOut *out, GError **error)
{
    const Task *task = guest_view_find_task(guest, argument, error);
    if (task)
        write_task(guest, task, out);
    return task != NULL;
}

gboolean show_waiters(GuestView *guest, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                      GError **error)
{
    if (!guest_view_tasks(guest, error))
        return FALSE;
    g_autoptr(GArray) waiters = waiters_find(guest);
    if (out->text && !waiters->len)
        render_line(out->text, "no task is waiting for a CPU");
    if (out->json)
        json_out_array(out->json, out->key);
    for (guint i = 0; i < MIN(waiters->len, WAITERS_NAMED); i++)
        write_task(guest, g_array_index(waiters, Waiter, i).task,
                   &(SectionOut){.text = out->text, .json = out->json});
    if (out->json)
        json_out_end(out->json);
    return TRUE;
}
