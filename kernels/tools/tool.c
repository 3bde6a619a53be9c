#include "kernels/tools/tool.h"

#include <errno.h>
#include <gio/gunixinputstream.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUOTED_LINES 12
#define QUOTED_LINE_BYTES 300

/* What an enclosing make or git would otherwise pass down. */
static const char *const inherited[] = {
    "MAKEFLAGS",      "MFLAGS",  "MAKELEVEL",     "MAKEOVERRIDES",  "KBUILD_OUTPUT",
    "KCONFIG_CONFIG", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
};

void listener_tell(const Listener *listener, const char *format, ...)
{
    va_list arguments;

    if (!listener || !listener->function)
        return;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    listener->function(line, listener->data);
}

static void prepare_child(G_GNUC_UNUSED void *data)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* Tools are not run with GSubprocess. That waits through a thread of GLib's, which a forked worker
 * no longer has once its parent has run a tool. */
static void prepare_merged_child(void *data)
{
    prepare_child(data);
    dup2(STDOUT_FILENO, STDERR_FILENO);
}

static char **make_environment(const char *const *settings)
{
    char **environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);

    for (gsize i = 0; i < G_N_ELEMENTS(inherited); i++)
        environment = g_environ_unsetenv(environment, inherited[i]);
    for (; settings && *settings; settings++) {
        g_auto(GStrv) parts = g_strsplit(*settings, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    return environment;
}

static gboolean fail_to_start(const char *program, const GError *cause, GError **error)
{
    if (g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT))
        return host_fail(error, HOST_ERROR_FAILED, "%s is not installed", program);
    return host_fail(error, HOST_ERROR_FAILED, "cannot run %s: %s", program, cause->message);
}

/* The last lines of a tool's output, or those from its first error on: in a parallel build, the
 * cause is far above the end. */
typedef struct {
    GPtrArray *lines;
    gboolean has_error;
} ErrorExcerpt;

static void excerpt_add(ErrorExcerpt *excerpt, const char *line)
{
    if (!excerpt->has_error && (strstr(line, "error: ") || strstr(line, "undefined reference") ||
                                g_str_has_prefix(line, "Err:"))) {
        excerpt->has_error = TRUE;
        g_ptr_array_set_size(excerpt->lines, 0);
    }
    if (!*line || (excerpt->has_error && excerpt->lines->len == QUOTED_LINES))
        return;
    if (excerpt->lines->len == QUOTED_LINES)
        g_ptr_array_remove_index(excerpt->lines, 0);
    g_ptr_array_add(excerpt->lines, g_strndup(line, QUOTED_LINE_BYTES));
}

gboolean tool_run(const char *const *argv, const ToolOptions *options, GError **error)
{
    const ToolOptions *chosen = options ? options : &(ToolOptions){0};
    g_auto(GStrv) environment = make_environment(chosen->environment);
    g_autoptr(GError) cause = NULL;
    GPid pid;
    int fd;
    if (!g_spawn_async_with_pipes(chosen->folder, (char **)argv, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                  prepare_merged_child, NULL, &pid, NULL, &fd, NULL, &cause))
        return fail_to_start(argv[0], cause, error);

    g_autoptr(GInputStream) pipe = g_unix_input_stream_new(fd, TRUE);
    g_autoptr(GDataInputStream) output = g_data_input_stream_new(pipe);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    ErrorExcerpt excerpt = {.lines = lines};

    for (char *line; (line = g_data_input_stream_read_line(output, NULL, NULL, NULL));) {
        listener_tell(&chosen->lines, "%s", line);
        excerpt_add(&excerpt, line);
        g_free(line);
    }
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0)
        return TRUE;

    g_ptr_array_add(lines, NULL);
    g_autofree char *text = g_strjoinv("\n  ", (char **)lines->pdata);
    return host_fail(error, HOST_ERROR_FAILED, "%s failed%s%s", argv[0], *text ? ":\n  " : "",
                     text);
}

char *tool_read(const char *const *argv, GError **error)
{
    g_auto(GStrv) environment = make_environment(NULL);
    g_autofree char *output = NULL, *complaints = NULL;
    g_autoptr(GError) cause = NULL;
    int status;

    if (!g_spawn_sync(NULL, (char **)argv, environment, G_SPAWN_SEARCH_PATH, prepare_child, NULL,
                      &output, &complaints, &status, &cause))
        fail_to_start(argv[0], cause, error);
    else if (status != 0)
        (void)host_fail(error, HOST_ERROR_FAILED, "%s failed: %s", argv[0], g_strstrip(complaints));
    else
        return g_steal_pointer(&output);
    return NULL;
}
