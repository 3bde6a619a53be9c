/* coldread hunt, and coldread shrink, which is a hunt in one scenario. */
#include "host/arch/table.h"
#include "runner/base/text.h"
#include "runner/commands/command.h"
#include "runner/commands/hunt/progress.h"
#include "runner/commands/matrix/select.h"
#include "runner/commands/summary.h"
#include "runner/hunt/record.h"
#include "runner/machine/accel.h"
#include "runner/monitors/table.h"
#include "runner/run/run.h"
#include "runner/scenario/known_failures.h"

#define DEFAULT_TIME "10min"
#define DEFAULT_DISK_LIMIT "1G"
#define SHORTEST_TIME_S 5
#define LONGEST_TIME_DAYS 30
#define MOST_JOBS 1024

extern const Command hunt_command, shrink_command;

typedef struct {
    RunOptions options;
    char *output, *time, *disk_limit, *seed, *shard, *known_file, *machine;
    int parallel;
    HuntDisplay progress;
    Kernel *kernel;
    Draft *given;
    GArray *known;
    HuntSettings settings;
} HuntRequest;

static void request_clear(HuntRequest *request)
{
    run_options_clear(&request->options);
    char *texts[] = {request->output, request->time,       request->disk_limit, request->seed,
                     request->shard,  request->known_file, request->machine};
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_clear_pointer(&request->kernel, kernel_free);
    g_clear_pointer(&request->given, draft_free);
    g_clear_pointer(&request->known, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HuntRequest, request_clear)

static gboolean parse(HuntRequest *request, const Command *command, const GOptionEntry *own,
                      int *argc, char ***argv, GError **error)
{
    g_autofree char *output_help =
        g_strdup_printf("Where findings go (coldread-%s)", command->name);
    const GOptionEntry entries[] = {
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &request->time,
         "End after this much host time (" DEFAULT_TIME ")", "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output, output_help, "DIR"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &request->parallel, "Run N VMs at a time", "N"},
        {"disk-limit", 0, 0, G_OPTION_ARG_FILENAME, &request->disk_limit,
         "Keep no large files beyond this much (" DEFAULT_DISK_LIMIT ")", "SIZE"},
        {NULL},
    };
    request->settings.started_us = g_get_monotonic_time();
    request->parallel = 1;
    g_autoptr(GOptionContext) context = command_context_new(command, entries);
    if (own)
        g_option_context_add_main_entries(context, own, NULL);
    run_options_add(&request->options, context);
    if (!command_parse(context, argc, argv, error))
        return FALSE;
    request->progress.ui.quiet = request->options.quiet;
    if (!request->output)
        request->output = g_strconcat("coldread-", command->name, NULL);

    guint64 time_us;
    if (!units_parse_duration(request->time ? request->time : DEFAULT_TIME, &time_us, error))
        return error_prefix(error, "--for");
    if (time_us < (guint64)SHORTEST_TIME_S * G_USEC_PER_SEC ||
        time_us > LONGEST_TIME_DAYS * G_TIME_SPAN_DAY)
        return runner_fail(error, RUNNER_ERROR_USAGE, "--for must be from %d s to %d days",
                           SHORTEST_TIME_S, LONGEST_TIME_DAYS);
    request->settings.budget_us = (gint64)time_us;
    if (!units_parse_size(request->disk_limit ? request->disk_limit : DEFAULT_DISK_LIMIT,
                          &request->settings.disk_limit_bytes, error))
        return error_prefix(error, "--disk-limit");
    if (request->parallel < 1 || request->parallel > MOST_JOBS)
        return runner_fail(error, RUNNER_ERROR_USAGE, "-j must be from 1 to %d", MOST_JOBS);
    return !request->options.kernels || !request->options.kernels[1] ||
           runner_fail(error, RUNNER_ERROR_USAGE, "%s takes one kernel; start one for each",
                       command->name);
}

static gboolean check_scenario(const HuntRequest *request, const Scenario *scenario, GError **error)
{
    return scenario && run_check(&(RunSpec){.scenario = scenario,
                                            .options = &request->options,
                                            .monitors = all_monitors},
                                 error);
}

static int execute(HuntRequest *request)
{
    g_autoptr(GError) error = NULL;
    Ui *ui = &request->progress.ui;
    MachineOptions *machine = &request->options.machine;
    g_autofree char *spec =
        request->options.kernels ? g_strdup(request->options.kernels[0]) : kernel_default_spec();
    gboolean ready = record_check(request->output, &error) &&
                     (request->kernel = kernel_open(spec, ui_progress_line, ui, &error)) &&
                     (machine->icount || machine->seeded ||
                      accel_choose(arch_default(), &machine->accel, ui, &error));
    HuntSettings *settings = &request->settings;
    settings->kernel = request->kernel;
    settings->options = &request->options;
    settings->dir = request->output;
    settings->parallel = request->parallel;
    settings->machine = request->machine;
    settings->given = request->given;
    settings->known = request->known;
    settings->on_news = progress_news;
    settings->on_tick = progress_tick;
    settings->data = &request->progress;
    g_autoptr(Hunt) hunt = ready ? hunt_new(settings, &error) : NULL;
    ui_clear(ui);
    if (!hunt)
        return error_report(error);
    if (!request->given && !ui->quiet)
        ui_note(ui, "Hunting on %s with --seed %" G_GUINT64_FORMAT, request->kernel->release,
                settings->seed);

    gboolean stored = hunt_run(hunt, &error) && record_write(hunt, TRUE, &error) &&
                      record_write_reports(hunt, &error);
    ui_clear(ui);
    progress_print_summary(hunt);
    if (!stored)
        error_report(error);
    int code = summary_flush(
        verdict_exit_code(MAX(hunt_verdict(hunt), stored ? VERDICT_SKIP : VERDICT_BROKEN)));
    int signal = hunt->signal;
    g_clear_pointer(&hunt, hunt_free);
    if (signal)
        signals_die_of(signal);
    return code;
}

/* A machine that the user has chosen goes into each scenario, so that a finding can do without it.
 */
static gboolean take_machine(HuntRequest *request, GError **error)
{
    ScenarioOverrides *overrides = &request->options.overrides;
    g_autoptr(Scenario) scenario = scenario_parse("hunt", "cgroups: {}", overrides, error);
    if (!check_scenario(request, scenario, error))
        return FALSE;
    g_autofree char *machine = g_steal_pointer(&overrides->machine);
    g_autofree char *cpus = g_steal_pointer(&overrides->cpus);
    /* Both are valid, and so need no quoting beyond this. */
    if (machine && cpus)
        request->machine =
            g_strdup_printf("{preset: '%s', cpus: %u}", machine, vm_shape_cpus(&scenario->shape));
    else if (machine || cpus)
        request->machine = machine ? g_strdup_printf("'%s'", machine)
                                   : g_strdup_printf("%u", vm_shape_cpus(&scenario->shape));
    return TRUE;
}

static gboolean check_hunt(HuntRequest *request, char **operands, GError **error)
{
    HuntSettings *settings = &request->settings;
    if (*operands)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "hunt makes up its own scenarios; did you mean `coldread shrink %s`?",
                           *operands);
    if (request->options.overrides.duration)
        return runner_fail(
            error, RUNNER_ERROR_USAGE,
            "a hunt chooses each scenario's duration; --for says how long it goes on");
    settings->seed = g_random_int_range(1, 1000000);
    if (request->seed &&
        !g_ascii_string_to_unsigned(request->seed, 10, 0, G_MAXUINT32, &settings->seed, NULL))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "--seed takes a number from 0 to %u, not \"%.80s\"", G_MAXUINT32,
                           request->seed);
    guint shard_count;
    return select_parse_shard(request->shard ? request->shard : "1/1", &settings->shard,
                              &shard_count, error) &&
           (!request->known_file ||
            (request->known = known_findings_load(request->known_file, error))) &&
           take_machine(request, error);
}

static int hunt_main(int argc, char **argv)
{
    g_auto(HuntRequest) request = {0};
    g_autoptr(GError) error = NULL;
    const GOptionEntry entries[] = {
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &request.seed,
         "Make up the scenarios from this number (a random one)", "N"},
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &request.shard,
         "Make up other scenarios than the other shards do", "I/N"},
        {"known", 0, 0, G_OPTION_ARG_FILENAME, &request.known_file,
         "Do not fail for the findings that this YAML file lists", "FILE"},
        {NULL},
    };
    if (!parse(&request, &hunt_command, entries, &argc, &argv, &error) ||
        !check_hunt(&request, argv + 1, &error))
        return error_report(error);
    return execute(&request);
}

static gboolean load_given(HuntRequest *request, char **operands, GError **error)
{
    if (!operands[0] || operands[1] || scenario_is_suite(operands[0]))
        return runner_fail(error, RUNNER_ERROR_USAGE, "shrink takes one scenario");
    g_autoptr(Scenario) scenario = scenario_load(operands[0], &request->options.overrides, error);
    if (!check_scenario(request, scenario, error) ||
        !(request->given = draft_parse(scenario->source, error)))
        return FALSE;
    /* Its copies lie elsewhere. The shrinker takes this out again unless the failure needs it. */
    Draft *folder = draft_put(request->given, "folder", draft_new("here"));
    g_free(folder->text);
    folder->text = g_strdup(scenario->folder);
    draft_insert(request->given, 0, folder);
    return g_utf8_validate(scenario->folder, -1, NULL) ||
           runner_fail(error, RUNNER_ERROR_USAGE, "the path of the scenario's folder is not UTF-8");
}

static int shrink_main(int argc, char **argv)
{
    g_auto(HuntRequest) request = {0};
    g_autoptr(GError) error = NULL;
    if (!parse(&request, &shrink_command, NULL, &argc, &argv, &error) ||
        !load_given(&request, argv + 1, &error))
        return error_report(error);
    return execute(&request);
}

const Command hunt_command = {.name = "hunt",
                              .arguments = "",
                              .summary =
                                  "make up scenarios to find bugs, and shrink each to a few lines",
                              .main = hunt_main};

const Command shrink_command = {.name = "shrink",
                                .arguments = "SCENARIO",
                                .summary = "cut a failing scenario down to what makes it fail",
                                .main = shrink_main};
