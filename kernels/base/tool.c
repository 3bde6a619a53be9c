#include "kernels/base/tool.h"

#include "kernels/base/disk.h"

#include <gio/gio.h>
#include <signal.h>
#include <sys/prctl.h>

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

static GSubprocess *start(const char *const *argv, const ToolOptions *options,
                          GSubprocessFlags flags, GError **error)
{
    g_autoptr(GSubprocessLauncher) launcher =
        g_subprocess_launcher_new(flags | G_SUBPROCESS_FLAGS_STDOUT_PIPE);
    g_autoptr(GError) cause = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(inherited); i++)
        g_subprocess_launcher_unsetenv(launcher, inherited[i]);
    g_subprocess_launcher_setenv(launcher, "LC_ALL", "C", TRUE);
    for (const char *const *setting = options->environment; setting && *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        g_subprocess_launcher_setenv(launcher, parts[0], parts[1], TRUE);
    }
    if (options->folder)
        g_subprocess_launcher_set_cwd(launcher, options->folder);
    g_subprocess_launcher_set_child_setup(launcher, prepare_child, NULL, NULL);

    GSubprocess *process = g_subprocess_launcher_spawnv(launcher, argv, &cause);
    if (g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT))
        (void)kernel_fail(error, "%s is not installed", argv[0]);
    else if (cause)
        (void)kernel_fail(error, "cannot run %s: %s", argv[0], cause->message);
    return process;
}

/* The last lines of a tool's output, or those from its first error on: in a parallel build, the
 * cause is far above the end. */
typedef struct {
    GPtrArray *lines;
    gboolean has_error;
} Excerpt;

static void excerpt_add(Excerpt *excerpt, const char *line)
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
    g_autoptr(GSubprocess) process = start(argv, chosen, G_SUBPROCESS_FLAGS_STDERR_MERGE, error);
    if (!process)
        return FALSE;

    g_autoptr(GDataInputStream) output =
        g_data_input_stream_new(g_subprocess_get_stdout_pipe(process));
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    Excerpt excerpt = {.lines = lines};

    for (char *line; (line = g_data_input_stream_read_line(output, NULL, NULL, NULL));) {
        listener_tell(&chosen->lines, "%s", line);
        excerpt_add(&excerpt, line);
        g_free(line);
    }
    if (g_subprocess_wait_check(process, NULL, NULL))
        return TRUE;

    g_ptr_array_add(lines, NULL);
    g_autofree char *text = g_strjoinv("\n  ", (char **)lines->pdata);
    return kernel_fail(error, "%s failed%s%s", argv[0], *text ? ":\n  " : "", text);
}

static char *bytes_to_text(GBytes *bytes)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    return g_strndup(size ? data : "", size);
}

char *tool_read(const char *const *argv, GError **error)
{
    g_autoptr(GSubprocess) process =
        start(argv, &(ToolOptions){0}, G_SUBPROCESS_FLAGS_STDERR_PIPE, error);
    g_autoptr(GBytes) output = NULL;
    g_autoptr(GBytes) complaints = NULL;

    if (!process || !g_subprocess_communicate(process, NULL, NULL, &output, &complaints, error))
        return NULL;
    if (g_subprocess_get_successful(process))
        return bytes_to_text(output);

    g_autofree char *text = bytes_to_text(complaints);
    (void)kernel_fail(error, "%s failed: %s", argv[0], g_strstrip(text));
    return NULL;
}
