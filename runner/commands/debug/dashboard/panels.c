#include "runner/commands/debug/dashboard/panels.h"

#include "host/kernel/log.h"
#include "host/scx/queues.h"
#include "runner/base/text.h"
#include "runner/base/text_table.h"
#include "runner/commands/debug/motion.h"
#include "runner/commands/debug/pressure.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/inspect/sections/show.h"

#define LOG_RECORDS_MAX 2000
#define NAMES_PER_ROW_MAX 16

static void append_task(GString *text, gint32 pid, const char *name)
{
    g_autofree char *safe = text_safe(name);
    g_string_append_printf(text, " %s/%d", safe, pid);
}

static gboolean write_cgroups(Debugger *debugger, PsiMetric metric, GString *text, GError **error)
{
    g_autoptr(GArray) rows = pressure_read(debugger, error);
    if (rows)
        pressure_write_tree(debugger, rows, metric, text);
    return rows != NULL;
}

/* Among the sleepers the newest come first, since they are the workload's. */
static int by_wait(const void *a, const void *b)
{
    const Task *first = a, *second = b;
    int order = task_compare_waits(first, second);
    return order ? order : (first->pid < second->pid) - (first->pid > second->pid);
}

static GArray *tasks_by_wait(GuestView *guest, GError **error)
{
    const GArray *tasks = guest_view_tasks(guest, error);
    if (!tasks)
        return NULL;
    GArray *sorted = g_array_new(FALSE, FALSE, sizeof(Task));
    g_array_append_vals(sorted, tasks->data, tasks->len);
    g_array_sort(sorted, by_wait);
    return sorted;
}

static gboolean write_cpus(Debugger *debugger, G_GNUC_UNUSED PsiMetric metric, GString *text,
                           GError **error)
{
    GuestView *guest = debugger_look(debugger, error);
    const GArray *runqueues = guest ? guest_view_runqueues(guest, error) : NULL;
    g_autoptr(GArray) tasks = runqueues ? tasks_by_wait(guest, error) : NULL;
    if (!tasks)
        return FALSE;
    g_autoptr(TextTable) table = table_new("%3s %8s %9s%-23s%s");
    table_row(table, STYLE_PLAIN, "CPU", "RUNQUEUE", "SWITCHES", " RUNNING", " WAITING", NULL);
    for (guint i = 0; i < runqueues->len; i++) {
        const Runqueue *rq = &g_array_index(runqueues, Runqueue, i);
        g_autoptr(GString) current = g_string_new(NULL), waiting = g_string_new(NULL);
        if (!rq->online || rq->idle)
            g_string_append(current, rq->online ? " idle" : " offline");
        else
            append_task(current, rq->current_pid, rq->current_name);
        for (guint t = 0, shown = 0; t < tasks->len && shown < NAMES_PER_ROW_MAX; t++) {
            const Task *task = &g_array_index(tasks, Task, t);
            if (task->cpu == rq->cpu && task_is_waiting(task)) {
                append_task(waiting, task->pid, task->name);
                shown++;
            }
        }
        table_row(table, STYLE_PLAIN, table_format(table, "%u", rq->cpu),
                  table_format(table, "%u", rq->length),
                  table_format(table, "%" G_GUINT64_FORMAT, rq->switches), current->str,
                  waiting->str, NULL);
    }
    table_append(table, text);
    return TRUE;
}

static gboolean write_tasks(Debugger *debugger, G_GNUC_UNUSED PsiMetric metric, GString *text,
                            GError **error)
{
    GuestView *guest = debugger_look(debugger, error);
    g_autoptr(GArray) tasks = guest ? tasks_by_wait(guest, error) : NULL;
    if (!tasks)
        return FALSE;
    g_autoptr(TextTable) table = table_new("%-16s %6s %s %9s %3s %-8s %-8s %s");
    table_row(table, STYLE_PLAIN, "TASK", "PID", "S", "WAITED", "CPU", "ALLOWED", "CLASS", "CGROUP",
              NULL);
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        const char *path = guest_view_cgroup_name(guest, task->cgroup);
        g_autofree char *allowed = cpu_mask_text(&task->allowed);
        g_autofree char *wait = task_is_waiting(task) ? text_duration(task->wait_ns / 1e3)
                                                      : g_strdup(task->running ? "running" : "-");
        table_row(table, STYLE_PLAIN, task->name, table_format(table, "%d", task->pid),
                  (char[]){task->state, 0}, wait, table_format(table, "%u", task->cpu), allowed,
                  task_class_name(task->sched_class), NULL);
        table_cell(table, STYLE_PLAIN, "%s%s", path ? path : "?",
                   task->throttled ? " (throttled)" : "");
    }
    table_append(table, text);
    return TRUE;
}

static void write_queue(const ScxQueue *queue, GString *text)
{
    g_autofree char *name = scx_queue_name(&queue->id);
    g_string_append_printf(text, "%-28s %6u", g_str_has_prefix(name, "the ") ? name + 4 : name,
                           queue->length);
    for (guint i = 0; i < MIN(queue->tasks->len, NAMES_PER_ROW_MAX); i++) {
        const ScxTask *task = &g_array_index(queue->tasks, ScxTask, i);
        append_task(text, task->pid, task->name);
    }
    g_string_append_c(text, '\n');
}

static gboolean write_queues(Debugger *debugger, G_GNUC_UNUSED PsiMetric metric, GString *text,
                             GError **error)
{
    g_string_append_printf(text, "%-28s LENGTH TASKS", "DISPATCH QUEUE");
    g_autoptr(ScxView) view =
        debugger_look(debugger, error) ? scx_view_new(debugger_target(debugger), error) : NULL;
    g_auto(ScxStatus) status = {0};
    if (!view || !scx_read_status(view, &status, error))
        return FALSE;
    if (!status.name)
        return runner_fail(error, RUNNER_ERROR_SKIP, "no sched_ext scheduler is attached");
    g_autofree char *name = text_safe(status.name);
    g_string_append_printf(text, "  (%s, %s)\n", name, scx_state_name(status.state));
    g_autoptr(GPtrArray) queues = scx_read_queues(view, error);
    /* Those that hold tasks come first, since there may be room for few. */
    for (guint empty = FALSE; queues && empty <= TRUE; empty++)
        for (guint i = 0; i < queues->len; i++)
            if ((((ScxQueue *)queues->pdata[i])->length == 0) == empty)
                write_queue(queues->pdata[i], text);
    return queues != NULL;
}

static gboolean write_log(Debugger *debugger, G_GNUC_UNUSED PsiMetric metric, GString *text,
                          GError **error)
{
    g_string_append(text, "KERNEL LOG\n");
    g_autoptr(GArray) records =
        debugger_look(debugger, error)
            ? kernel_log_read(debugger_target(debugger), LOG_RECORDS_MAX, error)
            : NULL;
    if (records)
        show_log_text(records, text);
    return records != NULL;
}

const Panel dashboard_panels[PANEL_COUNT] = {
    {"cgroups", write_cgroups},
    {"cpus", write_cpus},
    {"tasks", write_tasks},
    {"dsq", write_queues},
    {"log", write_log, .shows_end = TRUE, .is_prose = TRUE},
    {"why", .is_prose = TRUE},
    {"psi"},
    {"maps"},
    {"trace"},
};

char **panel_lines(const Panel *panel, Debugger *debugger, PsiMetric metric)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (!panel->write)
        g_string_printf(text, "%s\n", panel->name);
    gboolean written =
        panel->write ? panel->write(debugger, metric, text, &error)
                     : commands_call(debugger, panel->name, &(SectionOut){.text = text}, &error);
    if (!written) {
        g_autofree char *why = text_safe_lines(error->message);
        if (!g_str_has_suffix(text->str, "\n"))
            g_string_append_printf(text, "%s\n", text->len ? "" : panel->name);
        g_string_append(text, why);
    }
    return g_strsplit(g_strchomp(g_strdelimit(text->str, "\t", ' ')), "\n", -1);
}
