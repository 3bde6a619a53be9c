/* The sections `calls` and `trail PID`: a task's last sched_ext callbacks and kfunc calls. */
#include "runner/inspect/sections/show.h"

#include "host/trace/task_calls.h"
#include "runner/base/text.h"
#include "runner/inspect/waiters.h"

#include <string.h>

static CallLog *open_log(GuestView *guest, GError **error)
{
    g_autoptr(GError) failure = NULL;
    CallLog *log = call_log_new(guest_view_target(guest), &failure);
    if (g_error_matches(failure, HOST_ERROR, HOST_ERROR_MISSING))
        return host_fail_null(error, HOST_ERROR_MISSING,
                              "a sched_ext scheduler's callbacks and kfunc calls are recorded only "
                              "with --trace scheduler-calls");
    if (!log)
        g_propagate_error(error, g_steal_pointer(&failure));
    return log;
}

static const Task *task_at(GuestView *guest, guint64 addr)
{
    const GArray *tasks = guest_view_tasks(guest, NULL);
    for (guint i = 0; i < tasks->len; i++)
        if (g_array_index(tasks, Task, i).addr.value == addr)
            return &g_array_index(tasks, Task, i);
    return NULL;
}

/* The names of the queues that the kernel provides, or NULL. */
static char *builtin_queue_text(const Types *types, guint64 id)
{
    Constant on = types_constant(types, "SCX_DSQ_LOCAL_ON");
    if (on.present && (id & (guint64)on.value) == (guint64)on.value)
        return g_strdup_printf("SCX_DSQ_LOCAL_ON | %u", (guint32)id);
    return id > G_MAXINT64 ? g_strdup(types_enumerator_name(types, "scx_dsq_id_flags", (gint64)id))
                           : NULL;
}

static char *value_text(GuestView *guest, const CallValue *value)
{
    const Types *types = guest_view_target(guest)->types;
    gboolean is_pointer = type_kind(types, value->type) == BTF_KIND_PTR;
    const Task *task = is_pointer ? task_at(guest, value->value) : NULL;
    char *queue = strstr(value->name, "dsq_id") ? builtin_queue_text(types, value->value) : NULL;
    if (queue)
        return queue;
    if (task)
        return g_strdup_printf("task %d", task->pid);
    if (type_is_bool(types, value->type))
        return g_strdup(value->value ? "true" : "false");
    if (is_pointer || strstr(value->name, "flags"))
        return g_strdup_printf("%#" G_GINT64_MODIFIER "x", value->value);
    return type_is_signed(types, value->type)
               ? g_strdup_printf("%" G_GINT64_FORMAT, (gint64)value->value)
               : g_strdup_printf("%" G_GUINT64_FORMAT, value->value);
}

static double age_us(GuestView *guest, guint64 time_ns)
{
    guint64 now_ns = guest_view_clock_ns(guest);
    return (double)(now_ns - MIN(now_ns, time_ns)) / 1000;
}

static const SourceLine *source_of(GuestView *guest, const TaskCall *call)
{
    return symbolizer_line(guest_view_symbolizer(guest), call->place, !call->operation);
}

/* "mine_enqueue at mine.bpf.c:24" */
static char *callback_text(GuestView *guest, const TaskCall *call)
{
    const SourceLine *source = source_of(guest, call);
    g_autofree char *place = source ? source_line_place(source) : NULL;
    return g_strjoin(" at ", call->function, place, NULL);
}

static void append_call(GuestView *guest, const TaskCall *call, GString *text)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (call->operation)
        g_string_printf(line, "ops.%s(", call->operation);
    else
        g_string_printf(line, "%s%s(", call->is_own ? "  " : "", call->function);
    for (guint i = 0; i < call->arguments->len; i++) {
        const CallValue *argument = &g_array_index(call->arguments, CallValue, i);
        g_autofree char *value = value_text(guest, argument);
        g_string_append_printf(line, "%s%s%s%s", i ? ", " : "", argument->name,
                               *argument->name ? "=" : "", value);
    }
    g_autofree char *result = call->has_result ? value_text(guest, &call->result) : NULL;
    g_string_append_printf(line, ")%s%s", result ? " = " : "", result ? result : "");
    g_autofree char *ago = text_duration(age_us(guest, call->time_ns));
    g_autofree char *callback = call->operation ? callback_text(guest, call) : NULL;
    render_line(text, "  %9s ago  CPU %-3u %s%s%s", ago, call->cpu, line->str,
                callback ? " in " : "", callback ? callback : "");
    if (callback)
        return;
    const SourceLine *source = source_of(guest, call);
    g_autofree char *caller =
        source ? source_line_describe(source)
               : symbolizer_name(guest_view_symbolizer(guest), call->place, TRUE);
    render_line(text, "%*sfrom %s", call->is_own ? 29 : 27, "", caller ? caller : "unknown code");
}

static void write_call(GuestView *guest, const TaskCall *call, JsonOut *json)
{
    json_out_object(json, NULL);
    json_out_number(json, "age_us", age_us(guest, call->time_ns));
    json_out_uint(json, "cpu", call->cpu);
    json_out_string(json, "operation", call->operation);
    json_out_string(json, "function", call->function);
    json_out_bool(json, "own", call->is_own);
    json_out_object(json, "args");
    for (guint i = 0; i < call->arguments->len; i++) {
        const CallValue *argument = &g_array_index(call->arguments, CallValue, i);
        g_autofree char *name =
            *argument->name ? g_strdup(argument->name) : g_strdup_printf("arg%u", i);
        g_autofree char *value = value_text(guest, argument);
        json_out_string(json, name, value);
    }
    json_out_end(json);
    g_autofree char *result = call->has_result ? value_text(guest, &call->result) : NULL;
    json_out_string(json, "return", result);
    render_source_json(source_of(guest, call), json, "source");
    json_out_end(json);
}

static void append_calls(GuestView *guest, const CallLog *log, const GArray *calls, guint64 earlier,
                         GString *text)
{
    g_autofree char *since = text_duration(age_us(guest, log->started_ns));
    if (!calls->len)
        render_line(text, "  no call has been recorded since the recorder started, %s ago", since);
    if (earlier)
        render_line(text, "  (%" G_GUINT64_FORMAT " earlier calls are not shown)", earlier);
    for (guint i = 0; i < calls->len; i++) {
        const TaskCall *call = &g_array_index(calls, TaskCall, i);
        append_call(guest, call, text);
        gboolean is_alone =
            call->operation && (i + 1 == calls->len || call[1].operation || !call[1].is_own);
        if (is_alone && g_str_equal(call->operation, "enqueue"))
            render_line(text, "%25s(no call of a sched_ext kfunc followed)", "");
    }
    if (log->no_room)
        render_line(text, "  (%" G_GUINT64_FORMAT " calls were lost, as there were too many tasks)",
                    log->no_room);
    if (log->skipped)
        render_line(text,
                    "  (%" G_GUINT64_FORMAT " calls, for any task, were lost inside other probes)",
                    log->skipped);
}

static void write_task(GuestView *guest, const CallLog *log, const Task *task,
                       const SectionOut *out)
{
    g_autoptr(GError) error = NULL;
    guint64 earlier = 0;
    g_autoptr(GArray) calls = call_log_read(log, task->pid, &earlier, &error);
    if (out->text) {
        render_line(out->text, "task %d (%s):", task->pid, task->name);
        if (calls)
            append_calls(guest, log, calls, earlier, out->text);
        else
            render_line(out->text, "  (absent: %s)", error->message);
    }
    if (!out->json)
        return;

    json_out_object(out->json, out->key);
    json_out_int(out->json, "pid", task->pid);
    json_out_string(out->json, "name", task->name);
    json_out_uint(out->json, "earlier", earlier);
    json_out_uint(out->json, "lost", log->no_room + log->skipped);
    render_reason(out->json, "problem", error);
    json_out_array(out->json, "calls");
    for (guint i = 0; calls && i < calls->len; i++)
        write_call(guest, &g_array_index(calls, TaskCall, i), out->json);
    json_out_end(out->json);
    json_out_end(out->json);
}

char *show_last_callback(GuestView *guest, const Task *task)
{
    guint64 earlier;
    g_autoptr(CallLog) log = call_log_new(guest_view_target(guest), NULL);
    g_autoptr(GArray) calls = log ? call_log_read(log, task->pid, &earlier, NULL) : NULL;
    const TaskCall *last = NULL;
    g_autoptr(GPtrArray) kfuncs = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (guint i = 0; calls && i < calls->len; i++) {
        const TaskCall *call = &g_array_index(calls, TaskCall, i);
        if (call->operation) {
            last = call;
            g_ptr_array_set_size(kfuncs, 0);
        } else if (call->is_own && !g_ptr_array_find(kfuncs, call->function, NULL)) {
            g_ptr_array_add(kfuncs, (char *)call->function);
        }
    }
    if (!last)
        return NULL;
    g_autofree char *ago = text_duration(age_us(guest, last->time_ns));
    g_autofree char *callback = callback_text(guest, last);
    g_autofree char *names = g_strjoinv(", ", (char **)kfuncs->pdata);
    return g_strdup_printf(
        "the last callback for task %d was ops.%s(), %s ago, in %s; it called %s%s", task->pid,
        last->operation, ago, callback, *names ? names : "no sched_ext kfunc",
        log->skipped || log->no_room ? ", but some calls were lost" : "");
}

gboolean show_task_calls(GuestView *guest, const char *argument, const SectionOut *out,
                         GError **error)
{
    const Task *task = guest_view_find_task(guest, argument, error);
    g_autoptr(CallLog) log = task ? open_log(guest, error) : NULL;
    if (log)
        write_task(guest, log, task, out);
    return log != NULL;
}

gboolean show_calls(GuestView *guest, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                    GError **error)
{
    g_autoptr(CallLog) log = guest_view_tasks(guest, error) ? open_log(guest, error) : NULL;
    if (!log)
        return FALSE;
    g_autoptr(GArray) waiters = waiters_find(guest);
    if (out->text && !waiters->len)
        render_line(out->text, "no task is waiting for a CPU");
    if (out->json)
        json_out_array(out->json, out->key);
    for (guint i = 0; i < MIN(waiters->len, WAITERS_NAMED); i++)
        write_task(guest, log, g_array_index(waiters, Waiter, i).task,
                   &(SectionOut){.text = out->text, .json = out->json});
    if (out->json)
        json_out_end(out->json);
    return TRUE;
}
