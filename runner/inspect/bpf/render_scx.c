#include "host/scx/queues.h"
#include "runner/base/text.h"
#include "runner/base/text_table.h"
#include "runner/inspect/bpf/render.h"

#include <math.h>

#define TASKS_SHOWN 200 /* of each queue, in text */

static void show_status(const ScxStatus *status, GString *text)
{
    if (!status->name) {
        render_line(text, "no scheduler is attached (%s)", scx_state_name(status->state));
        return;
    }
    g_autofree char *timeout = text_duration((double)status->timeout_us);
    render_line(text, "scheduler %s: %s%s, for %s; watchdog %s", status->name,
                scx_state_name(status->state), status->exiting ? " and leaving" : "",
                status->switched_all ? "all tasks" : "tasks of policy ext",
                status->timeout_us ? timeout : "unknown");
}

static void show_queue(const ScxQueue *queue, GString *text)
{
    g_autofree char *name = scx_queue_name(&queue->id);
    if (queue->length == 0 && queue->tasks->len == 0)
        render_line(text, "%s: empty", name);
    else
        render_line(text, "%s: %u task%s, %s", name, queue->length, queue->length == 1 ? "" : "s",
                    queue->by_vtime ? "by vtime" : "first in, first out");
    g_autoptr(TextTable) table = table_new("  %7s  %-16s %10s %7s %20s");
    if (queue->tasks->len)
        table_row(table, STYLE_PLAIN, "pid", "name", "slice", "weight", "vtime", NULL);
    for (guint i = 0; i < MIN(queue->tasks->len, TASKS_SHOWN); i++) {
        const ScxTask *task = &g_array_index(queue->tasks, ScxTask, i);
        g_autofree char *slice = task->slice_ns == G_MAXUINT64
                                     ? g_strdup("endless")
                                     : text_duration((double)task->slice_ns / 1000);
        table_row(table, STYLE_PLAIN, table_format(table, "%d", task->pid), task->name, slice,
                  table_format(table, "%u", task->weight),
                  table_format(table, "%" G_GUINT64_FORMAT, task->vtime), NULL);
    }
    table_append(table, text);
    if (queue->tasks->len > TASKS_SHOWN)
        render_line(text, "  and %u more", queue->tasks->len - TASKS_SHOWN);
    if (queue->problem)
        render_line(text, "  the rest cannot be read: %s", queue->problem);
}

static void show_events(const GPtrArray *events, const GError *no_events, GString *text)
{
    render_line(text, "events: %s", events ? "" : no_events->message);
    guint zeros = 0;
    for (guint i = 0; events && i < events->len; i++) {
        const ScxEvent *event = events->pdata[i];
        if (event->count)
            render_line(text, "  %-36s %" G_GINT64_FORMAT, event->name, event->count);
        zeros += event->count == 0;
    }
    if (zeros)
        render_line(text, "  %u more are 0", zeros);
}

static void show_exit(const ScxExit *record, GString *text)
{
    render_line(text, "exit: %s (%s)", record->kind, record->reason ? record->reason : "?");
    if (record->code)
        render_line(text, "  code %" G_GINT64_FORMAT, record->code);
    if (record->message)
        render_block(text, "  ", record->message);
    if (record->backtrace) {
        render_line(text, "  raised in:");
        render_frames(text, record->backtrace->frames);
    }
    if (record->dump) {
        render_line(text, "the kernel's dump:");
        render_block(text, "  ", record->dump);
    }
}

void render_exit_json(const ScxExit *record, const char *dump, JsonOut *out)
{
    if (!record) {
        json_out_null(out, "exit");
        return;
    }
    json_out_object(out, "exit");
    json_out_string(out, "kind", record->kind);
    json_out_bool(out, "error", record->is_error);
    if (record->has_code)
        json_out_int(out, "code", record->code);
    else
        json_out_null(out, "code");
    json_out_string(out, "reason", record->reason);
    json_out_string(out, "message", record->message);
    json_out_string(out, "dump", dump);
    render_source_json(record->backtrace ? record->backtrace->line : NULL, out, "source");
    if (record->backtrace)
        render_frames_json(record->backtrace->frames, out, "backtrace");
    else
        json_out_null(out, "backtrace");
    json_out_end(out);
}

void render_events_json(const GPtrArray *events, JsonOut *out, const char *key)
{
    if (!events) {
        json_out_null(out, key);
        return;
    }
    json_out_object(out, key);
    for (guint i = 0; i < events->len; i++) {
        const ScxEvent *event = events->pdata[i];
        json_out_int(out, event->name, event->count);
    }
    json_out_end(out);
}

static void write_queue(const ScxQueue *queue, JsonOut *out)
{
    json_out_object(out, NULL);
    json_out_string(out, "kind", scx_queue_kind_name(queue->id.kind));
    render_address(out, "id", queue->id.id);
    if (queue->id.index >= 0)
        json_out_int(out, queue->id.kind == SCX_QUEUE_GLOBAL ? "node" : "cpu", queue->id.index);
    json_out_uint(out, "length", queue->length);
    json_out_string(out, "order", queue->by_vtime ? "vtime" : "fifo");
    json_out_array(out, "tasks");
    for (guint i = 0; i < queue->tasks->len; i++) {
        const ScxTask *task = &g_array_index(queue->tasks, ScxTask, i);
        json_out_object(out, NULL);
        json_out_int(out, "pid", task->pid);
        json_out_string(out, "name", task->name);
        json_out_uint(out, "slice_ns", task->slice_ns);
        json_out_uint(out, "weight", task->weight);
        json_out_uint(out, "vtime", task->vtime);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_string(out, "problem", queue->problem);
    json_out_end(out);
}

gboolean render_scx(Target *target, const SectionOut *out, GError **error)
{
    g_autoptr(ScxView) view = scx_view_new(target, error);
    g_auto(ScxStatus) status = {0};
    if (!view || !scx_read_status(view, &status, error))
        return FALSE;
    g_autoptr(GError) no_exit = NULL, no_events = NULL, no_queues = NULL;
    g_autoptr(ScxExit) record = scx_read_exit(view, &no_exit);
    g_autoptr(GPtrArray) events = scx_read_events(view, &no_events);
    g_autoptr(GPtrArray) queues = scx_read_queues(view, &no_queues);

    if (out->text) {
        show_status(&status, out->text);
        if (status.name) {
            if (!queues)
                render_line(out->text, "the dispatch queues cannot be read: %s",
                            no_queues->message);
            for (guint i = 0; queues && i < queues->len; i++)
                show_queue(queues->pdata[i], out->text);
            show_events(events, no_events, out->text);
        }
        if (record)
            show_exit(record, out->text);
    }

    JsonOut *json = out->json;
    if (!json)
        return TRUE;
    json_out_object(json, out->key);
    json_out_string(json, "state", scx_state_name(status.state));
    json_out_string(json, "name", status.name);
    json_out_bool(json, "all_tasks", status.switched_all);
    json_out_number(json, "watchdog_us", status.timeout_us ? (double)status.timeout_us : NAN);
    render_exit_json(record, record ? record->dump : NULL, json);
    render_events_json(events, json, "events");
    if (!queues) {
        json_out_null(json, "queues");
    } else {
        json_out_array(json, "queues");
        for (guint i = 0; i < queues->len; i++)
            write_queue(queues->pdata[i], json);
        json_out_end(json);
    }
    json_out_object(json, "absent");
    render_reason(json, "exit", no_exit);
    render_reason(json, "events", no_events);
    render_reason(json, "queues", no_queues);
    json_out_end(json);
    json_out_end(json);
    return TRUE;
}
