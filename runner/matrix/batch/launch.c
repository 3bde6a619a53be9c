#include "runner/matrix/batch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/tree.h"
#include "runner/build_info.h"
#include "runner/report/excerpt.h"
#include "runner/report/input/json_in.h"
#include "runner/util/files.h"
#include "runner/util/json_out.h"
#include "runner/util/text.h"

/* For a cold boot and a post-mortem under emulation, on a busy host. */
#define TIMEOUT_BASE_US (G_GINT64_CONSTANT(300) * G_USEC_PER_SEC)
#define TIMEOUT_PER_DURATION 5

#define LOG_FILE "runner.log"
#define LOG_TAIL_BYTES 4096

static char *path_in(const Launch *launch, const char *name)
{
    return g_build_filename(launch->folder, name, NULL);
}

/* The folder is the run's own until it ends, so the log stands beside it. */
static char *early_log_path(const Launch *launch)
{
    return g_strconcat(launch->folder, "@log", NULL);
}

/* Where an earlier verdict waits while the cell cannot be run. Reports pass over hidden folders. */
static char *kept_path(const Launch *launch)
{
    g_autofree char *parent = g_path_get_dirname(launch->folder);
    g_autofree char *name = g_path_get_basename(launch->folder);
    return g_strdup_printf("%s/.%s@kept", parent, name);
}

/* Keys and values in turn. */
static char **labels_of(const Launch *launch)
{
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();
    g_autofree char *repeat = g_strdup_printf("%u", launch->cell->repeat);
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        g_strv_builder_add_many(labels, axis_names[axis], launch->cell->axes[axis], NULL);
    g_strv_builder_add_many(labels, "repeat", repeat, "fingerprint", launch->fingerprint, NULL);
    return g_strv_builder_end(labels);
}

static void add_option(GStrvBuilder *argv, const char *option, const char *value)
{
    g_autofree char *word = value ? g_strconcat(option, "=", value, NULL) : NULL;
    if (word)
        g_strv_builder_add(argv, word);
}

static GStrvBuilder *command_of(const Launch *launch, const char *program)
{
    const Choice *choices[AXIS_COUNT];
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        choices[axis] = matrix_choice(launch->matrix, launch->cell, axis);
    GStrvBuilder *argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, program, "run", choices[AXIS_SCENARIO]->value, "-k",
                            choices[AXIS_KERNEL]->value, NULL);
    add_option(argv, "--machine", choices[AXIS_TOPOLOGY]->value);
    add_option(argv, "--scheduler", choices[AXIS_SCHEDULER]->value);
    for (char **arg = choices[AXIS_SCHEDULER]->args; arg && *arg; arg++)
        add_option(argv, "--scheduler-arg", *arg);
    g_strv_builder_addv(argv, (const char **)launch->matrix->options);
    return argv;
}

static gboolean redirect(const char *log_path)
{
    g_autofree char *parent = g_path_get_dirname(log_path);
    g_mkdir_with_parents(parent, 0777);
    int log = open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return log >= 0 && nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
           dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0;
}

int launch_exec(const Launch *launch, const char *program)
{
    g_autoptr(GStrvBuilder) builder = command_of(launch, program);
    g_auto(GStrv) labels = labels_of(launch);
    add_option(builder, "--into", launch->folder);
    for (char **label = labels; *label; label += 2) {
        g_autofree char *pair = g_strconcat(label[0], "=", label[1], NULL);
        add_option(builder, "--label", pair);
    }
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *log_path = early_log_path(launch);
    if (redirect(log_path))
        execv(program, argv);
    fprintf(stderr, "cannot start %s: %s\n", program, g_strerror(errno));
    return EXIT_BROKEN;
}

/* The result in @folder, if it comes from the same inputs. */
static Cell *read_result(const Launch *launch, const char *folder)
{
    g_autoptr(Cell) found = cell_read(folder, launch->cell->name);
    return found && g_strcmp0(found->fingerprint, launch->fingerprint) == 0
               ? g_steal_pointer(&found)
               : NULL;
}

static void remove_run(const char *folder)
{
    /* The result goes first, so that a kill midway cannot leave it without its other files. */
    g_autofree char *path = g_build_filename(folder, RESULT_FILE, NULL);
    unlink(path);
    tree_remove(folder);
}

static gboolean move_run(const char *from, const char *to)
{
    remove_run(to);
    return rename(from, to) == 0;
}

gboolean launch_resume(Launch *launch)
{
    g_autofree char *kept_folder = kept_path(launch);
    g_autoptr(Cell) kept = read_result(launch, kept_folder);
    if (kept && !move_run(kept_folder, launch->folder))
        return FALSE;
    g_autoptr(Cell) found = read_result(launch, launch->folder);
    if (!found || found->verdict == VERDICT_BROKEN)
        return FALSE;
    cell_take_outcome(launch->cell, found);
    return TRUE;
}

void launch_forget(const Launch *launch)
{
    g_autofree char *kept_folder = kept_path(launch);
    remove_run(kept_folder);
    remove_run(launch->folder);
}

static void write_stand_in(JsonOut *out, const Launch *launch)
{
    g_autoptr(GStrvBuilder) builder = command_of(launch, "coldread");
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *reproduce = text_command_line((const char *const *)argv);
    g_auto(GStrv) labels = labels_of(launch);
    json_out_int(out, "format", 1);
    json_out_string(out, "coldread", COLDREAD_VERSION);
    json_out_string(out, "scenario", launch->cell->axes[AXIS_SCENARIO]);
    json_out_string(out, "verdict", verdict_name(VERDICT_BROKEN));
    json_out_string(out, "reproduce", reproduce);
    json_out_object(out, "labels");
    for (char **label = labels; *label; label += 2)
        json_out_string(out, label[0], label[1]);
    json_out_end(out);
    json_out_array(out, "cgroups");
    json_out_end(out);
}

/* Writes a broken result for @reason. It keeps all but the reasons of @own, the run's, if any. */
static gboolean write_broken(Launch *launch, JsonObject *own, const char *reason, GError **error)
{
    g_autofree char *path = path_in(launch, RESULT_FILE);
    g_autoptr(AtomicFile) file =
        files_make_folder(launch->folder, error) ? atomic_file_new(path, error) : NULL;
    if (!file)
        return FALSE;
    g_autoptr(JsonOut) out = json_out_new(file->stream, 2);
    g_autoptr(GList) names = json_in_names(own);
    json_out_object(out, NULL);
    if (!own)
        write_stand_in(out, launch);
    json_out_strings(out, "reasons", (const char *const[]){reason, NULL});
    for (GList *name = names; name; name = name->next)
        if (!g_str_equal(name->data, "reasons"))
            json_out_node(out, name->data, json_object_get_member(own, name->data));
    json_out_end(out);
    if (!atomic_file_commit(file, error))
        return FALSE;

    g_autoptr(Cell) written = cell_read(launch->folder, launch->cell->name);
    if (written)
        cell_take_outcome(launch->cell, written);
    return TRUE;
}

gboolean launch_refuse(Launch *launch, const char *reason, GError **error)
{
    g_autoptr(Cell) earlier = cell_read(launch->folder, launch->cell->name);
    g_autofree char *kept_folder = kept_path(launch);
    if (earlier && earlier->verdict != VERDICT_BROKEN && !move_run(launch->folder, kept_folder))
        return files_fail(error, "set aside", launch->folder);
    remove_run(launch->folder);
    return write_broken(launch, NULL, reason, error);
}

static char *describe_end(const Launch *launch, const JobEnd *end)
{
    g_autofree char *limit = text_duration(launch_timeout_us(launch));
    g_autofree char *log = excerpt_file(launch->folder, LOG_FILE, KEEP_END, LOG_TAIL_BYTES);
    const char *newline = log ? strrchr(g_strchomp(log), '\n') : NULL;
    const char *last = newline ? newline + 1 : log ? log : "";
    const char *link = *last ? "; its last line was: " : "";
    if (end->timed_out)
        return g_strdup_printf("timed out after %s%s%s", limit, link, last);
    if (WIFSIGNALED(end->status))
        return g_strdup_printf("coldread died of signal %d (%s)%s%s", WTERMSIG(end->status),
                               g_strsignal(WTERMSIG(end->status)), link, last);
    return g_strdup_printf("coldread exited with status %d and no result%s%s",
                           WEXITSTATUS(end->status), link, last);
}

gboolean launch_finish(Launch *launch, const JobEnd *end, GError **error)
{
    g_autofree char *early_log = early_log_path(launch);
    g_autofree char *log = path_in(launch, LOG_FILE);
    g_autofree char *path = path_in(launch, RESULT_FILE);
    if (!files_make_folder(launch->folder, error))
        return FALSE;
    rename(early_log, log);

    g_autoptr(Cell) found = read_result(launch, launch->folder);
    if (found && !(end->timed_out && found->verdict == VERDICT_BROKEN)) {
        cell_take_outcome(launch->cell, found);
        return TRUE;
    }
    g_autofree char *reason = describe_end(launch, end);
    g_autoptr(JsonObject) own = found ? json_in_file(path, &(JsonIn){0}, NULL) : NULL;
    return write_broken(launch, own, reason, error);
}

gint64 launch_timeout_us(const Launch *launch)
{
    if (launch->matrix->timeout_us)
        return launch->matrix->timeout_us;
    return TIMEOUT_BASE_US +
           TIMEOUT_PER_DURATION * matrix_demand(launch->matrix, launch->cell)->duration_us;
}
