#include "runner/commands/matrix/batch/launch.h"

#include <string.h>
#include <sys/wait.h>

#include "runner/base/json/reader.h"
#include "runner/base/text.h"
#include "runner/results/input/excerpt.h"
#include "runner/results/report/report.h"
#include "runner/run/output/folder.h"
#include "runner/run/output/result.h"

/* For a cold boot and a post-mortem under emulation, on a busy host. */
#define TIMEOUT_BASE_US (G_GINT64_CONSTANT(300) * G_USEC_PER_SEC)
#define TIMEOUT_PER_DURATION 5

#define LOG_FILE "runner.log"
#define LOG_TAIL_BYTES 4096

/* In the inventory of a cell's folder: its fingerprint, until the matrix has finished. */
#define RESUMABLE_NOTE "resumable"

/* KEY=VALUE */
static char **labels_of(const Launch *launch)
{
    GPtrArray *labels = g_ptr_array_new_null_terminated(AXIS_COUNT + 2, NULL, TRUE);
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        g_ptr_array_add(labels, g_strconcat(axis_names[axis], "=", launch->cell->axes[axis], NULL));
    g_ptr_array_add(labels, g_strdup_printf("repeat=%u", launch->cell->repeat));
    g_ptr_array_add(labels, g_strconcat("fingerprint=", launch->fingerprint.digits, NULL));
    return (char **)g_ptr_array_free(labels, FALSE);
}

static void add_option(GStrvBuilder *argv, const char *option, const char *value)
{
    g_autofree char *word = value ? g_strconcat(option, "=", value, NULL) : NULL;
    if (word)
        g_strv_builder_add(argv, word);
}

static GStrvBuilder *command_of(const Launch *launch)
{
    const Choice *choices[AXIS_COUNT];
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        choices[axis] = matrix_choice(launch->matrix, launch->cell, axis);
    GStrvBuilder *argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, "coldread", "run", choices[AXIS_SCENARIO]->value, "-k",
                            choices[AXIS_KERNEL]->value, NULL);
    add_option(argv, "--machine", choices[AXIS_TOPOLOGY]->value);
    add_option(argv, "--scheduler", choices[AXIS_SCHEDULER]->value);
    for (char **arg = choices[AXIS_SCHEDULER]->args; arg && *arg; arg++)
        add_option(argv, "--scheduler-arg", *arg);
    g_strv_builder_addv(argv, (const char **)launch->matrix->options);
    /* The later one counts. Repeats with one seed would all be the same run. */
    const MachineOptions *machine = &launch->matrix->parsed_options.machine;
    g_autofree char *seed = g_strdup_printf(
        "%" G_GUINT64_FORMAT, (machine->seed + launch->cell->repeat - 1) % (SEED_MAX + 1));
    add_option(argv, "--seed", machine->seeded && launch->cell->repeat > 1 ? seed : NULL);
    add_option(argv, "--claims", choices[AXIS_SCHEDULER]->claims);
    if (choices[AXIS_SCENARIO]->in_suite &&
        matrix_demand(launch->matrix, launch->cell)->scenario->needs)
        g_strv_builder_add(argv, "--skip-unclaimed");
    return argv;
}

char **launch_arguments(const Launch *launch)
{
    g_autoptr(GStrvBuilder) builder = command_of(launch);
    g_auto(GStrv) labels = labels_of(launch);
    add_option(builder, "--into", launch->folder);
    for (char **label = labels; *label; label++)
        add_option(builder, "--label", *label);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return g_strdupv(argv + 1);
}

/* The result in its folder, if that comes from the same inputs. */
static Cell *read_result(const Launch *launch)
{
    g_autoptr(Cell) found = cell_read(launch->folder, launch->cell->name);
    return found && g_strcmp0(found->fingerprint, launch->fingerprint.digits) == 0
               ? g_steal_pointer(&found)
               : NULL;
}

gboolean launch_resume(Launch *launch)
{
    g_autoptr(Cell) found = read_result(launch);
    g_autoptr(Inventory) inventory =
        found ? inventory_open(launch->folder, INVENTORY_RUN, NULL) : NULL;
    if (!inventory ||
        g_strcmp0(inventory_note(inventory, RESUMABLE_NOTE), launch->fingerprint.digits) != 0 ||
        !inventory_check(inventory, RESULT_FILE, NULL))
        return FALSE;
    cell_take_outcome(launch->cell, found);
    return TRUE;
}

gboolean launch_set_resumable(const Launch *launch, gboolean resumable, GError **error)
{
    g_autoptr(Inventory) inventory = inventory_open(launch->folder, INVENTORY_RUN, error);
    return inventory && inventory_set_note(inventory, RESUMABLE_NOTE,
                                           resumable ? launch->fingerprint.digits : "", error);
}

gboolean launch_check(const Launch *launch, GError **error)
{
    const Scenario *scenario = matrix_demand(launch->matrix, launch->cell)->scenario;
    g_autofree char *origin = NULL;
    FolderOwner owner;
    if (!folder_find_owner(launch->folder, scenario, &owner, &origin, error))
        return FALSE;
    if (owner == FOLDER_OTHER)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s holds the result of another scenario, %s; remove that folder, or "
                           "choose another for the results",
                           launch->folder, origin);
    return folder_check(launch->folder, scenario, error) &&
           report_check_trace(launch->folder, error) &&
           inventory_check_in(launch->folder, INVENTORY_RUN, LOG_FILE, error);
}

/* Writes a result for a cell that left no verdict of its own. It keeps all but the reasons of @own,
 * the run's, if there is one. */
static gboolean write_outcome(Launch *launch, Inventory *inventory, JsonObject *own, Reason *reason,
                              gint64 elapsed_us, GError **error)
{
    g_autoptr(GStrvBuilder) builder = command_of(launch);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *reproduce = text_command_line((const char *const *)argv);
    g_auto(GStrv) labels = labels_of(launch);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autoptr(GDateTime) started = g_date_time_add(now, -elapsed_us);
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    g_ptr_array_add(reasons, reason);
    ResultHeading heading = {.scenario = launch->cell->axes[AXIS_SCENARIO],
                             .verdict = reason_code_verdict(reason->code),
                             .reasons = reasons,
                             .labels = labels,
                             .started = started,
                             .reproduce = reproduce,
                             .earlier = own};
    if (!result_write_stand_in(inventory, &heading, error))
        return FALSE;

    g_autoptr(Cell) written = cell_read(launch->folder, launch->cell->name);
    if (written)
        cell_take_outcome(launch->cell, written);
    return TRUE;
}

gboolean launch_refuse(Launch *launch, Verdict verdict, const char *reason, GError **error)
{
    g_autoptr(Inventory) inventory = inventory_open(launch->folder, INVENTORY_RUN, error);
    g_autoptr(Reason) cause =
        reason_new(verdict == VERDICT_SKIP ? REASON_KERNEL_UNAVAILABLE : REASON_HOST_ERROR,
                   launch->cell->axes[AXIS_KERNEL], g_strdup(reason));
    return inventory && write_outcome(launch, inventory, NULL, cause, 0, error);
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

static gboolean save_log(GBytes *log, Inventory *inventory, GError **error)
{
    gsize size = log ? g_bytes_get_size(log) : 0;
    return inventory_write(inventory, LOG_FILE, size ? g_bytes_get_data(log, NULL) : "",
                           (gssize)size, error);
}

gboolean launch_finish(Launch *launch, const JobEnd *end, GError **error)
{
    g_autoptr(Inventory) inventory = inventory_open(launch->folder, INVENTORY_RUN, error);
    if (!inventory || !save_log(end->output, inventory, error))
        return FALSE;

    g_autoptr(Cell) found = read_result(launch);
    if (found && !(end->timed_out && found->verdict == VERDICT_BROKEN)) {
        cell_take_outcome(launch->cell, found);
        return TRUE;
    }
    g_autoptr(Reason) reason =
        reason_new(end->timed_out ? REASON_CELL_TIMEOUT : REASON_CELL_NO_RESULT,
                   launch->cell->axes[AXIS_SCENARIO], describe_end(launch, end));
    g_autofree char *path = g_build_filename(launch->folder, RESULT_FILE, NULL);
    g_autoptr(JsonObject) own = found ? json_in_file(path, &(JsonIn){0}, NULL) : NULL;
    return write_outcome(launch, inventory, own, reason, end->elapsed_us, error);
}

gint64 launch_timeout_us(const Launch *launch)
{
    if (launch->matrix->timeout_us)
        return launch->matrix->timeout_us;
    return TIMEOUT_BASE_US +
           TIMEOUT_PER_DURATION * matrix_demand(launch->matrix, launch->cell)->duration_us;
}
