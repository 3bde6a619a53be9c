#include "runner/machine/agent/files/runtimes.h"

#include "host/base/files.h"
#include "runner/base/error.h"

#include <stdlib.h>

typedef struct {
    const char *title;
    const char *program; /* the interpreter's name, before any version; its library has it too */
    const char *import;  /* how a script asks for the library; NULL if nothing runs without it */
} Runtime;

static const Runtime runtimes[] = {
    {.title = "Python", .program = "python"},
    {.title = "PyPy", .program = "pypy"},
    {.title = "Ruby", .program = "ruby"},
    {.title = "Java", .program = "java"},
    {.title = "Tcl", .program = "tclsh", .import = "^\\s*package\\s+require\\s"},
    {.title = "Perl", .program = "perl", .import = "(^|;)\\s*(use|require)\\s+(?!v\\d)[A-Za-z]"},
};

/* "python3.11" and "perl5.36-x86_64-linux-gnu", but not "perldoc". */
static gboolean is_interpreter(const Runtime *runtime, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    size_t length = strlen(runtime->program);
    return g_str_has_prefix(name, runtime->program) &&
           (!name[length] || g_ascii_isdigit(name[length]));
}

static gboolean imports(const Runtime *runtime, const char *path)
{
    g_autofree char *text = runtime->import ? files_read_text("/", path) : NULL;
    return !runtime->import ||
           (text && g_str_has_prefix(text, "#!") &&
            g_regex_match_simple(runtime->import, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0));
}

/* A folder below the interpreter's prefix, other than its programs', or one that holds that prefix.
 */
static gboolean may_be_provided(const char *interpreter, const GPtrArray *provided)
{
    g_autofree char *programs = g_path_get_dirname(interpreter);
    g_autofree char *prefix = g_path_get_dirname(programs);
    for (guint i = 0; i < provided->len; i++) {
        g_autofree char *real = realpath(provided->pdata[i], NULL);
        if (real && g_file_test(real, G_FILE_TEST_IS_DIR) && !layout_path_below(real, programs) &&
            (layout_path_below(real, prefix) || layout_path_below(prefix, real)))
            return TRUE;
    }
    return FALSE;
}

gboolean runtimes_check(const FileList *files, const char *path, const GPtrArray *provided,
                        GError **error)
{
    if (files->layout && files->layout->userland)
        return TRUE;
    g_autoptr(GList) programs = g_hash_table_get_keys(files->examined);
    for (const GList *program = programs; program; program = program->next) {
        for (const Runtime *runtime = runtimes; runtime < runtimes + G_N_ELEMENTS(runtimes);
             runtime++) {
            if (is_interpreter(runtime, program->data) && imports(runtime, path) &&
                !may_be_provided(program->data, provided))
                return runner_fail(error, RUNNER_ERROR_USAGE,
                                   "%s needs %s's library, which the minimal guest lacks; write "
                                   "`userland: host` in the scenario, or give `--userland host`",
                                   path, runtime->title);
        }
    }
    return TRUE;
}
