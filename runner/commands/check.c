/* coldread check: validates scenarios, and boots nothing. */
#include "runner/base/text.h"
#include "runner/commands/command.h"
#include "runner/monitors/table.h"
#include "runner/run/run.h"

static void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
static void print_line(const char *format, ...)
{
    g_autofree char *line = TEXT_FORMAT_REST(format);
    g_autofree char *safe = text_safe(line);

    puts(safe);
}

static void print_work(const Work *work)
{
    g_autofree char *cpus = work->affinity ? units_format_cpus(work->affinity) : NULL;
    print_line("  work %s: %u x %s%s%s", work->cgroup, work->count, work->name,
               cpus ? " on CPUs " : "", cpus ? cpus : "");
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
    for (guint i = 0; i < scenario->work->len; i++)
        if (((const Work *)scenario->work->pdata[i])->at_start)
            print_work(scenario->work->pdata[i]);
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
    print_line("%s: ok (CPUs %u, memory %s, duration %s, cgroups %u, steps %u, expectations %u)",
               scenario->name, vm_shape_cpus(&scenario->shape), memory, duration,
               scenario->cgroups->len - 1, scenario->steps->len, scenario->expect->len);
    if (scenario->unmet)
        print_line("  it would be skipped: %s", scenario->unmet);
    else if (plan)
        print_plan(scenario);
    return TRUE;
}

/* Goes on past a bad scenario, so that one call shows them all. */
static int check_all(char **names, const RunOptions *options, gboolean plan)
{
    int status = 0;

    for (; *names; names++) {
        g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GError) error = NULL;
        if (!scenario_expand(*names, found, &error))
            status = error_report(error);
        for (guint i = 0; i < found->len; i++) {
            g_clear_error(&error);
            if (!check_one(found->pdata[i], options, plan, &error))
                status = error_report(error);
        }
    }
    return status;
}

static int check_main(int argc, char **argv);

const Command check_command = {"check", "SCENARIO|DIR|all...", "validate scenarios without booting",
                               check_main};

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
    if (!command_parse(context, &argc, &argv, &error))
        return error_report(error);
    if (argc < 2) {
        g_set_error(&error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "name a scenario, a folder of them, or \"all\" for those that ship");
        return error_report(error);
    }
    argv[argc] = NULL;
    return check_all(argv + 1, &options, plan);
}
