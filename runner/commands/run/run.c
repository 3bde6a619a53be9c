/* coldread run: scenarios, from files or by name. */
#include "runner/commands/run/request.h"

#define DEFAULT_SCENARIO "noisy-neighbour"

extern const Command run_command;

static gboolean load_scenarios(RunRequest *request, char **operands, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    const char *fallback[] = {request->options.scheduler ? "all" : DEFAULT_SCENARIO, NULL};
    for (const char *const *operand = operands[0] ? (const char *const *)operands : fallback;
         *operand; operand++) {
        if (!scenario_expand(*operand, found, error))
            return FALSE;
    }
    for (guint i = 0; i < found->len; i++) {
        Scenario *scenario = scenario_load(found->pdata[i], &request->options.overrides, error);
        if (!scenario || !run_request_add(request, scenario, NULL, error))
            return FALSE;
    }
    return TRUE;
}

static int run_main(int argc, char **argv)
{
    g_auto(RunRequest) request;
    g_autoptr(GError) error = NULL;

    run_request_init(&request, &run_command);
    if (!run_request_parse(&request, NULL, &argc, &argv, &error) ||
        !load_scenarios(&request, argv + 1, &error))
        return error_report(error);
    return run_request_execute(&request);
}

const Command run_command = {.name = "run",
                             .arguments = "[SCENARIO|DIR]...",
                             .summary = "run scenarios on kernels, and give a verdict",
                             .main = run_main};
