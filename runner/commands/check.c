/* coldread check: validates scenarios, and boots nothing. */
#include "runner/base/text.h"
#include "runner/commands/command.h"
#include "runner/monitors/table.h"
#include "runner/run/run.h"

G_GNUC_PRINTF(1, 2) static void print_line(const char *format, ...)
{
    g_autofree char *line = TEXT_FORMAT_REST(format);
    g_autofree char *safe = text_safe(line);

    puts(safe);
}

static void print_plan(const Scenario *scenario)
{
    for (guint i = 0; i < scenario->cgroups->len; i++) {
        const ScenarioCgroup *cgroup = scenario->cgroups->pdata[i];
        print_line("  cgroup %s", cgroup->path);
        for (guint j = 0; j < cgroup->settings->len; j++) {
            const Setting *setting = &g_array_index(cgroup->settings, Setting, j);
            print_line("    %s = %s", setting->name, setting->value);
        }
    }
    for (guint i = 0; i < scenario->work->len; i++) {
        const Work *work = scenario->work->pdata[i];
        g_autofree char *cpus = work->affinity ? units_format_cpus(work->affinity) : NULL;
        if (work->at_start)
            print_line("  work %s: %u x %s%s%s", work->cgroup, work->count, work->name,
                       cpus ? " on CPUs " : "", cpus ? cpus : "");
    }
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        print_line("  at %.3f s: %s", (double)step->at_us / G_USEC_PER_SEC, step->text);
    }
}

static gboolean check_one(const char *what, const RunOptions *options, gboolean plan,
                          GError **error)
{
    g_autoptr(Scenario) scenario = scenario_load(what, &options->overrides, error);
    RunSpec spec = {.scenario = scenario, .options = options, .monitors = all_monitors};
    if (!scenario || !run_check(&spec, error))
        return FALSE;

    g_autofree char *memory = text_size(scenario->shape.memory_bytes);
    g_autofree char *duration = text_duration((double)scenario->duration_us);
    print_line("%s: ok (CPUs %u, memory %s, duration %s%s, cgroups %u, steps %u, expectations %u)",
               scenario->name, vm_shape_cpus(&scenario->shape), memory,
               scenario->until_done ? "up to " : "", duration, scenario->cgroups->len - 1,
               scenario->steps->len, scenario->expect->len);
    if (scenario->unmet)
        print_line("  it would be skipped: %s", scenario->unmet);
    else if (plan)
        print_plan(scenario);
    return TRUE;
}

extern const Command check_command;

static int check_main(int argc, char **argv)
{
    gboolean plan = FALSE;
    const GOptionEntry entries[] = {
        {"plan", 0, 0, G_OPTION_ARG_NONE, &plan,
         "Print the cgroups, work and steps as they resolve on the machine", NULL},
        {0},
    };
    g_auto(RunOptions) options = {0};
    g_autoptr(GOptionContext) context = command_context_new(&check_command, entries);
    g_autoptr(GError) error = NULL;

    run_options_add(&options, context);
    if (command_parse(context, &argc, &argv, &error) && argc < 2)
        g_set_error(&error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "name a scenario, a folder of them, or \"all\" for those that ship");
    if (error)
        return error_report(error);

    /* Goes on past a bad scenario, so that one call shows them all. */
    int status = 0;
    for (char **name = argv + 1; *name; name++) {
        g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
        g_clear_error(&error);
        if (!scenario_expand(*name, found, &error))
            status = error_report(error);
        for (guint i = 0; i < found->len; i++) {
            g_clear_error(&error);
            if (!check_one(found->pdata[i], &options, plan, &error))
                status = error_report(error);
        }
    }
    return status;
}

const Command check_command = {.name = "check",
                               .arguments = "SCENARIO|DIR|all...",
                               .summary = "validate scenarios without booting",
                               .main = check_main};
