#include "runner/commands/kselftest/installed.h"

#include "runner/base/error.h"
#include "runner/base/text.h"

#include <stdio.h>

#define LIST_FILE "kselftest-list.txt"
#define DEFAULT_TIMEOUT_S 45
#define SHEBANG_MAX_BYTES 256

static void selftest_free(void *data)
{
    Selftest *test = data;

    g_free(test->name);
    g_free(test->collection);
    g_free(test->file);
    g_free(test);
}

static GStrv read_lines(const char *path, GError **error)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    GStrv lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    return lines;
}

GPtrArray *selftests_list(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, LIST_FILE, NULL);
    g_autoptr(GError) failure = NULL;
    g_auto(GStrv) lines = read_lines(path, &failure);
    g_autoptr(GPtrArray) tests = g_ptr_array_new_with_free_func(selftest_free);

    if (!lines) {
        (void)runner_fail(error, RUNNER_ERROR_USAGE,
                          "%s; give the folder that `make -C tools/testing/selftests install "
                          "INSTALL_PATH=DIR` makes",
                          failure->message);
        return NULL;
    }
    for (guint i = 0; lines[i]; i++) {
        const char *line = lines[i], *colon = strchr(line, ':');
        if (!*line || *line == '#')
            continue;
        if (!colon || colon == line || !colon[1] || !g_utf8_validate(line, -1, NULL)) {
            (void)runner_fail(error, RUNNER_ERROR_USAGE,
                              "%s:%u: expected COLLECTION:TEST, found \"%.80s\"", path, i + 1,
                              line);
            return NULL;
        }
        Selftest *test = g_new(Selftest, 1);
        *test = (Selftest){.name = g_strdup(line),
                           .collection = g_strndup(line, colon - line),
                           .file = g_strdup(colon + 1)};
        g_ptr_array_add(tests, test);
    }
    return g_steal_pointer(&tests);
}

gboolean selftest_matches(const Selftest *test, const char *glob)
{
    return g_pattern_match_simple(glob, strchr(glob, ':') ? test->name : test->collection);
}

gboolean selftest_timeout(const Selftest *test, const char *folder, guint64 *out_us, GError **error)
{
    g_autofree char *path = g_build_filename(folder, test->collection, "settings", NULL);
    g_auto(GStrv) lines = read_lines(path, NULL);
    guint64 seconds = DEFAULT_TIMEOUT_S;

    for (guint i = 0; lines && lines[i]; i++) {
        if (!g_str_has_prefix(lines[i], "timeout="))
            continue;
        char *value = g_strstrip(g_strdelimit(lines[i] + strlen("timeout="), "\"'", ' '));
        value[strcspn(value, " \t#")] = '\0';
        if (!g_ascii_string_to_unsigned(value, 10, 0, G_MAXUINT32, &seconds, NULL))
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "%s:%u: the timeout must be a number of seconds, not \"%.40s\"",
                               path, i + 1, value);
    }
    *out_us = seconds * G_USEC_PER_SEC;
    return TRUE;
}

/* What starts a test that is not executable; "" for any other. */
static char *find_launcher(const Selftest *test, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, test->collection, test->file, NULL);
    g_autofree char *runner = g_build_filename(folder, test->collection, "ksft_runner.sh", NULL);
    char line[SHEBANG_MAX_BYTES] = "";

    if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_strdup("");
    if (g_file_test(runner, G_FILE_TEST_IS_EXECUTABLE))
        return g_strdup("./ksft_runner.sh ");
    FILE *file = fopen(path, "re");
    gboolean is_script = file && fgets(line, sizeof line, file) && g_str_has_prefix(line, "#!");
    g_clear_pointer(&file, fclose);
    return is_script ? g_strconcat(g_strstrip(line + 2), " ", NULL) : g_strdup("");
}

char *selftest_script(const Selftest *test, const char *folder)
{
    g_autofree char *upper = g_ascii_strup(test->file, -1);
    g_autofree char *variable = g_strconcat(
        "KSELFTEST_", g_strcanon(upper, G_CSET_A_2_Z G_CSET_DIGITS, '_'), "_ARGS", NULL);
    const char *arguments = g_getenv(variable);
    g_autofree char *place = g_strconcat("./", test->collection, NULL);
    g_autofree char *program = g_strconcat("./", test->file, NULL);
    g_autofree char *enter = text_command_line(WORDS("cd", place));
    g_autofree char *start = text_command_line(WORDS(program));
    g_autofree char *launcher = find_launcher(test, folder);

    /* Without stdbuf, a test that forks repeats its results, and one that crashes loses them. */
    return g_strdup_printf("%s && exec $(command -v stdbuf && echo -oL) %s%s%s%s 2>&1", enter,
                           launcher, start, arguments ? " " : "", arguments ? arguments : "");
}
