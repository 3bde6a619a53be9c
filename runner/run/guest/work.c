#include "runner/run/guest/work.h"

#include "runner/run/guest/endings.h"
#include "runner/run/guest/launch.h"
#include "runner/run/private.h"

#define GRACE_US G_USEC_PER_SEC
#define KILL_US (4 * G_USEC_PER_SEC)
#define OUTPUT_MAX_BYTES (G_GUINT64_CONSTANT(1) << 30)

static void launch_free(void *data)
{
    Launch *launch = data;
    g_clear_pointer(&launch->transcript, transcript_free);
    g_free(launch);
}

WorkBook *work_book_new(Run *run)
{
    WorkBook *book = g_new(WorkBook, 1);
    *book = (WorkBook){.run = run,
                       .launches = g_ptr_array_new_with_free_func(launch_free),
                       .programs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                       .oom_victims = g_hash_table_new(NULL, NULL)};
    return book;
}

void work_book_free(WorkBook *book)
{
    g_ptr_array_unref(book->launches);
    g_hash_table_unref(book->programs);
    g_hash_table_unref(book->oom_victims);
    g_free(book);
}

gboolean work_check(const Run *run, GError **error)
{
    g_autoptr(GHashTable) checked = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < run->scenario->work->len; i++) {
        const Work *work = run->scenario->work->pdata[i];
        if (work->argv && g_hash_table_add(checked, (char *)work->argv[0]) &&
            !payload_check_program(work->argv[0], NULL, error)) {
            g_autofree char *where = location_text(work->location);
            g_prefix_error(error, "%s: ", where);
            return FALSE;
        }
    }
    for (char **path = run->options->includes; path && *path; path++) {
        if (!payload_check_path(*path, NULL, error))
            return FALSE;
    }
    return TRUE;
}

gboolean work_bring_programs(WorkBook *book, GError **error)
{
    for (guint i = 0; i < book->run->scenario->work->len; i++) {
        const Work *work = book->run->scenario->work->pdata[i];
        if (!work->argv || g_hash_table_contains(book->programs, work->argv[0]))
            continue;
        char *path = payload_add_program(book->run->payload, work->argv[0], NULL, error);
        if (!path)
            return FALSE;
        g_hash_table_insert(book->programs, (char *)work->argv[0], path);
    }
    return TRUE;
}

static void on_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                      void *data)
{
    Launch *launch = data;
    Run *run = launch->book->run;
    g_autoptr(GError) error = NULL;
    launch->book->output_bytes += size;
    if (launch->book->output_bytes > OUTPUT_MAX_BYTES)
        run_warn(run, "the commands' output is cut at 1 GiB");
    else if (launch->transcript && !transcript_add(launch->transcript, stream, bytes, size, &error))
        run_abort(run, error);
}

static void on_exit_of(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    Launch *launch = data;
    launch->ended = TRUE;
    launch->stopped = end->stopped;
    launch->status = end->status;
    launch->book->commands_running -= !launch->work->kind;
    endings_judge_exit(launch, end);
}

static char **guest_argv(const WorkBook *book, const Work *work)
{
    if (work->shell)
        return g_strdupv((char **)(const char *[]){AGENT_SHELL, work->shell, NULL});
    char **argv = g_strdupv((char **)work->argv);
    if (argv) {
        g_free(argv[0]);
        argv[0] = g_strdup(g_hash_table_lookup(book->programs, work->argv[0]));
    }
    return argv;
}

static SpawnSched sched_of(const Work *work)
{
    static const SpawnPolicy policies[] = {
        [WORK_POLICY_OTHER] = SPAWN_POLICY_OTHER, [WORK_POLICY_BATCH] = SPAWN_POLICY_BATCH,
        [WORK_POLICY_IDLE] = SPAWN_POLICY_IDLE,   [WORK_POLICY_FIFO] = SPAWN_POLICY_FIFO,
        [WORK_POLICY_RR] = SPAWN_POLICY_RR,       [WORK_POLICY_DEADLINE] = SPAWN_POLICY_DEADLINE,
        [WORK_POLICY_EXT] = SPAWN_POLICY_EXT,
    };
    return (SpawnSched){policies[work->policy], work->nice,        work->priority,
                        work->runtime_us,       work->deadline_us, work->period_us};
}

static gboolean spawn(WorkBook *book, Launch *launch, gboolean held, GError **error)
{
    Run *run = book->run;
    const Work *work = launch->work;
    g_auto(GStrv) argv = guest_argv(book, work);
    g_autofree char *cgroup = work->cgroup ? run_cgroup_path(run, work->cgroup, NULL) : NULL;
    SpawnSpec spec = {
        (const char *const *)argv,
        work->env,
        work->kind ? NULL : run->scenario->folder,
        .kind = work->kind ? work_kind_find(work->kind) : NULL,
        .values = work->params,
        .count = work->kind ? work->count : 1,
        .cgroup = cgroup,
        .sched = sched_of(work),
        .affinity = work->affinity,
        .held = held,
        .lifetime_us = work->for_us,
        .on_output = on_output,
        .on_exit = on_exit_of,
        .data = launch,
    };
    book->commands_running += !work->kind;
    launch->spawn = agent_spawn(run->machine->agent, &spec, error);
    if (launch->spawn)
        return TRUE;
    book->commands_running -= !work->kind && !launch->ended;
    if (g_error_matches(*error, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
        g_autofree char *where = location_text(work->location);
        g_prefix_error(error, "%s: cannot start %s: ", where, work->name);
    }
    return FALSE;
}

static gboolean launch_work(WorkBook *book, const Work *work, gboolean held, GError **error)
{
    for (guint copy = 0; copy < (work->kind ? 1 : work->count); copy++) {
        Launch *launch = g_new(Launch, 1);
        *launch = (Launch){book, work};
        g_ptr_array_add(book->launches, launch);
        if (!work->kind)
            launch->transcript =
                transcript_new(book->run->inventory, ++book->commands, work->name, error);
        if ((!work->kind && !launch->transcript) || !spawn(book, launch, held, error))
            return FALSE;
        FOR_EACH_MONITOR (book->run, active, work_started) {
            if (!active->monitor->work_started(book->run, active->state, work, work->cgroup,
                                               launch->spawn, error))
                return FALSE;
        }
    }
    return TRUE;
}

gboolean work_hold_initial(WorkBook *book, GError **error)
{
    gboolean has_workers = FALSE;
    for (guint i = 0; i < book->run->scenario->work->len; i++) {
        const Work *work = book->run->scenario->work->pdata[i];
        if (work->at_start && !launch_work(book, work, TRUE, error))
            return FALSE;
        has_workers |= work->at_start && work->kind;
    }
    return !has_workers || agent_gather(book->run->machine->agent, error);
}

gboolean work_launch(WorkBook *book, const Work *work, GError **error)
{
    return launch_work(book, work, FALSE, error);
}

GArray *work_spawns(const WorkBook *book, const Work *work)
{
    GArray *spawns = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint i = 0; i < book->launches->len; i++) {
        const Launch *launch = book->launches->pdata[i];
        if (launch->work == work && launch->spawn && !launch->ended)
            g_array_append_val(spawns, launch->spawn);
    }
    return spawns;
}

gboolean work_end(WorkBook *book, const Work *work, GError **error)
{
    g_autoptr(GArray) spawns = work_spawns(book, work);
    for (guint i = 0; i < spawns->len; i++) {
        if (!agent_stop(book->run->machine->agent, g_array_index(spawns, guint32, i),
                        work->kind ? 0 : GRACE_US, error))
            return FALSE;
    }
    return TRUE;
}

/* Commands get SIGTERM first, so that they can print what they have found. */
static gboolean stop_commands(WorkBook *book, GError **error)
{
    for (guint i = 0; i < book->launches->len; i++) {
        Launch *launch = book->launches->pdata[i];
        if (launch->work->kind || !launch->spawn || launch->ended)
            continue;
        launch->stopped = TRUE;
        if (!agent_stop(book->run->machine->agent, launch->spawn, GRACE_US, error))
            return FALSE;
    }
    gint64 deadline_us = g_get_monotonic_time() + GRACE_US;
    while (book->commands_running > 0 && g_get_monotonic_time() < deadline_us) {
        if (!run_wait(book->run, deadline_us - g_get_monotonic_time(), error))
            return FALSE;
    }
    return TRUE;
}

gboolean work_end_all(WorkBook *book, GError **error)
{
    if (!book->run->private->controllers || book->run->verdict == VERDICT_SKIP)
        return TRUE;
    g_autofree char *root = run_cgroup_path(book->run, ".", NULL);
    g_autoptr(GError) failure = NULL;
    if (stop_commands(book, &failure) &&
        agent_kill_cgroup(book->run->machine->agent, root, KILL_US, &failure))
        return TRUE;
    if (g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
        run_warn(book->run, "the work could not be stopped: %s", failure->message);
        return TRUE;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}
