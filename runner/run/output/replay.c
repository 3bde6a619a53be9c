#include "runner/run/output/replay.h"

#include "host/base/files.h"
#include "runner/run/private.h"

#define REPLAY_FORMAT 1

/* A fingerprint does not fit in a number that JSON's readers keep whole. */
static void write_hex(JsonOut *out, const char *key, guint64 value)
{
    g_autofree char *text = g_strdup_printf("%016" G_GINT64_MODIFIER "x", value);
    json_out_string(out, key, text);
}

static guint64 read_hex(const char *text)
{
    return text ? g_ascii_strtoull(text, NULL, 16) : 0;
}

static guint64 read_count(JsonObject *object, const char *name)
{
    double number = json_in_number(object, name);
    return number >= 0 && number <= (double)SEED_MAX ? (guint64)number : 0;
}

static void write_moment(JsonOut *out, const VmMoment *moment)
{
    json_out_uint(out, "guest_ns", moment->guest_ns);
    write_hex(out, "fingerprint", moment->fingerprint);
}

static VmMoment read_moment(JsonObject *object)
{
    return (VmMoment){.guest_ns = read_count(object, "guest_ns"),
                      .fingerprint = read_hex(json_in_string(object, "fingerprint"))};
}

ExactEnd run_exact_end(const Run *run)
{
    return run->exact_end;
}

void replay_write_summary(const Run *run, JsonOut *out)
{
    json_out_object(out, "exact");
    json_out_uint(out, "seed", run->options.machine.seed);
    write_moment(out, &run->exact_end.moment);
    write_hex(out, "memory", run->exact_end.memory);
    json_out_end(out);
}

static void write_request(const Run *run, JsonOut *out)
{
    g_autofree char *directory = g_get_current_dir();
    json_out_string(out, "directory", directory);
    json_out_string(out, "kernel", run->view.kernel->spec);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    run_options_to_argv(&run->options, arguments);
    json_out_string_array(out, "arguments", arguments);
    json_out_object(out, "scenario");
    json_out_string(out, "file", run->scenario->file);
    json_out_string(out, "folder", run->scenario->folder);
    json_out_string(out, "text", run->scenario->source);
    json_out_bool(out, "in_suite", run->scenario->in_suite);
    json_out_end(out);
}

gboolean replay_write(const Run *run, GError **error)
{
    g_autofree char *path = inventory_draft(run->inventory, REPLAY_FILE);
    g_autoptr(AtomicFile) file = atomic_file_new(path, error);
    if (!file)
        return FALSE;
    g_autoptr(JsonOut) out = json_out_new(file->stream, 2);
    json_out_object(out, NULL);
    json_out_int(out, "format", REPLAY_FORMAT);
    json_out_string(out, "verdict", verdict_name(run->status.verdict));
    replay_write_summary(run, out);
    write_request(run, out);
    inputs_write(run->inputs, out, "inputs");
    json_out_uint(out, "baseline_ns", run->baseline_us * 1000);
    const GArray *moments = machine_fingerprints(run->machine);
    json_out_array(out, "moments");
    for (guint i = 0; i < moments->len; i++) {
        json_out_object(out, NULL);
        write_moment(out, &g_array_index(moments, VmMoment, i));
        json_out_end(out);
    }
    json_out_end(out);
    json_out_end(out);
    return atomic_file_commit(file, error) && inventory_publish(run->inventory, REPLAY_FILE, error);
}

static void take_moment(JsonObject *object, void *moments)
{
    VmMoment moment = read_moment(object);
    g_array_append_val(moments, moment);
}

static char *find_record(const char *path, GError **error)
{
    g_autofree char *folder =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_path_get_dirname(path) : g_strdup(path);
    g_autofree char *record = g_build_filename(folder, REPLAY_FILE, NULL);
    g_autofree char *result = g_build_filename(folder, RESULT_FILE, NULL);
    if (g_file_test(record, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&record);
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                g_file_test(result, G_FILE_TEST_EXISTS)
                    ? "%s has no " REPLAY_FILE
                      "; only a run that was made with --seed can be replayed"
                    : "%s is not the folder of one run: it has no " RESULT_FILE,
                folder);
    return NULL;
}

ReplayRecord *replay_read(const char *path, GError **error)
{
    g_autofree char *file = find_record(path, error);
    if (!file)
        return NULL;
    g_autoptr(ReplayRecord) record = g_new(ReplayRecord, 1);
    *record = (ReplayRecord){.arguments = g_ptr_array_new(),
                             .moments = g_array_new(FALSE, FALSE, sizeof(VmMoment))};
    g_autoptr(GError) failure = NULL;
    JsonObject *root = record->root = json_in_file(
        file, &(JsonIn){.each = "moments", .visit = take_moment, .data = record->moments},
        &failure);
    JsonObject *scenario = json_in_object(root, "scenario"), *exact = json_in_object(root, "exact");
    record->inputs = json_in_object(root, "inputs");
    record->directory = json_in_string(root, "directory");
    record->kernel = json_in_string(root, "kernel");
    record->scenario_file = json_in_string(scenario, "file");
    record->scenario_folder = json_in_string(scenario, "folder");
    record->scenario_text = json_in_string(scenario, "text");
    record->in_suite = json_in_bool(scenario, "in_suite");
    record->baseline_ns = read_count(root, "baseline_ns");
    record->end = (ExactEnd){.moment = read_moment(exact),
                             .memory = read_hex(json_in_string(exact, "memory"))};
    record->verdict = json_in_string(root, "verdict");
    for (guint i = 0; json_in_string_at(root, "arguments", i); i++)
        g_ptr_array_add(record->arguments, (char *)json_in_string_at(root, "arguments", i));

    if (failure)
        g_set_error_literal(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, failure->message);
    else if (json_in_number(root, "format") > REPLAY_FORMAT)
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, "%s is from a later coldread", file);
    else if (!record->inputs || !record->directory || !record->kernel || !record->scenario_file ||
             !record->scenario_folder || !record->scenario_text || !record->verdict || !exact)
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, "%s is not the record of a run", file);
    else if (record->end.moment.guest_ns == 0)
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "%s records a run whose guest never started", file);
    else
        return g_steal_pointer(&record);
    return NULL;
}

void replay_record_free(ReplayRecord *record)
{
    g_clear_pointer(&record->root, json_object_unref);
    g_ptr_array_unref(record->arguments);
    g_array_unref(record->moments);
    g_free(record);
}
