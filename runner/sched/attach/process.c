#include "runner/sched/attach/process.h"
#include "runner/util/files.h"

#define KEPT_BYTES (1 << 20)
#define LOG_BYTES_MAX (64 << 20)
#define COMPLAINT_LINES 3
#define COMPLAINT_BYTES 600
#define LOG_BEGIN "-- BEGIN PROG LOAD LOG --\n"
#define LOG_END "-- END PROG LOAD LOG --"

static void take_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                        void *data)
{
    SchedulerProcess *process = data;
    guint index = stream == STDERR_FILENO;
    if (process->logs[index].bytes < LOG_BYTES_MAX) {
        process->logs[index].bytes += fwrite(bytes, 1, size, process->logs[index].file);
        fflush(process->logs[index].file);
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

static gboolean open_logs(SchedulerProcess *process, const char *run_folder, GError **error)
{
    static const char *const names[] = {SCHEDULER_STDOUT, SCHEDULER_STDERR};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(run_folder, names[i], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        if (!files_make_folder(folder, error))
            return FALSE;
        process->logs[i].file = fopen(path, "ae");
        if (!process->logs[i].file)
            return files_fail(error, "write", path);
    }
    return TRUE;
}

SchedulerProcess *scheduler_process_start(Run *run, const SchedulerSource *source,
                                          const char *const *command, GError **error)
{
    SchedulerProcess *process = g_new0(SchedulerProcess, 1);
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
    if (open_logs(process, run->folder, error))
        process->spawn = agent_spawn(run->session->agent, &spec, error);
    if (!process->spawn)
        g_clear_pointer(&process, scheduler_process_free);
    return process;
}

void scheduler_process_free(SchedulerProcess *process)
{
    if (!process)
        return;
    for (guint i = 0; i < G_N_ELEMENTS(process->logs); i++)
        g_clear_pointer(&process->logs[i].file, fclose);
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

char *scheduler_last_lines(const char *text, guint count, const char *separator)
{
    GString *lines = g_string_new(NULL);
    for (const char *end = text + strlen(text); end > text && count > 0;) {
        const char *newline = memrchr(text, '\n', end - text);
        const char *start = newline ? newline + 1 : text;
        if (start < end) {
            g_string_prepend(lines, lines->len ? separator : "");
            g_string_prepend_len(lines, start, end - start);
            count--;
        }
        end = newline ? newline : text;
    }
    return g_string_free(lines, FALSE);
}

char *scheduler_verifier_log(const char *errors)
{
    const char *end = g_strrstr(errors, LOG_END);
    if (!end)
        return NULL;
    /* The beginning of a very long log has been dropped. */
    const char *begin = g_strrstr_len(errors, end - errors, LOG_BEGIN);
    begin = begin ? begin + strlen(LOG_BEGIN) : errors;
    return g_strndup(begin, end - begin);
}

/* The verifier ends with its complaint, and then lines of statistics. */
static char *verifier_complaint(const char *errors, char *log)
{
    static const char *const statistics[] = {"\nprocessed ", "\nverification time "};
    for (guint i = 0; i < G_N_ELEMENTS(statistics); i++) {
        char *line = g_strrstr(log, statistics[i]);
        if (line)
            *line = '\0';
    }
    g_autofree char *complaint = scheduler_last_lines(log, 1, "");
    g_auto(GStrv) around = g_regex_split_simple("prog '(\\w+)': -- BEGIN", errors, G_REGEX_RAW, 0);
    guint count = g_strv_length(around);
    return g_strdup_printf("the verifier rejected %s: %.*s",
                           count >= 3 ? around[count - 2] : "a program", COMPLAINT_BYTES,
                           complaint);
}

char *scheduler_complaint(const char *errors)
{
    g_autofree char *log = scheduler_verifier_log(errors);
    if (log && !g_str_has_prefix(log, "processed "))
        return verifier_complaint(errors, log);
    g_autofree char *lines = scheduler_last_lines(errors, COMPLAINT_LINES, "; ");
    return *lines ? g_strdup_printf("it said: %.*s", COMPLAINT_BYTES, lines) : NULL;
}
