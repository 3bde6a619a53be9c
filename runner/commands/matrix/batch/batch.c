#include "runner/commands/matrix/batch/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "host/arch/table.h"
#include "host/base/files.h"
#include "runner/base/process/signals.h"
#include "runner/base/text.h"
#include "runner/commands/matrix/batch/capacity.h"
#include "runner/commands/matrix/batch/fetch.h"
#include "runner/commands/matrix/batch/launch.h"
#include "runner/commands/matrix/fingerprint.h"
#include "runner/machine/accel.h"
#include "runner/results/report/report.h"
#include "runner/run/output/folder.h"
#include "runner/run/run.h"

#define MIN_FREE_BYTES (1U << 20)
#define MINUTE_US (60.0 * G_USEC_PER_SEC)

/* Of a digest that gives a cell its byte in the lock file: 60 bits, which an off_t holds. */
#define LOCK_DIGITS 15

typedef struct {
    const Batch *batch;
    Fetch *fetch;
    Fingerprinter *fingerprinter;
    GPtrArray *launches; /* Launch: one for each cell */
    GPtrArray *pending;  /* Launch */
    GPtrArray *running;  /* Launch */
    GPtrArray *ended;    /* Cell */
    guint resumed;
    gint64 started_us;
    int lock_fd;
    int signal; /* that interrupted it, or 0 */
    GError *error;
} BatchState;

static void launch_free(Launch *launch)
{
    g_free(launch->folder);
    g_free(launch);
}

static void state_clear(BatchState *state)
{
    g_clear_pointer(&state->fetch, fetch_free);
    if (state->lock_fd >= 0)
        close(state->lock_fd);
    g_clear_pointer(&state->fingerprinter, fingerprinter_free);
    g_ptr_array_unref(state->launches);
    g_ptr_array_unref(state->pending);
    g_ptr_array_unref(state->running);
    g_ptr_array_unref(state->ended);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BatchState, state_clear)

/* Locks a byte for each cell, so that shards can share a folder but a cell never runs twice at
 * once. A file system without locks is let be. */
static gboolean lock_cells(BatchState *state, GError **error)
{
    const Batch *batch = state->batch;
    g_autofree char *path = g_build_filename(batch->dir, ".coldread-lock", NULL);
    state->lock_fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (state->lock_fd < 0)
        return files_fail(error, "write", path);
    for (guint i = 0; i < batch->cells->len; i++) {
        const Cell *cell = batch->cells->pdata[i];
        g_autofree char *digest =
            g_compute_checksum_for_string(G_CHECKSUM_SHA256, cell->folder, -1);
        digest[LOCK_DIGITS] = '\0';
        struct flock lock = {.l_type = F_WRLCK,
                             .l_whence = SEEK_SET,
                             .l_start = g_ascii_strtoll(digest, NULL, 16),
                             .l_len = 1};
        if (fcntl(state->lock_fd, F_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES))
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "another coldread is running %s in %s; wait for it, or use -o",
                               cell->name, batch->dir);
    }
    return TRUE;
}

static gboolean check_space(const char *dir, GError **error)
{
    struct statvfs disk;
    if (statvfs(dir, &disk) != 0 || disk.f_blocks == 0 ||
        (guint64)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize >= MIN_FREE_BYTES)
        return TRUE;
    errno = ENOSPC;
    return files_fail(error, "write in", dir);
}

static void announce(BatchState *state, Cell *cell)
{
    g_ptr_array_add(state->ended, cell);
    g_autofree char *reason = text_first_line(cell_reason(cell));
    if (!state->batch->ui->quiet)
        ui_note(state->batch->ui, "[%u/%u] %-6s %s%s%s", state->ended->len,
                state->batch->cells->len, cell_state(cell), cell->name, *reason ? ": " : "",
                reason);
}

static DigestText fingerprint_now(const BatchState *state, const Cell *cell)
{
    return fingerprint_cell(state->fingerprinter, cell,
                            &fetch_find(state->fetch, cell)->fingerprint);
}

/* Resumes the cells that it can, and checks the folders of the rest. Changes no result. */
static gboolean plan_cells(BatchState *state, GError **error)
{
    const Batch *batch = state->batch;
    state->fingerprinter = fingerprinter_new(batch->matrix, batch->dir);
    for (guint i = 0; i < batch->cells->len; i++) {
        Cell *cell = batch->cells->pdata[i];
        Launch *launch = g_new(Launch, 1);
        *launch = (Launch){.matrix = batch->matrix,
                           .cell = cell,
                           .folder = g_build_filename(batch->dir, cell->folder, NULL),
                           .fingerprint = fingerprint_now(state, cell)};
        g_ptr_array_add(state->launches, launch);
        if (!batch->fresh && launch_resume(launch)) {
            g_ptr_array_add(state->ended, cell);
            state->resumed++;
        } else if (!launch_check(launch, error)) {
            return FALSE;
        }
    }
    return TRUE;
}

/* Earlier runs go first, all of them, so that no verdict of theirs can pass for this batch's. */
static gboolean queue_cells(BatchState *state, GError **error)
{
    for (guint i = 0; i < state->launches->len; i++) {
        Launch *launch = state->launches->pdata[i];
        const Fetched *kernel = fetch_find(state->fetch, launch->cell);
        if (launch->cell->source)
            continue;
        if (!folder_clear(launch->folder, error))
            return FALSE;
        if (*kernel->fingerprint.digits) {
            g_ptr_array_add(state->pending, launch);
            continue;
        }
        if (!launch_refuse(launch, kernel->verdict, kernel->problem, error))
            return FALSE;
        announce(state, launch->cell);
    }
    return TRUE;
}

static guint choose_parallel(const BatchState *state)
{
    guint cpus = 1;
    guint64 bytes = 0;
    for (guint i = 0; i < state->pending->len; i++) {
        const Launch *launch = state->pending->pdata[i];
        const Demand *demand = matrix_demand(launch->matrix, launch->cell);
        cpus = MAX(cpus, demand->cpus);
        bytes = MAX(bytes, demand->memory_bytes);
    }
    Accel accel = state->batch->matrix->accel;
    gboolean kvm = accel_choose(arch_default(), &accel,
                                state->batch->ui->quiet ? NULL : state->batch->ui, NULL) &&
                   accel == ACCEL_KVM;
    return capacity_guests(capacity_of_host("/"), cpus, bytes, kvm);
}

static int run_cell(PoolJob *job, void *data)
{
    const BatchState *state = data;
    g_auto(GStrv) argv = launch_arguments(state->pending->pdata[job->index]);
    return state->batch->run(argv, job);
}

static char *kind_of_cell(guint job, void *state)
{
    const Launch *launch = ((BatchState *)state)->pending->pdata[job];
    return run_machine_kind(launch->cell->axes[AXIS_KERNEL],
                            matrix_demand(launch->matrix, launch->cell)->scenario,
                            &launch->matrix->parsed_options);
}

static gint64 cell_timeout_us(guint job, void *state)
{
    return launch_timeout_us(((BatchState *)state)->pending->pdata[job]);
}

static void cell_starting(guint job, void *data)
{
    BatchState *state = data;
    g_ptr_array_add(state->running, state->pending->pdata[job]);
}

/* A cell whose inputs changed while the batch ran may have seen either form of them. */
static gboolean offer_for_resuming(BatchState *state, const Launch *launch, GError **error)
{
    /* No fingerprint can cover all that a guest may have read in the host's folders. */
    const Scenario *scenario = matrix_demand(launch->matrix, launch->cell)->scenario;
    if (launch->cell->verdict == VERDICT_BROKEN || scenario->userland || scenario->shares->len)
        return TRUE;
    fingerprinter_refresh(state->fingerprinter);
    DigestText now = fingerprint_now(state, launch->cell);
    return !g_str_equal(now.digits, launch->fingerprint.digits) ||
           launch_set_resumable(launch, TRUE, error);
}

static gboolean cell_ended(guint job, const JobEnd *end, void *data)
{
    BatchState *state = data;
    Launch *launch = state->pending->pdata[job];
    g_ptr_array_remove(state->running, launch);
    g_autoptr(GError) error = NULL;
    if (launch_finish(launch, end, &error) && offer_for_resuming(state, launch, &error))
        announce(state, launch->cell);
    if (!error && state->ended->len < state->batch->cells->len)
        check_space(state->batch->dir, &error);
    if (!state->error)
        state->error = g_steal_pointer(&error);
    return !state->error;
}

static void show_progress(void *data)
{
    const BatchState *state = data;
    guint left = state->batch->cells->len - state->ended->len;
    guint done = state->pending->len - left;
    if (state->running->len == 0)
        return;
    g_autoptr(GString) line = g_string_new("");
    g_autofree char *summary = cells_summary(state->ended);
    g_string_printf(line, "[%u/%u] ", state->ended->len, state->batch->cells->len);
    if (state->ended->len)
        g_string_append_printf(line, "%s; ", summary);
    if (done) {
        double minutes_each = (g_get_monotonic_time() - state->started_us) / MINUTE_US / done;
        g_string_append_printf(line, "about %.0f min left; ", ceil(minutes_each * left));
    }
    g_string_append(line, "running");
    for (guint i = 0; i < state->running->len; i++)
        g_string_append_printf(line, " %s", ((Launch *)state->running->pdata[i])->cell->name);
    ui_tick(state->batch->ui, "%s", line->str);
}

static gboolean run_pending(BatchState *state, GError **error)
{
    const Batch *batch = state->batch;
    guint parallel =
        batch->parallel || !state->pending->len ? batch->parallel : choose_parallel(state);
    if (state->resumed)
        ui_note(batch->ui, "resuming: %u of %u cells are finished already; --fresh runs them again",
                state->resumed, batch->cells->len);
    if (state->pending->len)
        ui_progress(batch->ui, "cells to run: %u, %u at a time", state->pending->len,
                    MIN(parallel, state->pending->len));
    state->started_us = g_get_monotonic_time();
    state->signal = pool_run(&(Pool){.job_count = state->pending->len,
                                     .parallel = parallel,
                                     .run = run_cell,
                                     .free_kept = (GDestroyNotify)machine_free,
                                     .capture = TRUE,
                                     .kind = kind_of_cell,
                                     .timeout_us = cell_timeout_us,
                                     .starting = cell_starting,
                                     .ended = cell_ended,
                                     .tick = show_progress,
                                     .data = state});
    ui_clear(batch->ui);
    if (!state->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&state->error));
    return FALSE;
}

/* Stops early, and sets the state's signal, if one comes. */
static gboolean run_cells(BatchState *state, GPtrArray *all, GError **error)
{
    const Batch *batch = state->batch;
    if (batch->cells->len > 0) {
        /* Before any cell, so that a download counts against no cell's timeout. */
        state->fetch = fetch_kernels(batch->matrix, batch->cells, batch->ui, &state->signal, error);
        if (!state->fetch || state->signal)
            return state->fetch != NULL;
    }
    return plan_cells(state, error) &&
           cell_list_save(&(ResultSet){.title = batch->matrix->name, .cells = all}, batch->dir,
                          error) &&
           queue_cells(state, error) && run_pending(state, error);
}

gboolean batch_run(const Batch *batch, GPtrArray *all, GError **error)
{
    g_auto(BatchState) state = {
        .batch = batch,
        .launches = g_ptr_array_new_with_free_func((GDestroyNotify)launch_free),
        .pending = g_ptr_array_new(),
        .running = g_ptr_array_new(),
        .ended = g_ptr_array_new(),
        .lock_fd = -1,
    };
    /* The locks come first: a batch that is refused must leave the running one's cell list alone.
     */
    if (!report_check(batch->dir, error) || !cell_list_check(batch->dir, error) ||
        !files_make_folder(batch->dir, 0777, error) || !lock_cells(&state, error) ||
        !check_space(batch->dir, error) || !run_cells(&state, all, error))
        return FALSE;
    if (state.signal) {
        ui_note(batch->ui, "interrupted; the same command goes on from here");
        signals_die_of(state.signal);
    }
    if (!report_write(&(ResultSet){.title = batch->matrix->name, .cells = batch->cells}, batch->dir,
                      error))
        return FALSE;
    /* From here on, the same command runs every cell again. */
    for (guint i = 0; i < state.launches->len; i++)
        if (!launch_set_resumable(state.launches->pdata[i], FALSE, error))
            return FALSE;
    return TRUE;
}
