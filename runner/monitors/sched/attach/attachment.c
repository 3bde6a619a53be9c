#include "runner/monitors/sched/attach/attachment.h"
#include "runner/machine/agent/mark.h"
#include "runner/monitors/sched/complaint.h"

#include <errno.h>

#define KEPT_BYTES (1 << 20)
#define LOG_BYTES_MAX (64 << 20)

static const char *const log_names[] = {SCHEDULER_STDOUT, SCHEDULER_STDERR};

static void take_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                        void *data)
{
    Attachment *attachment = data;
    guint index = stream == STDERR_FILENO;
    SchedulerLogs *logs = attachment->logs;
    if (logs->bytes[index] < KEPT_BYTES)
        g_string_append_len(logs->openings[index], bytes, (gssize)size);
    if (logs->bytes[index] < LOG_BYTES_MAX) {
        logs->bytes[index] += size;
        if (fwrite(bytes, 1, size, logs->files[index]) != size || fflush(logs->files[index]) != 0)
            run_warn(attachment->run, "cannot write all of %s: %s", log_names[index],
                     g_strerror(errno));
    } else {
        run_warn(attachment->run, "%s is cut at 64 MiB", log_names[index]);
    }
    if (stream != STDERR_FILENO)
        return;

    GString *errors = attachment->errors;
    for (const char *byte = bytes; size-- > 0; byte++)
        g_string_append_c(errors, *byte ? *byte : ' ');
    if (errors->len > 2 * KEPT_BYTES)
        g_string_erase(errors, 0, (gssize)(errors->len - KEPT_BYTES));
}

static void take_exit(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    Attachment *attachment = data;
    attachment->exited = TRUE;
    attachment->status = end->status;
    attachment->signal = end->signal;
}

static gboolean open_logs(const Attachment *attachment, GError **error)
{
    FILE **logs = attachment->logs->files;
    for (guint i = 0; i < G_N_ELEMENTS(log_names); i++) {
        if (!logs[i])
            logs[i] = inventory_create(attachment->run->inventory, log_names[i], error);
        if (!logs[i])
            return FALSE;
    }
    return TRUE;
}

gboolean attachment_adopt(Attachment *attachment, guint32 spawn, GString *const *printed,
                          GError **error)
{
    if (!open_logs(attachment, error))
        return FALSE;
    attachment->spawn = spawn;
    take_output(spawn, STDOUT_FILENO, printed[0]->str, printed[0]->len, attachment);
    take_output(spawn, STDERR_FILENO, printed[1]->str, printed[1]->len, attachment);
    agent_adopt(attachment->run->agent, spawn,
                &(SpawnSpec){.on_output = take_output, .on_exit = take_exit, .data = attachment});
    return TRUE;
}

gboolean attachment_start(Attachment *attachment, const char *const *command, GError **error)
{
    const SchedulerSource *source = attachment->source;
    g_autofree char *cwd = payload_place_folder(attachment->run->payload, source->folder, error);
    if (!cwd || !open_logs(attachment, error))
        return FALSE;
    /* The loader is real-time, so that it can let go of a scheduler that runs nothing. A program
     * runs as it would anywhere else. */
    SpawnSpec spec = {
        .argv = command,
        .env = (const char *const *)source->env,
        .cwd = cwd,
        .sched.policy = source->is_object ? SPAWN_POLICY_FIFO : SPAWN_POLICY_OTHER,
        .on_output = take_output,
        .on_exit = take_exit,
        .data = attachment,
    };
    attachment->spawn = agent_spawn(attachment->run->agent, &spec, error);
    return attachment->spawn != 0;
}

Attachment *attachment_new(const RunView *run, const SchedulerSource *source, SchedulerLogs *logs)
{
    Attachment *attachment = g_new(Attachment, 1);
    *attachment =
        (Attachment){.run = run, .source = source, .logs = logs, .errors = g_string_new(NULL)};
    return attachment;
}

void attachment_free(Attachment *attachment)
{
    g_string_free(attachment->errors, TRUE);
    scx_exit_free(attachment->exit);
    g_clear_pointer(&attachment->programs, g_array_unref);
    g_clear_error(&attachment->no_programs);
    g_free(attachment->logged);
    g_free(attachment->name);
    g_free(attachment);
}

/* Whether a guest that got too little of the host's CPUs could fail in this way. */
static gboolean could_be_slowness(const Attachment *attachment, ReasonCode code)
{
    const ScxExit *record = attachment->exit;
    return attachment->timed_out || code == REASON_SCHEDULER_NOT_DETACHED ||
           (record && (record->wants_restart || g_str_equal(record->kind, "SCX_EXIT_ERROR_STALL")));
}

gboolean attachment_fail(Attachment *attachment, ReasonCode code, const char *happened,
                         GError **error)
{
    const ScxExit *record = attachment->exit;
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name = attachment->name ? attachment->name : attachment->source->label;
    g_string_printf(text, "the scheduler %s %s", name, happened);
    if (record)
        g_string_append_printf(text, ": %s (%s)", record->kind,
                               record->reason ? record->reason : "no reason given");
    if (record && record->code)
        g_string_append_printf(text, ", code %" G_GINT64_FORMAT, record->code);
    if (record && record->message)
        g_string_append_printf(text, ": %s", record->message);
    if (record && record->backtrace && record->backtrace->line) {
        g_autofree char *line = source_line_describe(record->backtrace->line);
        g_string_append_printf(text, "; raised at %s", line);
    }
    if (attachment->logged)
        g_string_append_printf(text, "; the kernel logged: %s", attachment->logged);

    g_autofree char *complaint = scheduler_complaint(attachment->errors->str);
    if (complaint && !(record && record->message))
        g_string_append_printf(text, "; %s", complaint);
    attachment->failed = TRUE;
    g_autofree char *file = g_path_get_basename(name);
    g_autofree char *subject = g_strjoin(": ", file, record ? record->kind : NULL, NULL);
    reason_fail(error, code, subject, "%s", text->str);
    if (error)
        error_cause(*error)->ignores_timing = !could_be_slowness(attachment, code);
    return FALSE;
}

gboolean attachment_was_unregistered(const Attachment *attachment)
{
    return !attachment->exit || strcmp(attachment->exit->kind, "SCX_EXIT_UNREG") == 0;
}

char *attachment_describe_loss(const Attachment *attachment)
{
    const ScxExit *record = attachment->exit;
    if (attachment_was_unregistered(attachment) && attachment->exited)
        return attachment->signal ? g_strdup_printf("died of signal %d (%s)", attachment->signal,
                                                    g_strsignal(attachment->signal))
                                  : g_strdup_printf("exited with status %d", attachment->status);
    if (record && record->is_error)
        return g_strdup("was ejected");
    return g_strdup(record && record->wants_restart ? "left and did not come back" : "left");
}

gboolean attachment_may_restart(const Attachment *attachment)
{
    return attachment->exit && attachment->exit->wants_restart && !attachment->exited;
}
