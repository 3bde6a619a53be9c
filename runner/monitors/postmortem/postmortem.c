#include "runner/monitors/postmortem/postmortem.h"

#include "host/base/files.h"
#include "runner/base/text.h"
#include "runner/inspect/document.h"
#include "runner/monitors/postmortem/shares.h"
#include "runner/monitors/watch/watch.h"

#define MONITOR_NAME "postmortem"
#define SNAPSHOT_SUFFIX ".snapshot"
#define SNAPSHOT_FOLDER "snapshots"
#define JSON_PRETTY_DEPTH 2

/* File names are relative to the run's folder, and NULL where the file could not be written. */
typedef struct {
    char **diagnosis;
    char *trigger;
    char *text, *json, *snapshot;
    guint64 freeze, t_us;
} Capture;

/* A stall that has an excuse does not fail the run, so a failure after one gets a capture of its
 * own. So does a scheduler's error after any other failure. */
typedef struct {
    Capture captures[2];
    guint count;
    gboolean has_seen_failure, has_error; /* the second: one of the captures is of that */
    GPtrArray *snapshots;                 /* the names of those that were asked for */
    GHashTable *runtimes; /* of the tasks at time 0; NULL if there are no expectations */
    char **findings;      /* once the run has been judged */
} PostmortemMonitor;

static gboolean postmortem_open(G_GNUC_UNUSED const RunView *run, void **state,
                                G_GNUC_UNUSED GError **error)
{
    PostmortemMonitor *monitor = *state = g_new0(PostmortemMonitor, 1);
    monitor->snapshots = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    return TRUE;
}

static void postmortem_close(void *state)
{
    PostmortemMonitor *monitor = state;
    for (Capture *capture = monitor->captures; capture < monitor->captures + monitor->count;
         capture++) {
        g_strfreev(capture->diagnosis);
        g_free(capture->trigger);
        g_free(capture->text);
        g_free(capture->json);
        g_free(capture->snapshot);
    }
    g_ptr_array_unref(monitor->snapshots);
    g_clear_pointer(&monitor->runtimes, g_hash_table_unref);
    g_strfreev(monitor->findings);
    g_free(monitor);
}

GuestView *postmortem_view(const RunView *run, const char *trigger)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) registers = run_read_registers(run, &error);
    if (!registers)
        run_warn(run, "the vCPUs' registers cannot be read: %s", error->message);
    g_autofree char **reasons = g_new0(char *, run->status->reasons->len + 1);
    for (guint i = 0; i < run->status->reasons->len; i++)
        reasons[i] = ((Reason *)run->status->reasons->pdata[i])->text;
    const PostmortemMonitor *monitor = run_monitor_state(run, MONITOR_NAME);
    const SnapshotNotes notes = {
        .scenario = (char *)run->scenario->name,
        .root = (char *)run->scenario->root,
        .release = (char *)run->release,
        .trigger = (char *)trigger,
        .reasons = reasons,
        .findings = monitor ? monitor->findings : NULL,
        .reproduce = (char *)run->reproduce,
        .clock_ns = run->freeze->clock_ns,
        .run_us = run->ledger->now_us,
        .stall_after_us = watch_stall_after_us(run),
    };
    GuestView *guest = guest_view_new(run->target, registers, &notes);
    const Watch *watch = watch_latest(run, NULL);
    if (watch)
        guest_view_adopt_waits(guest, watch->runnable);
    return guest;
}

static gboolean write_documents(const RunView *run, GuestView *guest, Capture *capture,
                                const char *stem, GError **error)
{
    g_autofree char *text_name = g_strconcat(stem, ".txt", NULL);
    g_autofree char *json_name = g_strconcat(stem, ".json", NULL);
    g_autofree char *json_path = inventory_draft(run->inventory, json_name);
    g_autoptr(AtomicFile) json_file = atomic_file_new(json_path, error);
    if (!json_file)
        return FALSE;
    g_autoptr(GString) text = g_string_new(NULL);
    JsonOut *json = json_out_new(json_file->stream, JSON_PRETTY_DEPTH);
    document_write(guest, capture->snapshot, text, json);
    json_out_free(json);
    if (!inventory_write(run->inventory, text_name, text->str, -1, error))
        return FALSE;
    capture->text = g_steal_pointer(&text_name);
    if (!atomic_file_commit(json_file, error) ||
        !inventory_publish(run->inventory, json_name, error))
        return FALSE;
    capture->json = g_steal_pointer(&json_name);
    return TRUE;
}

static gboolean save_snapshot(const RunView *run, const GuestView *guest, const char *name,
                              GError **error)
{
    g_autofree char *path = inventory_draft(run->inventory, name);
    return guest_view_save(guest, path, error) && inventory_publish(run->inventory, name, error);
}

/* What cannot be written is a warning: the verdict is about the kernel. */
static void capture_guest(const RunView *run, PostmortemMonitor *monitor, const char *trigger)
{
    ui_progress(run->ui, "capturing a post-mortem: %s", trigger);
    const char *stem = monitor->count ? "postmortem-2" : "postmortem";
    g_autoptr(GuestView) guest = postmortem_view(run, trigger);
    Capture *capture = &monitor->captures[monitor->count++];
    *capture = (Capture){.diagnosis = guest_view_diagnose(guest),
                         .trigger = g_strdup(trigger),
                         .freeze = run->ledger->freeze,
                         .t_us = run->ledger->now_us};

    g_autoptr(GError) error = NULL;
    g_autofree char *name = g_strconcat(stem, SNAPSHOT_SUFFIX, NULL);
    if (save_snapshot(run, guest, name, &error))
        capture->snapshot = g_steal_pointer(&name);
    else
        run_warn(run, "the post-mortem has no snapshot: %s", error->message);
    g_clear_error(&error);
    if (!write_documents(run, guest, capture, stem, &error))
        run_warn(run, "the post-mortem was not saved: %s", error->message);
}

/* Under `debug` the user looks for themselves. */
static gboolean wants_captures(const RunView *run)
{
    return !run->options->interactive && run->shown_folder;
}

/* FALSE if no task has stalled. */
static gboolean capture_stall(const RunView *run, PostmortemMonitor *monitor)
{
    guint64 threshold_us = watch_stall_after_us(run);
    if (!watch_stalled(run, threshold_us))
        return FALSE;
    g_autofree char *threshold = text_duration((double)threshold_us);
    g_autofree char *trigger = g_strdup_printf("a task has waited over %s", threshold);
    capture_guest(run, monitor, trigger);
    return TRUE;
}

/* FALSE unless the guest stands at the instant of an error that has cost the run its scheduler. */
static gboolean capture_scheduler_error(const RunView *run, PostmortemMonitor *monitor)
{
    const GPtrArray *reasons = run->status->reasons;
    gboolean is_lost = FALSE;
    for (guint i = 0; i < reasons->len; i++) {
        ReasonCode code = ((const Reason *)reasons->pdata[i])->code;
        is_lost |= code == REASON_SCHEDULER_LOST || code == REASON_SCHEDULER_NOT_ATTACHED;
    }
    g_autoptr(ScxView) scx = is_lost ? scx_view_new(run->target, NULL) : NULL;
    if (!scx || !scx_is_failing(scx))
        return FALSE;
    capture_guest(run, monitor, "the scheduler had its error");
    return TRUE;
}

static gboolean has_room(const RunView *run, const PostmortemMonitor *monitor)
{
    return wants_captures(run) && monitor->count < G_N_ELEMENTS(monitor->captures) &&
           !(monitor->count && monitor->captures[0].freeze == run->ledger->freeze);
}

static void postmortem_read(const RunView *run, void *state)
{
    PostmortemMonitor *monitor = state;
    if (!monitor->runtimes && run->scenario->expect->len)
        monitor->runtimes = shares_read_runtimes(run);
    if (!has_room(run, monitor))
        return;
    if (!monitor->count && !run->status->guest_failed)
        capture_stall(run, monitor);
    else if (monitor->has_seen_failure && !monitor->has_error)
        monitor->has_error = capture_scheduler_error(run, monitor);
}

static void postmortem_failed(const RunView *run, void *state)
{
    PostmortemMonitor *monitor = state;
    monitor->has_seen_failure = run->status->guest_failed;
    if (!run->status->guest_failed || !has_room(run, monitor))
        return;
    monitor->has_error = capture_scheduler_error(run, monitor);
    if (!monitor->has_error && (monitor->count || !capture_stall(run, monitor)))
        capture_guest(run, monitor, "the run has failed");
}

static gboolean save_requested(const RunView *run, PostmortemMonitor *monitor, const char *name,
                               const char *trigger, GError **error)
{
    g_autoptr(GuestView) guest = postmortem_view(run, trigger);
    if (!save_snapshot(run, guest, name, error))
        return FALSE;
    g_ptr_array_add(monitor->snapshots, g_strdup(name));
    return TRUE;
}

static gboolean postmortem_step(const RunView *run, void *state, const Step *step, GError **error)
{
    if (step->kind != STEP_SNAPSHOT)
        return TRUE;
    g_autofree char *name = g_strconcat(SNAPSHOT_FOLDER "/", step->name, SNAPSHOT_SUFFIX, NULL);
    return save_requested(run, state, name, "a step asked for it", error);
}

static void postmortem_judge(const RunView *run, void *state)
{
    PostmortemMonitor *monitor = state;
    if (monitor->runtimes)
        monitor->findings = shares_explain(run, monitor->runtimes);
    g_autoptr(GError) error = NULL;
    if (run->options->snapshot && run->target &&
        !save_requested(run, state, "end" SNAPSHOT_SUFFIX, "--snapshot asked for it", &error))
        run_abort(run, error);
}

static void write_capture(const Capture *capture, JsonOut *out)
{
    json_out_strings(out, "diagnosis", (const char *const *)capture->diagnosis);
    json_out_string(out, "trigger", capture->trigger);
    json_out_uint(out, "t_us", capture->t_us);
    json_out_string(out, "text", capture->text);
    json_out_string(out, "json", capture->json);
    json_out_string(out, "snapshot", capture->snapshot);
}

static void postmortem_write_result(G_GNUC_UNUSED const RunView *run, void *state, JsonOut *out)
{
    const PostmortemMonitor *monitor = state;
    if (monitor->snapshots->len)
        json_out_strings(out, "snapshots", (const char *const *)monitor->snapshots->pdata);
    if (!monitor->count)
        return;
    json_out_object(out, "postmortem");
    write_capture(&monitor->captures[0], out);
    if (monitor->count > 1) {
        json_out_object(out, "later");
        write_capture(&monitor->captures[1], out);
        json_out_end(out);
    }
    json_out_end(out);
}

static void print_line(FILE *stream, const char *label, const char *value)
{
    g_autofree char *safe = text_safe(value);
    fprintf(stream, "  %s%s\n", label, safe);
}

static void print_inspect(const RunView *run, const char *snapshot, FILE *stream)
{
    g_autofree char *path = g_build_filename(run->shown_folder, snapshot, NULL);
    g_autofree char *command = text_command_line(WORDS("coldread", "inspect", path));
    print_line(stream, "snapshot: ", command);
}

static void postmortem_print(const RunView *run, void *state, FILE *stream)
{
    const PostmortemMonitor *monitor = state;
    for (guint i = 0; i < monitor->count; i++) {
        const Capture *capture = &monitor->captures[i];
        g_autofree char *when = text_duration((double)capture->t_us);
        fprintf(stream, "  post-mortem at %s, when %s:\n", when, capture->trigger);
        for (char **line = capture->diagnosis; *line; line++)
            print_line(stream, "  ", *line);
        if (capture->text) {
            g_autofree char *path = g_build_filename(run->shown_folder, capture->text, NULL);
            print_line(stream, "in full: ", path);
        }
        if (capture->snapshot)
            print_inspect(run, capture->snapshot, stream);
    }
    if (monitor->count || (run->status->verdict == VERDICT_FAIL && wants_captures(run)))
        print_line(stream, "reproduce: ", run->reproduce);
    for (guint i = 0; run->shown_folder && i < monitor->snapshots->len; i++)
        print_inspect(run, monitor->snapshots->pdata[i], stream);
}

const Monitor postmortem_monitor = {
    .name = MONITOR_NAME,
    .open = postmortem_open,
    .read = postmortem_read,
    .step = postmortem_step,
    .judge = postmortem_judge,
    .failed = postmortem_failed,
    .write_result = postmortem_write_result,
    .print = postmortem_print,
    .close = postmortem_close,
};
