#include "runner/inspect/bpf/render.h"
#include "runner/monitors/sched/complaint.h"
#include "runner/monitors/sched/state.h"
#include "runner/monitors/sched/verifier.h"

#define STDERR_LINES 50
#define PRINTED_LINES 16

/* The last scheduler that failed, or else the last of all. */
static const Attachment *telling_attachment(const Attacher *attacher)
{
    for (guint i = attacher->attachments->len; i-- > 0;) {
        if (((const Attachment *)attacher->attachments->pdata[i])->failed)
            return attacher->attachments->pdata[i];
    }
    return attacher_latest(attacher);
}

static void write_source(const SchedulerSource *source, const char *name, JsonOut *out)
{
    json_out_string(out, "name", name);
    json_out_string(out, "kind", source->is_object ? "object" : "program");
    json_out_string(out, "path", source->path);
    json_out_strings(out, "arguments", (const char *const *)source->arguments);
}

static void write_failure(const RunView *run, const Attachment *attachment, JsonOut *out)
{
    gboolean failed = attachment && attachment->failed;
    const char *errors = failed ? attachment->errors->str : "";
    g_autofree char *tail = scheduler_last_lines(errors, STDERR_LINES, "\n");
    g_autofree char *log = scheduler_verifier_log(errors);
    const ScxExit *record = failed ? attachment->exit : NULL;
    gboolean saved = record && record->dump &&
                     inventory_write(run->inventory, SCHEDULER_DUMP, record->dump, -1, NULL);
    json_out_bool(out, "failed", failed);
    render_exit_json(record, saved ? SCHEDULER_DUMP : NULL, out);
    json_out_string(out, "stdout", attachment ? SCHEDULER_STDOUT : NULL);
    json_out_string(out, "stderr", attachment ? SCHEDULER_STDERR : NULL);
    json_out_string(out, "stderr_tail", failed ? tail : NULL);
    json_out_string(out, "verifier_log", log);
}

void sched_write_result(const RunView *run, void *state, JsonOut *out)
{
    const SchedulerMonitor *sched = state;
    const Attachment *attachment = telling_attachment(sched->attacher);
    if (sched->sources->len == 0)
        return;
    json_out_object(out, "scheduler");
    write_source(attachment ? attachment->source : sched->sources->pdata[0],
                 attachment ? attachment->name : NULL, out);
    json_out_uint(out, "confirmed_freezes", sched->confirmed);
    json_out_array(out, "history");
    for (guint i = 0; i < sched->attacher->attachments->len; i++) {
        const Attachment *past = sched->attacher->attachments->pdata[i];
        if (!past->name)
            continue;
        json_out_object(out, NULL);
        write_source(past->source, past->name, out);
        json_out_uint(out, "from_us", past->from_us);
        json_out_uint(out, "until_us", past->until_us);
        json_out_int(out, "load_us", past->load_us);
        json_out_bool(out, "inherited", past->inherited);
        json_out_uint(out, "restarts", past->restarts);
        json_out_end(out);
    }
    json_out_end(out);
    write_failure(run, attachment, out);
    json_out_object(out, "globals");
    for (guint i = 0; i < sched->samples->len; i++) {
        const SampledGlobal *sample = &g_array_index(sched->samples, SampledGlobal, i);
        json_out_number(out, sample->path, sample->value);
    }
    json_out_end(out);
    render_events_json(sched->events, out, "events");
    json_out_object(out, "absent");
    if (!sched->events)
        json_out_string(out, "events",
                        sched->no_events ? sched->no_events->message : "no scheduler is attached");
    json_out_end(out);
    json_out_end(out);
}

static void describe_failure(const RunView *run, const Attachment *attachment, GString *text)
{
    const char *errors = attachment->errors->str;
    g_autofree char *log = scheduler_verifier_log(errors);
    g_autofree char *trace = log ? scheduler_verifier_trace(log) : NULL;
    g_autofree char *tail = scheduler_last_lines(log ? trace : errors, PRINTED_LINES, "\n");
    const char *what = log ? "verifier's log" : "scheduler's standard error";
    const char *dump = attachment->exit ? attachment->exit->dump : NULL;
    if (*tail && run->shown_folder)
        render_line(text, "  the end of the %s (all of it is in %s/" SCHEDULER_STDERR "):", what,
                    run->shown_folder);
    else if (*tail)
        render_line(text, "  the end of the %s (-o keeps all of it):", what);
    if (*tail)
        render_block(text, "    ", tail);
    if (dump && run->shown_folder)
        render_line(text, "  the kernel's dump is in %s/" SCHEDULER_DUMP, run->shown_folder);
    else if (dump)
        render_line(text, "  the kernel made a dump, which -o keeps");
}

void sched_print(const RunView *run, void *state, FILE *stream)
{
    const SchedulerMonitor *sched = state;
    const Attachment *attachment = telling_attachment(sched->attacher);
    g_autoptr(GString) text = g_string_new(NULL);
    if (attachment && attachment->failed)
        describe_failure(run, attachment, text);
    else if (attachment && sched->confirmed)
        render_line(text, "  scheduler %s: found attached at %" G_GUINT64_FORMAT " freezes",
                    attachment->name ? attachment->name : attachment->source->label,
                    sched->confirmed);
    g_autofree char *verified = attachment ? verifier_summary(attachment) : NULL;
    if (verified && verifier_is_expected(run->scenario))
        render_line(text, "  verifier: %s", verified);
    fputs(text->str, stream);
}
