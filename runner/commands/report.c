#include "runner/results/report/report.h"
#include "runner/commands/command.h"
#include "runner/commands/summary.h"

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

static int report_main(int argc, char **argv)
{
    g_autofree char *output = NULL, *format = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write the reports here (default: DIR, or " MERGED_DIR " for several)", "FOLDER"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &format,
         "Print this report; write files only with -o: junit, tap, markdown, csv or html", "NAME"},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = command_context_new(&report_command, entries);
    if (!command_parse(context, &argc, &argv, &error) ||
        (format && !report_check_format(format, &error)))
        return error_report(error);
    g_autoptr(ResultSet) results = load((const char *const *)argv + 1, &error);
    if (!results)
        return error_report(error);

    const char *dir = output ? output : argc == 2 ? argv[1] : MERGED_DIR;
    if ((output || !format) && !report_write(results, dir, &error))
        return error_report(error);
    if (format)
        report_print(results, format, stdout);
    else
        summary_print(results->cells, dir);
    return summary_flush(verdict_exit_code(cells_verdict(results->cells)));
}

const Command report_command = {.name = "report",
                                .arguments = "DIR...",
                                .summary =
                                    "merge results, name missing cells and write the reports",
                                .main = report_main};
