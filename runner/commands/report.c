#include "runner/results/report/report.h"
#include "runner/base/text.h"
#include "runner/base/ui.h"
#include "runner/commands/command.h"
#include "runner/commands/summary.h"
#include "runner/results/history/history.h"

#define MERGED_DIR "coldread-report"

extern const Command report_command;

static ResultSet *load(const char *const *dirs, GError **error)
{
    if (!dirs[0]) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "name the result folders to report on, such as coldread-results");
        return NULL;
    }
    g_autoptr(ResultSet) results = result_set_scan(dirs, error);
    if (results && results->cells->len == 0) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, "found no result.json under %s%s",
                    dirs[0], dirs[1] ? " or the other folders" : "");
        return NULL;
    }
    return g_steal_pointer(&results);
}

/* A shell's glob puts many folders after one --history. Where tonight's folders came before it,
 * this gives each of those an option of its own. */
static char **spell_out_history(char **argv)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    gboolean has_tonight = FALSE, in_history = FALSE;
    g_strv_builder_add(words, *argv++);
    for (; *argv && !g_str_equal(*argv, "--"); argv++) {
        if (**argv != '-') {
            if (in_history)
                g_strv_builder_add(words, "--history");
            has_tonight = TRUE;
        } else {
            in_history = has_tonight && g_str_has_prefix(*argv, "--history");
            if (argv[1] && g_strv_contains(WORDS("--history", "-o", "--output", "--format"), *argv))
                g_strv_builder_add(words, *argv++);
        }
        g_strv_builder_add(words, *argv);
    }
    g_strv_builder_addv(words, (const char **)argv);
    return g_strv_builder_end(words);
}

/* Replaces @results with the last night among them, if they are of several, and loads the rest
 * and @more as its history. Leaves @history NULL if there is neither. */
static gboolean load_history(const char *const *dirs, char **more, ResultSet **results,
                             History **history, GError **error)
{
    ResultSet *latest = NULL;
    if (!nights_pick_latest(dirs, *results, &latest, error))
        return FALSE;
    if (!latest && !more)
        return TRUE;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (latest) {
        result_set_free(*results);
        *results = latest;
        g_strv_builder_addv(builder, (const char **)dirs);
        ui_note(&(Ui){0},
                "These runs are of several nights, so the reports show the last against the "
                "others. The exit code counts them all, except those that follow --history.");
    }
    if (more)
        g_strv_builder_addv(builder, (const char **)more);
    g_auto(GStrv) earlier = g_strv_builder_end(builder);
    (*results)->history = *history = history_load(*results, (const char *const *)earlier, error);
    for (guint i = 0; *history && i < (*history)->warnings->len; i++)
        ui_note(&(Ui){0}, "warning: %s", (char *)(*history)->warnings->pdata[i]);
    return *history != NULL;
}

static int report_main(int argc, char **argv)
{
    g_autofree char *output = NULL, *format = NULL;
    g_auto(GStrv) earlier = NULL;
    const GOptionEntry entries[] = {
        {"history", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &earlier,
         "Earlier nights, or a folder of them: show what is new since then", "DIR"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write the reports here (default: DIR, or " MERGED_DIR " for several)", "FOLDER"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &format,
         "Print this report; write files only with -o: junit, tap, markdown, csv or html", "NAME"},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = command_context_new(&report_command, entries);
    /* Parsing takes the options out of the list that it is given. */
    g_auto(GStrv) words = spell_out_history(argv);
    argc = (int)g_strv_length(words);
    g_autofree char **unparsed = argv = g_memdup2(words, (argc + 1) * sizeof *words);
    if (!command_parse(context, &argc, &argv, &error) ||
        (format && !report_check_format(format, &error)))
        return error_report(error);
    const char *const *dirs = (const char *const *)argv + 1;
    g_autoptr(ResultSet) results = load(dirs, &error);
    if (!results)
        return error_report(error);
    int exit_code = verdict_exit_code(cells_verdict(results->cells));
    g_autoptr(History) history = NULL;
    if (!load_history(dirs, earlier, &results, &history, &error))
        return error_report(error);
    /* The last night may lack a cell that an earlier one had. */
    if (exit_code == 0)
        exit_code = verdict_exit_code(MAX(cells_verdict(results->cells), VERDICT_PASS));

    const char *dir = output ? output : argc == 2 ? argv[1] : MERGED_DIR;
    if ((output || !format) && !report_write(results, dir, &error))
        return error_report(error);
    if (history && !format)
        summary_print_news(history);
    if (format)
        report_print(results, format, stdout);
    else
        summary_print(results->cells, dir);
    return summary_flush(exit_code);
}

const Command report_command = {.name = "report",
                                .arguments = "DIR...",
                                .summary =
                                    "merge results, name missing cells and write the reports",
                                .main = report_main};
