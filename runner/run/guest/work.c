#include "runner/run/guest/work.h"

#include "host/base/files.h"
#include "runner/base/text.h"
#include "runner/machine/system/scratch.h"
#include "runner/machine/system/users.h"
#include "runner/run/guest/endings.h"
#include "runner/run/guest/readiness.h"
#include "runner/run/private.h"

#include <math.h>
#include <unistd.h>

#define GRACE_US G_USEC_PER_SEC
#define KILL_US (4 * G_USEC_PER_SEC)
#define STDERR_TAIL_BYTES 400
#define OUTPUT_MAX_BYTES (G_GUINT64_CONSTANT(1) << 30)

static void instance_free(void *data)
{
    WorkInstance *instance = data;
    g_free(instance->stdout_name);
    g_free(instance->stderr_name);
    if (instance->stderr_tail)
        g_string_free(instance->stderr_tail, TRUE);
    g_clear_pointer(&instance->tap, tap_reader_free);
    g_clear_pointer(&instance->tests, test_results_free);
    for (guint i = 0; instance->figures && i < instance->work->figure_count; i++)
        g_free(instance->figures[i].absent);
    g_free(instance->figures);
    g_free(instance);
}

Workload *workload_new(Run *run)
{
    Workload *workload = g_new(Workload, 1);
    *workload = (Workload){
        .run = run,
        .instances = g_ptr_array_new_with_free_func(instance_free),
        .programs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .users = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)user_free),
        .oom_victims = g_hash_table_new(NULL, NULL)};
    workload->readiness = readiness_new(workload);
    return workload;
}

void workload_free(Workload *workload)
{
    g_ptr_array_unref(workload->instances);
    g_hash_table_unref(workload->programs);
    g_hash_table_unref(workload->users);
    readiness_free(workload->readiness);
    g_hash_table_unref(workload->oom_victims);
    g_queue_clear(&workload->unread);
    g_free(workload);
}

char *work_describe(const Work *work)
{
    return work->argv ? text_command_line(work->argv)
                      : g_strdup(work->kind ? work->kind : work->shell);
}

gboolean work_check(const Run *run, GError **error)
{
    g_autoptr(GHashTable) checked = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < run->scenario->work->len; i++) {
        const Work *work = run->scenario->work->pdata[i];
        if (work->argv && g_hash_table_add(checked, (char *)work->argv[0]) &&
            !payload_check_runtime(run->view.layout, work->argv[0], run->scenario->includes,
                                   run->options.includes, error)) {
            g_autofree char *where = location_text(work->location);
            g_prefix_error(error, "%s: ", where);
            return FALSE;
        }
    }
    for (char **path = run->options.includes; path && *path; path++) {
        if (!payload_check_path(*path, NULL, error))
            return FALSE;
    }
    return scratch_check(&run->scenario->scratch, error);
}

static gboolean find_user(Workload *workload, const Work *work, GError **error)
{
    if (!work->user || g_hash_table_contains(workload->users, work->user))
        return TRUE;
    SpawnUser *user = user_find(workload->run->view.agent, work->user, error);
    g_autofree char *where = location_text(work->location);
    if (user)
        g_hash_table_insert(workload->users, (char *)work->user, user);
    else
        g_prefix_error(error, "%s: ", where);
    return user != NULL;
}

gboolean work_bring_programs(Workload *workload, GError **error)
{
    for (guint i = 0; i < workload->run->scenario->work->len; i++) {
        const Work *work = workload->run->scenario->work->pdata[i];
        if (!find_user(workload, work, error))
            return FALSE;
        if (!work->argv || g_hash_table_contains(workload->programs, work->argv[0]))
            continue;
        char *path = payload_add_program(workload->run->view.payload, work->argv[0], NULL, error);
        if (!path)
            return FALSE;
        g_hash_table_insert(workload->programs, (char *)work->argv[0], path);
    }
    return TRUE;
}

/* They are not kept open: there may be more commands than descriptors. */
static gboolean make_output_files(WorkInstance *instance, GError **error)
{
    Inventory *inventory = instance->workload->run->inventory;
    guint number = instance->number = ++instance->workload->commands;
    g_autofree char *stem = text_file_name(instance->work->name);
    instance->stdout_name = g_strdup_printf("output/%u-%s.out", number, stem);
    instance->stderr_name = g_strdup_printf("output/%u-%s.err", number, stem);
    g_autoptr(FILE) out = inventory_create(inventory, instance->stdout_name, error);
    g_autoptr(FILE) err = out ? inventory_create(inventory, instance->stderr_name, error) : NULL;
    instance->stderr_tail = err ? g_string_new(NULL) : NULL;
    return err != NULL;
}

static gboolean prepare_command(WorkInstance *instance, GError **error)
{
    const Work *work = instance->work;
    if (!make_output_files(instance, error))
        return FALSE;
    if (work->results)
        instance->tap = tap_reader_new(work->name, work->results == RESULTS_KSELFTEST);
    instance->figures = g_new(ReportedFigure, work->figure_count);
    for (guint i = 0; i < work->figure_count; i++)
        instance->figures[i] = (ReportedFigure){.value = NAN};
    return TRUE;
}

static void count_running(const WorkInstance *instance, int change)
{
    const Work *work = instance->work;
    instance->workload->commands_running += work->kind ? 0 : change;
    instance->workload->awaited += work_is_awaited(work) ? change : 0;
}

static void on_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                      void *data)
{
    WorkInstance *instance = data;
    Run *run = instance->workload->run;
    GString *tail = instance->stderr_tail;
    if (instance->tap && stream == STDOUT_FILENO)
        tap_reader_feed(instance->tap, bytes, size);
    readiness_hear(instance->workload->readiness, instance, stream, bytes, size);
    instance->workload->output_bytes += size;
    if (instance->workload->output_bytes > OUTPUT_MAX_BYTES) {
        run_warn(&run->view, "the commands' output is cut at 1 GiB");
        instance->output_is_cut = TRUE;
        return;
    }
    if (tail && stream == STDERR_FILENO) {
        g_string_append_len(tail, bytes, size);
        g_string_erase(tail, 0, tail->len - MIN(tail->len, STDERR_TAIL_BYTES));
    }
    const char *name = stream == STDERR_FILENO ? instance->stderr_name : instance->stdout_name;
    g_autoptr(GError) error = NULL;
    if (name && !inventory_append(run->inventory, name, bytes, size, &error))
        run_abort(&run->view, error);
}

static void on_exit_of(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    WorkInstance *instance = data;
    instance->ended = TRUE;
    instance->stopped = end->stopped;
    instance->status = end->status;
    instance->elapsed_us = end->stopped ? NAN : (double)end->elapsed_us;
    count_running(instance, -1);
    if (instance->figures)
        g_queue_push_tail(&instance->workload->unread, instance);
    endings_judge_exit(instance, end);
}

static gboolean spawn(Workload *workload, WorkInstance *instance, gboolean held, GError **error)
{
    Run *run = workload->run;
    const Work *work = instance->work;
    g_auto(GStrv) argv = work->shell ? layout_shell_argv(run->view.layout, work->shell)
                                     : g_strdupv((char **)work->argv);
    if (argv && !work->shell) {
        g_free(argv[0]);
        argv[0] = g_strdup(g_hash_table_lookup(workload->programs, work->argv[0]));
    }
    g_autofree char *cgroup = work->cgroup ? run_cgroup_path(&run->view, work->cgroup, NULL) : NULL;
    g_autofree char *cwd =
        work->kind ? NULL : payload_place_folder(run->view.payload, run->scenario->folder, error);
    if (!work->kind && !cwd)
        return FALSE;
    SpawnSpec spec = {
        .argv = (const char *const *)argv,
        .env = work->env,
        .user = work->user ? g_hash_table_lookup(workload->users, work->user) : NULL,
        .cwd = cwd,
        .kind = work->kind ? work_kind_find(work->kind) : NULL,
        .values = work->params,
        .count = work->kind ? work->count : 1,
        .threads = work->threads,
        .comm = work->comm,
        .cgroup = cgroup,
        .sched = {.policy = work->policy,
                  .nice = work->nice,
                  .priority = work->priority,
                  .runtime_us = work->runtime_us,
                  .deadline_us = work->deadline_us,
                  .period_us = work->period_us},
        .affinity = work->affinity,
        .held = held,
        .lifetime_us = work->for_us,
        .on_output = on_output,
        .on_exit = on_exit_of,
        .data = instance,
    };
    count_running(instance, 1);
    instance->spawn = agent_spawn(run->view.agent, &spec, error);
    if (instance->spawn)
        return TRUE;
    if (!instance->ended)
        count_running(instance, -1);
    if (g_error_matches(*error, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
        g_autofree char *where = location_text(work->location);
        g_prefix_error(error, "%s: cannot start %s: ", where, work->name);
    }
    return FALSE;
}

gboolean work_launch(Workload *workload, const Work *work, gboolean held, GError **error)
{
    if (!work->after)
        return work_launch_now(workload, work, held, error);
    readiness_hold(workload->readiness, work);
    return TRUE;
}

gboolean work_launch_now(Workload *workload, const Work *work, gboolean held, GError **error)
{
    for (guint copy = 0; copy < (work->kind ? 1 : work->count); copy++) {
        WorkInstance *instance = g_new(WorkInstance, 1);
        *instance = (WorkInstance){.workload = workload,
                                   .work = work,
                                   .started_us = workload->run->ledger->now_us,
                                   .elapsed_us = NAN};
        g_ptr_array_add(workload->instances, instance);
        if ((!work->kind && !prepare_command(instance, error)) ||
            !spawn(workload, instance, held, error))
            return FALSE;
        FOR_EACH_MONITOR (workload->run, active, work_started)
            active->monitor->work_started(&workload->run->view, active->state, work,
                                          instance->spawn);
    }
    return TRUE;
}

gboolean work_hold_initial(Workload *workload, GError **error)
{
    gboolean has_workers = FALSE;
    for (guint i = 0; i < workload->run->scenario->work->len; i++) {
        const Work *work = workload->run->scenario->work->pdata[i];
        if (work->at_start && !work_launch(workload, work, TRUE, error))
            return FALSE;
        has_workers |= work->at_start && work->kind;
    }
    return !has_workers || agent_gather(workload->run->view.agent, error);
}

GArray *work_spawns(const Workload *workload, const Work *work)
{
    GArray *spawns = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint i = 0; i < workload->instances->len; i++) {
        const WorkInstance *instance = workload->instances->pdata[i];
        if (instance->work == work && instance->spawn && !instance->ended)
            g_array_append_val(spawns, instance->spawn);
    }
    return spawns;
}

gboolean work_end(Workload *workload, const Work *work, GError **error)
{
    readiness_cancel(workload->readiness, work);
    g_autoptr(GArray) spawns = work_spawns(workload, work);
    for (guint i = 0; i < spawns->len; i++) {
        if (!agent_stop(workload->run->view.agent, g_array_index(spawns, guint32, i),
                        work->kind ? 0 : GRACE_US, error))
            return FALSE;
    }
    return TRUE;
}

/* Commands get SIGTERM first, so that they can print what they have found. */
static gboolean stop_commands(Workload *workload, GError **error)
{
    for (guint i = 0; i < workload->instances->len; i++) {
        WorkInstance *instance = workload->instances->pdata[i];
        if (instance->work->kind || !instance->spawn || instance->ended)
            continue;
        instance->stopped = TRUE;
        if (!agent_stop(workload->run->view.agent, instance->spawn, GRACE_US, error))
            return FALSE;
    }
    gint64 deadline_us = machine_now_us(workload->run->machine) + GRACE_US;
    while (workload->commands_running > 0 && machine_now_us(workload->run->machine) < deadline_us) {
        if (!run_wait(&workload->run->view, deadline_us - machine_now_us(workload->run->machine),
                      error))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_running_under_deadline(const WorkInstance *instance)
{
    return instance->work->policy == SPAWN_POLICY_DEADLINE && instance->spawn && !instance->ended;
}

gboolean work_end_deadline(Workload *workload, GError **error)
{
    const GPtrArray *instances = workload->instances;
    for (guint i = 0; i < instances->len; i++) {
        WorkInstance *instance = instances->pdata[i];
        if (!is_running_under_deadline(instance))
            continue;
        instance->stopped = TRUE;
        if (!agent_stop(workload->run->view.agent, instance->spawn, GRACE_US, error))
            return FALSE;
    }
    gint64 deadline_us = machine_now_us(workload->run->machine) + KILL_US;
    for (guint i = 0; i < instances->len; i++) {
        while (is_running_under_deadline(instances->pdata[i]) &&
               machine_now_us(workload->run->machine) < deadline_us) {
            if (!run_wait(&workload->run->view,
                          deadline_us - machine_now_us(workload->run->machine), error))
                return FALSE;
        }
    }
    return TRUE;
}

gboolean work_end_all(Workload *workload, GError **error)
{
    if (!workload->run->has_cgroups || workload->run->status.verdict == VERDICT_SKIP)
        return TRUE;
    g_autofree char *root = run_cgroup_path(&workload->run->view, ".", NULL);
    g_autoptr(GError) failure = NULL;
    if (stop_commands(workload, &failure) &&
        agent_kill_cgroup(workload->run->view.agent, root, KILL_US, &failure))
        return TRUE;
    if (g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
        run_warn(&workload->run->view, "the work could not be stopped: %s", failure->message);
        return TRUE;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}
