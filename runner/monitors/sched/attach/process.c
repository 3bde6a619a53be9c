#include "runner/monitors/sched/attach/process.h"

#include <errno.h>

#define KEPT_BYTES (1 << 20)
#define LOG_BYTES_MAX (64 << 20)

static const char *const log_names[] = {SCHEDULER_STDOUT, SCHEDULER_STDERR};

static void take_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                        void *data)
{
    SchedulerProcess *process = data;
    guint index = stream == STDERR_FILENO;
    SchedulerLogs *logs = process->logs;
    if (logs->bytes[index] < LOG_BYTES_MAX) {
        logs->bytes[index] += size;
        if (fwrite(bytes, 1, size, logs->files[index]) != size || fflush(logs->files[index]) != 0)
            run_warn(process->run, "cannot write all of %s: %s", log_names[index],
                     g_strerror(errno));
    } else {
        run_warn(process->run, "%s is cut at 64 MiB", log_names[index]);
    }
    if (stream != STDERR_FILENO)
        return;

    GString *errors = process->errors;
    for (const char *byte = bytes; size-- > 0; byte++)
        g_string_append_c(errors, *byte ? *byte : ' ');
    if (errors->len > 2 * KEPT_BYTES)
        g_string_erase(errors, 0, (gssize)(errors->len - KEPT_BYTES));
}

static void take_exit(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    SchedulerProcess *process = data;
    process->exited = TRUE;
    process->status = end->status;
    process->signal = end->signal;
}

static gboolean open_logs(SchedulerLogs *logs, Inventory *inventory, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(log_names); i++) {
        if (logs->files[i])
            continue;
        logs->files[i] = inventory_create(inventory, log_names[i], error);
        if (!logs->files[i])
            return FALSE;
    }
    return TRUE;
}

void scheduler_logs_close(SchedulerLogs *logs)
{
    for (guint i = 0; i < G_N_ELEMENTS(logs->files); i++)
        g_clear_pointer(&logs->files[i], fclose);
}

SchedulerProcess *scheduler_process_start(const RunView *run, const SchedulerSource *source,
                                          const char *const *command, SchedulerLogs *logs,
                                          GError **error)
{
    SchedulerProcess *process = g_new0(SchedulerProcess, 1);
    process->run = run;
    process->logs = logs;
    process->errors = g_string_new(NULL);
    /* The loader is real-time, so that it can let go of a scheduler that runs nothing. A program
     * runs as it would anywhere else. */
    SpawnSpec spec = {
        .argv = command,
        .env = (const char *const *)source->env,
        .cwd = source->folder,
        .sched.policy = source->is_object ? SPAWN_POLICY_FIFO : SPAWN_POLICY_OTHER,
        .on_output = take_output,
        .on_exit = take_exit,
        .data = process,
    };
    if (open_logs(logs, run->inventory, error))
        process->spawn = agent_spawn(run->agent, &spec, error);
    if (!process->spawn)
        g_clear_pointer(&process, scheduler_process_free);
    return process;
}

void scheduler_process_free(SchedulerProcess *process)
{
    if (!process)
        return;
    g_string_free(process->errors, TRUE);
    g_free(process);
}

char *scheduler_process_ending(const SchedulerProcess *process)
{
    if (process->signal)
        return g_strdup_printf("died of signal %d (%s)", process->signal,
                               g_strsignal(process->signal));
    return g_strdup_printf("exited with status %d", process->status);
}
