/* coldread run: scenarios, from files or by name. */
#include "runner/commands/run/run.h"

#include "runner/commands/run/choose.h"
#include "runner/commands/run/request.h"

#define DEFAULT_SCENARIO "noisy-neighbour"

extern const Command run_command;

static gboolean load_scenarios(RunRequest *request, char **operands, char **excluded,
                               GError **error)
{
    const char *fallback[] = {request->options.scheduler ? "all" : DEFAULT_SCENARIO, NULL};
    g_autoptr(GPtrArray) chosen =
        choose_scenarios(operands[0] ? (const char *const *)operands : fallback,
                         (const char *const *)excluded, &request->options.overrides, error);
    while (chosen && chosen->len > 0) {
        if (!run_request_add(request, g_ptr_array_steal_index(chosen, 0), NULL, error))
            return FALSE;
    }
    return chosen != NULL;
}

static int run_with(int argc, char **argv, PoolJob *worker)
{
    g_auto(RunRequest) request;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) excluded = NULL;
    const GOptionEntry entries[] = {
        {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &excluded,
         "Leave out the scenarios whose name matches", "GLOB"},
        {NULL},
    };

    run_request_init(&request, &run_command);
    request.worker = worker;
    if (!run_request_parse(&request, entries, &argc, &argv, &error) ||
        !load_scenarios(&request, argv + 1, excluded, &error))
        return error_report(error);
    return run_request_execute(&request);
}

static int run_main(int argc, char **argv)
{
    return run_with(argc, argv, NULL);
}

int run_command_in_worker(char **argv, PoolJob *worker)
{
    /* The parser drops the words that it has taken, without freeing them. */
    guint count = g_strv_length(argv);
    g_autofree char **words = g_memdup2(argv, (count + 1) * sizeof *argv);
    return run_with((int)count, words, worker);
}

const Command run_command = {.name = "run",
                             .arguments = "[SCENARIO|DIR]...",
                             .summary = "run scenarios on kernels, and give a verdict",
                             .main = run_main};
